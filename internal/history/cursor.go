package history

import (
	"io"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

const (
	// checkedBytes is how much before a cursor must be as it was.
	checkedBytes = 512
	// A cursor watches so many damaged lines, and so much of each.
	maxWatchedLines = 8
	maxWatchedBytes = 1 << 20
	// unfinished and unreadable stand in for the size of a file that is to be tried again.
	unfinished, unreadable = -1, -2
)

// fileVersion tells that a file has not changed.
type fileVersion struct{ size, modified int64 }

// sample is the hash of some of a file's bytes.
type sample struct {
	rollout.Span
	Hash uint64
}

func takeSample(file io.ReaderAt, span rollout.Span) sample {
	text := make([]byte, min(max(0, span.Length), maxWatchedBytes))
	n, _ := file.ReadAt(text, span.Offset) // A file that has shrunk gives another hash.
	return sample{span, xxhash.Sum64(text[:n])}
}

func (s sample) isIn(file io.ReaderAt) bool { return takeSample(file, s.Span) == s }

// cursor is the place that a reading has reached in its file. It is always safe to begin a new reading instead.
type cursor struct {
	// Reading is zero if none can go on.
	Reading rollout.Reading
	Offset  int64
	State   rollout.State
	// Last is the bytes before Offset, which migration rewrites. Damaged are lines, which a backup may mend.
	Last    sample
	Damaged []sample
	// Replaces means that the history may have an earlier reading of the file, until this one reaches its end.
	Replaces bool
	// Longest is the size that a file had before it shrank. It is read again once it is as long, as it may have been restored.
	Longest int64
}

// fits reports whether the reading can go on in a file, as what it has read is still there.
func (c *cursor) fits(file io.ReaderAt, size int64) bool {
	hasRegrown := c.Longest > 0 && size >= c.Longest
	return c.Reading.Version == rollout.Version && !hasRegrown && c.Last.isIn(file) && !c.isMendedIn(file)
}

func (c *cursor) isMendedIn(file io.ReaderAt) bool {
	return slices.ContainsFunc(c.Damaged, func(line sample) bool { return !line.isIn(file) })
}

// advance moves past what a reader has just taken.
func (c *cursor) advance(file io.ReaderAt, reader *rollout.Reader, taken int64) {
	for _, line := range reader.DamagedLines(maxWatchedLines - len(c.Damaged)) {
		line.Offset += c.Offset
		c.Damaged = append(c.Damaged, takeSample(file, line))
	}
	c.Offset += taken
	c.State = reader.State
	checked := min(c.Offset, checkedBytes)
	c.Last = takeSample(file, rollout.Span{Offset: c.Offset - checked, Length: checked})
}

// changedFile is a transcript with something new.
type changedFile struct {
	path     codexhome.Transcript
	home     rollout.HomeID
	was, now fileVersion
	from     cursor
	// threadIsKnown means that the history may have read it before, under this path or another.
	threadIsKnown bool
}

func (f *changedFile) key() key { return idKey(string(f.path)) }

// mayReplace reports a file that is to be read from its start, and not for the first time.
func (f *changedFile) mayReplace() bool { return f.threadIsKnown && f.from.Offset == 0 }

// isMended reports that the damaged lines of a file are not as they were, whatever its size and time say.
func (f *changedFile) isMended() bool {
	file, err := codexhome.Open(string(f.path))
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return f.from.isMendedIn(file)
}

// newReading returns a cursor at the start of the file.
func (f *changedFile) newReading() cursor {
	at := cursor{Reading: rollout.NewReading(), Replaces: f.threadIsKnown}
	// Another version's cursor is not read, so the size that the file had stands in for it.
	longest := max(f.from.Offset, f.from.Longest, f.was.size)
	if f.now.size < longest && !f.path.IsCompressed() {
		at.Longest = longest
	}
	return at
}

package history

import (
	"io"
	"io/fs"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

const (
	// checkedBytes is how much of the text before a cursor must be as it was.
	checkedBytes = 512
	// A cursor watches so many damaged lines, and so much of each.
	maxWatchedLines = 8
	maxWatchedBytes = 1 << 20
)

// These stand in for the size of a file that is to be tried again. They are stored.
const (
	unfinished = -1
	unreadable = -2
)

// fileVersion tells whether a file has changed. It is zero for a file that has never been read.
type fileVersion struct {
	size int64
	// modified is in nanoseconds since 1970.
	modified int64
}

func versionOf(info fs.FileInfo) fileVersion {
	return fileVersion{size: info.Size(), modified: info.ModTime().UnixNano()}
}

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
// It is stored by the names of its fields.
type cursor struct {
	// Reading is zero if no reading can go on from here.
	Reading rollout.Reading
	// Offset and State are where the next line begins, and what the reader knows there.
	Offset int64
	State  rollout.State
	// Last samples the bytes before Offset, which change when Codex migrates the file.
	Last sample
	// Damaged samples the lines that could not be read, which a backup may mend.
	Damaged []sample
	// Replaces means that the history may have an earlier reading of the file, until this one reaches its end.
	Replaces bool
	// Longest is the size that the file had before it shrank, or 0.
	// A file that is as long again may have been restored, so it gets a new reading.
	Longest int64
}

// fits reports whether the reading can go on in a file, because all that it has read is still there.
func (c *cursor) fits(file io.ReaderAt, size int64) bool {
	if c.Reading.Version != rollout.Version {
		return false
	}
	hasRegrown := c.Longest > 0 && size >= c.Longest
	return !hasRegrown && c.Last.isIn(file) && !c.isMendedIn(file)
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

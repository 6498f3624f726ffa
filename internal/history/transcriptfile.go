package history

import (
	"errors"
	"io"
	"os"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

// transcriptFile is a transcript that may have something new.
type transcriptFile struct {
	path codexhome.Transcript
	home rollout.HomeID
	// stored is the version that the history has, and current the version on the disk.
	stored  fileVersion
	current fileVersion
	// from is where its reading goes on. It is zero if the file is to be read from its start.
	from cursor
	// threadIsKnown means that the history may have read it before, under this path or another.
	threadIsKnown bool
}

func (f *transcriptFile) key() key { return idKey(string(f.path)) }

// mayReplace reports a file that is to be read from its start, and not for the first time.
func (f *transcriptFile) mayReplace() bool { return f.threadIsKnown && f.from.Offset == 0 }

// isMended reports that the damaged lines of a file are not as they were, whatever its size and time say.
func (f *transcriptFile) isMended() bool {
	file, err := codexhome.Open(string(f.path))
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // only read
	return f.from.isMendedIn(file)
}

// newReading returns a cursor at the start of the file.
func (f *transcriptFile) newReading() cursor {
	at := cursor{Reading: rollout.NewReading(), Replaces: f.threadIsKnown}
	// Another version's cursor is not read, so the size that the file had stands in for it.
	longest := max(f.from.Offset, f.from.Longest, f.stored.size)
	if f.current.size < longest && !f.path.IsCompressed() {
		at.Longest = longest
	}
	return at
}

// open returns the file, and its text if it is compressed.
func (f *transcriptFile) open() (file *os.File, decoded io.Reader, err error) {
	file, err = codexhome.Open(string(f.path))
	if err != nil || !f.path.IsCompressed() {
		return file, nil, err
	}
	decoded, err = jsonlines.Decode(file)
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, decoded, nil
}

// tryToRead goes through the file and keeps nothing.
func (f *transcriptFile) tryToRead() error {
	file, text, err := f.open()
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	if text == nil {
		text = file
	}
	_, err = io.Copy(io.Discard, text)
	return err
}

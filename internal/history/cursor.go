package history

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	// checkedBytes is how much before a cursor must be as it was.
	checkedBytes = 512
	// unfinished and unreadable stand in for the size of a file that is to be tried again.
	unfinished, unreadable = -1, -2
)

// fileVersion tells that a file has not changed.
type fileVersion struct{ size, modified int64 }

// cursor is a place in a transcript. The zero cursor is its start, from which it is always safe to read again.
type cursor struct {
	Offset int64
	// Check is the hash of the bytes before it, which migration rewrites.
	Check uint64
	State rollout.State
}

// changedFile is a transcript with something new.
type changedFile struct {
	path     codexhome.Transcript
	was, now fileVersion
	from     cursor
}

func (f *changedFile) key() key { return idKey(string(f.path)) }

// piece is what was read of a file up to a cursor.
type piece struct {
	file    *changedFile
	parts   []rollout.Part
	version fileVersion
	cursor  []byte
	// bytes is how much of the file that was.
	bytes int64
	err   error
}

// read passes on each piece of the file. If it cannot be read, the last piece says so.
func (f *changedFile) read(ctx context.Context, text *bufio.Reader, projects *project.Locator, take func(piece)) {
	takeNamed := func(p piece) {
		for i := range p.parts {
			p.parts[i].File = rollout.Key(idKey(f.path.Name()))
		}
		take(p)
	}
	err := f.readPieces(ctx, text, projects, takeNamed)
	// Archiving moves a file, and it is then found in its new place.
	if err == nil || ctx.Err() != nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	last := piece{file: f, version: fileVersion{unreadable, f.now.modified}, err: err}
	if thread := f.path.Thread(); thread != "" {
		last.parts = []rollout.Part{rollout.Unreadable(thread, time.Unix(0, f.now.modified))}
	}
	takeNamed(last)
}

func (f *changedFile) readPieces(ctx context.Context, text *bufio.Reader, projects *project.Locator, take func(piece)) error {
	file, err := os.Open(string(f.path))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	at := f.from
	if f.path.IsCompressed() || at.Check != checkBefore(file, at.Offset) {
		at = cursor{}
	}
	source := io.NewSectionReader(file, at.Offset, math.MaxInt64-at.Offset)
	if text.Reset(source); f.path.IsCompressed() {
		decoded, err := jsonlines.Decode(source)
		if err != nil {
			return err
		}
		text.Reset(decoded)
	}
	reader := rollout.NewReader(at.State, f.path.Thread(), projects)
	for reported := int64(0); ctx.Err() == nil; {
		taken, err := reader.Read(text)
		position, _ := source.Seek(0, io.SeekCurrent) // which cannot fail
		p := piece{file: f, parts: reader.Take(), version: fileVersion{size: unfinished}, bytes: position - reported}
		at.Offset, reported = at.Offset+taken, position
		at.Check, at.State = checkBefore(file, at.Offset), reader.State
		p.cursor, _ = cbor.Marshal(at) // Its types cannot fail.
		switch {
		case err == nil:
			take(p)
		case errors.Is(err, io.EOF):
			p.version = f.now
			take(p)
			return nil
		default:
			if f.was != (fileVersion{unreadable, f.now.modified}) {
				take(p)
			}
			return err
		}
	}
	return ctx.Err()
}

func checkBefore(file io.ReaderAt, offset int64) uint64 {
	before := make([]byte, min(max(0, offset), checkedBytes))
	n, _ := file.ReadAt(before, offset-int64(len(before))) // A file that has shrunk gives another hash.
	return xxhash.Sum64(before[:n])
}

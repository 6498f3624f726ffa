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

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// piece is what was read of a file up to a cursor.
type piece struct {
	file    *changedFile
	thread  lineage.AgentID
	reading rollout.Reading
	parts   []rollout.Part
	version fileVersion
	cursor  []byte
	// begins marks the first piece of a reading, and replaces the last of one that is not the file's first.
	begins, replaces bool
	// damaged means that the cursor watches some lines.
	damaged bool
	// bytes is how much of the file that was.
	bytes int64
	// err is why the rest of the file cannot be read. If the history knows that already, there is nothing to store.
	err     error
	isKnown bool
}

// fileReader makes the pieces of one file.
type fileReader struct {
	*changedFile
	at   cursor
	take func(piece)
}

// read passes on each piece of the file. If it cannot be read, the last piece says so.
func (f *changedFile) read(ctx context.Context, text *bufio.Reader, projects *project.Locator, take func(piece)) {
	r := fileReader{changedFile: f, at: f.from, take: take}
	failedBefore := f.was == fileVersion{unreadable, f.now.modified}
	var err error
	if failedBefore {
		err = f.tryToRead()
	}
	if err == nil {
		err = r.readPieces(ctx, text, projects)
	}
	// Archiving moves a file, and it is then found in its new place.
	if err == nil || ctx.Err() != nil || errors.Is(err, fs.ErrNotExist) {
		return
	}
	// A file that has not changed since it was read to its end has no more to give.
	if failedBefore || f.was == f.now {
		take(piece{file: f, err: err, isKnown: true})
		return
	}
	r.giveUp(err)
}

// open returns the file, and its text if it is compressed.
func (f *changedFile) open() (file *os.File, decoded io.Reader, err error) {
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
func (f *changedFile) tryToRead() error {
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

func (r *fileReader) readPieces(ctx context.Context, text *bufio.Reader, projects *project.Locator) error {
	file, source, err := r.open()
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	if r.path.IsCompressed() || !r.at.fits(file, r.now.size) {
		r.at = r.newReading()
	}
	if source == nil {
		source = io.NewSectionReader(file, r.at.Offset, math.MaxInt64-r.at.Offset)
	}
	text.Reset(source)
	reader := rollout.NewReader(r.at.State, r.path.Thread(), projects)
	for reported := int64(0); ctx.Err() == nil; {
		taken, err := reader.Read(text)
		p := piece{parts: reader.Take(), version: fileVersion{size: unfinished}, begins: r.at.Offset == 0, bytes: taken}
		if r.path.IsCompressed() {
			position, _ := file.Seek(0, io.SeekCurrent) // Only the progress depends on it.
			p.bytes = position - reported
			reported = position
		}
		r.at.advance(file, reader, taken)
		if errors.Is(err, io.EOF) {
			r.finish(p, file, reader)
			return nil
		}
		r.send(p, r.at)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// finish sends the piece that has reached the end of the file.
func (r *fileReader) finish(p piece, file io.ReaderAt, reader *rollout.Reader) {
	next := r.at
	p.replaces = next.Replaces
	next.Replaces = false
	written := time.Unix(0, r.now.modified)
	switch {
	case r.at.Offset > 0 && !reader.EndsInTornLine():
		p.version = r.now
	case rollout.MayBeWriting(written):
		// It stays unfinished, so that it is looked at again even if nothing more is written.
	default:
		p.version = r.now
		p.parts = append(p.parts, reader.Cut(written)...)
		// Only a new reading takes that back.
		torn := takeSample(file, rollout.Span{Offset: next.Offset, Length: r.now.size - next.Offset})
		next = cursor{Offset: next.Offset, Longest: next.Longest, Damaged: append(next.Damaged, torn)}
	}
	r.send(p, next)
}

// giveUp sends the last piece of a reading that has failed.
func (r *fileReader) giveUp(err error) {
	if r.at.Reading.Version != rollout.Version {
		r.at = r.newReading()
	}
	p := piece{version: fileVersion{unreadable, r.now.modified}, replaces: r.at.Replaces, err: err}
	// While Codex compresses a file, or if it was stopped at that, the original is still beside it.
	if thread := r.path.Thread(); thread != "" && !r.path.HasOriginal() {
		p.parts = []rollout.Part{rollout.Unreadable(thread, time.Unix(0, r.now.modified))}
	}
	r.send(p, cursor{Offset: r.at.Offset, Longest: r.at.Longest})
}

// send completes a piece, after which the file is to be read on from a cursor.
func (r *fileReader) send(p piece, next cursor) {
	p.file = r.changedFile
	p.reading = r.at.Reading
	p.thread = r.at.State.Thread.ID
	if p.thread == "" {
		p.thread = r.path.Thread()
	}
	for i := range p.parts {
		p.parts[i].File = rollout.FileKey(r.path.OriginalName())
		p.parts[i].Reading = p.reading
		p.parts[i].Home = r.home
		p.parts[i].Reach = r.at.Offset
	}
	p.damaged = len(next.Damaged) > 0 && !r.path.IsCompressed()
	p.cursor, _ = cbor.Marshal(next) // Its types cannot fail.
	r.take(p)
}

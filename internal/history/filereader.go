package history

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// fileReader makes the increments of one file.
type fileReader struct {
	*transcriptFile
	// cursor is how far the file has been read.
	cursor cursor
	take   func(increment)
}

// read passes on each increment of the file. If the file cannot be read to its end, the last increment has the error.
func (f *transcriptFile) read(ctx context.Context, text *bufio.Reader, projects *project.Locator, take func(increment)) {
	r := fileReader{transcriptFile: f, cursor: f.from, take: take}
	failedBefore := f.stored == fileVersion{unreadable, f.current.modified}
	var err error
	if failedBefore {
		// It will most likely fail again, and must not then store its first lines once more.
		err = f.tryToRead()
	}
	if err == nil {
		err = r.readIncrements(ctx, text, projects)
	}
	switch {
	case err == nil, ctx.Err() != nil:
	case errors.Is(err, fs.ErrNotExist):
		// Archiving moves a file, and it is then found in its new place.
	case failedBefore, f.stored == f.current:
		// The history already has all that this version of the file can give.
		take(increment{file: f, err: err, onlyWarns: true})
	default:
		r.giveUp(err)
	}
}

func (r *fileReader) readIncrements(ctx context.Context, text *bufio.Reader, projects *project.Locator) error {
	file, source, err := r.open()
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	canContinue := !r.path.IsCompressed() && r.cursor.fits(file, r.current.size)
	if !canContinue {
		r.cursor = r.newReading()
	}
	if source == nil {
		source = io.NewSectionReader(file, r.cursor.Offset, math.MaxInt64-r.cursor.Offset)
	}
	text.Reset(source)
	reader := rollout.NewReader(r.cursor.State, r.path.Thread(), projects)
	var compressedPosition int64
	for ctx.Err() == nil {
		taken, err := reader.Read(text)
		inc := increment{
			parts:   reader.Take(),
			version: fileVersion{size: unfinished},
			begins:  r.cursor.Offset == 0,
			bytes:   taken,
		}
		if r.path.IsCompressed() {
			position, _ := file.Seek(0, io.SeekCurrent) // Only the progress depends on it.
			inc.bytes = position - compressedPosition
			compressedPosition = position
		}
		r.cursor.advance(file, reader, taken)
		if errors.Is(err, io.EOF) {
			r.finish(inc, file, reader)
			return nil
		}
		r.send(inc, r.cursor)
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// finish sends the increment that has reached the end of the file.
func (r *fileReader) finish(inc increment, file io.ReaderAt, reader *rollout.Reader) {
	next := r.cursor
	inc.replaces = next.Replaces
	next.Replaces = false
	modified := time.Unix(0, r.current.modified)
	endsInWholeLine := r.cursor.Offset > 0 && !reader.EndsInTornLine()
	switch {
	case endsInWholeLine:
		inc.version = r.current
	case rollout.MayBeWriting(modified):
		// The file stays unfinished, so that it is looked at again even if nothing more is written.
	default:
		// The file was cut off. Only a new reading can take that mark back, so the next cursor has no reading to go on with.
		inc.version = r.current
		inc.parts = append(inc.parts, reader.Cut(modified)...)
		torn := takeSample(file, rollout.Span{Offset: next.Offset, Length: r.current.size - next.Offset})
		next = cursor{Offset: next.Offset, Longest: next.Longest, Damaged: append(next.Damaged, torn)}
	}
	r.send(inc, next)
}

// giveUp sends the last increment of a reading that has failed.
func (r *fileReader) giveUp(err error) {
	if r.cursor.Reading.Version != rollout.Version {
		r.cursor = r.newReading()
	}
	inc := increment{version: fileVersion{unreadable, r.current.modified}, replaces: r.cursor.Replaces, err: err}
	// While Codex compresses a file, or if it was stopped at that, the original is still beside it.
	thread := r.path.Thread()
	if thread != "" && !r.path.HasOriginal() {
		inc.parts = []rollout.Part{rollout.Unreadable(thread, time.Unix(0, r.current.modified))}
	}
	r.send(inc, cursor{Offset: r.cursor.Offset, Longest: r.cursor.Longest})
}

// send completes an increment and passes it on. next is the cursor that is stored with it.
func (r *fileReader) send(inc increment, next cursor) {
	inc.file = r.transcriptFile
	inc.reading = r.cursor.Reading
	inc.thread = r.cursor.State.Thread.ID
	if inc.thread == "" {
		inc.thread = r.path.Thread()
	}
	for i := range inc.parts {
		inc.parts[i].File = rollout.FileKey(r.path.OriginalName())
		inc.parts[i].Reading = inc.reading
		inc.parts[i].Home = r.home
		inc.parts[i].Reach = r.cursor.Offset
	}
	inc.damaged = len(next.Damaged) > 0 && !r.path.IsCompressed()
	inc.cursor, _ = cbor.Marshal(next) // Its types cannot fail.
	r.take(inc)
}

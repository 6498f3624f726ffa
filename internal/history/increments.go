package history

import (
	"bufio"
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file reads several transcripts at once, and stores what they give.

const (
	// maxReaders is how many transcripts are read at once.
	maxReaders = 4
	// Increments are stored once they have so many records, or have come from so many bytes of text.
	recordsPerWrite = 8192
	bytesPerWrite   = 256 << 20
)

// increment is what was read of a file from one cursor to the next.
type increment struct {
	file    *transcriptFile
	thread  lineage.AgentID
	reading rollout.Reading
	parts   []rollout.Part
	// version has the size unfinished or unreadable, unless the file has been read to its end.
	version fileVersion
	// cursor is where the reading goes on, as CBOR.
	cursor []byte
	// begins marks the first increment of a reading.
	begins bool
	// replaces marks the last increment of a reading that takes the place of earlier ones.
	replaces bool
	// damaged means that the cursor watches some damaged lines.
	damaged bool
	// bytes is how much of the file was read.
	bytes int64
	// err is why the rest of the file cannot be read.
	err error
	// onlyWarns means that there is nothing to store, since err changes nothing in the history.
	onlyWarns bool
}

// readFiles stores some increments while it reads the next. It indexes none, since a bundle may have more files to come.
func (r *TranscriptReader) readFiles(
	ctx context.Context, d *database, files []*transcriptFile, unrecorded unrecordedRuns, progress Progress,
) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	totalBytes := countNewBytes(files)
	var readBytes, storedBytes int64
	var waiting []increment
	var waitingRecords int
	for inc := range r.startReaders(ctx, files) {
		if inc.err != nil {
			r.noteUnreadable(inc.file, inc.err)
		}
		readBytes += inc.bytes
		if progress != nil {
			progress(min(readBytes, totalBytes), totalBytes)
		}
		if inc.onlyWarns {
			continue
		}
		r.leaveOut(&inc, unrecorded)
		waiting = append(waiting, inc)
		waitingRecords += countRecords(inc.parts)
		isEnough := waitingRecords >= recordsPerWrite || readBytes-storedBytes >= bytesPerWrite
		if !isEnough {
			continue
		}
		if err := d.storeIncrements(ctx, waiting); err != nil {
			return err
		}
		waiting = nil
		waitingRecords = 0
		storedBytes = readBytes
	}
	return d.storeIncrements(context.WithoutCancel(ctx), waiting)
}

func countNewBytes(files []*transcriptFile) (total int64) {
	for _, file := range files {
		total += max(0, file.current.size-file.from.Offset)
	}
	return total
}

func (r *TranscriptReader) noteUnreadable(file *transcriptFile, err error) {
	r.warn(string(file.path), err)
	// A file that names a thread leaves a mark on that thread. Any other can be of any session.
	if file.path.Thread() == "" {
		r.unread.exists = true
	}
}

// startReaders closes the channel after the last increment, or soon after ctx ends. A file's increments come in order.
func (r *TranscriptReader) startReaders(ctx context.Context, files []*transcriptFile) <-chan increment {
	queue := make(chan *transcriptFile, len(files))
	for _, file := range files {
		queue <- file
	}
	close(queue)
	increments := make(chan increment, 64)
	send := func(inc increment) {
		select {
		case increments <- inc:
		case <-ctx.Done():
		}
	}
	var readers sync.WaitGroup
	for range min(len(files), maxReaders, runtime.GOMAXPROCS(0)) {
		readers.Go(func() {
			text := bufio.NewReaderSize(nil, rollout.BufferBytes)
			for file := range queue {
				file.read(ctx, text, &r.projects, send)
			}
		})
	}
	go func() {
		readers.Wait()
		close(increments)
	}()
	return increments
}

// leaveOut removes the turns of unrecorded runs, and those from before options.Since.
func (r *TranscriptReader) leaveOut(inc *increment, unrecorded unrecordedRuns) {
	hadParts := len(inc.parts) > 0
	inc.parts = unrecorded.takeFrom(inc.parts)
	if hadParts && len(inc.parts) == 0 {
		// The cursor would name the thread and its folder.
		inc.cursor = nil
		inc.damaged = false
	}
	for i := range inc.parts {
		inc.parts[i].Hide(time.Time{}, r.options.Since)
	}
}

func (d *database) storeIncrements(ctx context.Context, increments []increment) error {
	if len(increments) == 0 {
		return nil
	}
	return d.write(ctx, func(t *transaction) {
		var parts []rollout.Part
		for _, inc := range increments {
			parts = append(parts, inc.parts...)
			t.noteProgress(inc)
			t.notePlaceholder(inc)
		}
		t.fileTranscripts(parts)
		t.unprune(parts)
		t.replaceEarlierReadings(increments)
	})
}

// noteProgress updates the file's row in the table `transcript`.
func (t *transaction) noteProgress(inc increment) {
	thread := idKey(string(inc.thread))
	// A file that goes on after its session was pruned still lacks its start.
	t.exec(`
		INSERT INTO transcript (key, thread, size, modified, cursor, reader, damaged, home) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?9)
		ON CONFLICT DO UPDATE SET thread = ?2, size = ?3, modified = ?4, cursor = ?5, reader = ?6, damaged = ?7,
			home = ?9, pruned = iif(?8, 0, pruned)`,
		inc.file.key(), thread, inc.version.size, inc.version.modified, inc.cursor, rollout.Version, inc.damaged, inc.begins, inc.file.home)
	if inc.version.size == unreadable {
		// A whole copy of the file may be at another path, now or later. Reading that copy again takes the thread's mark away.
		t.exec(`UPDATE transcript SET reader = 0 WHERE thread = ? AND key != ?`, thread, inc.file.key())
	}
}

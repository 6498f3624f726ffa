package history

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// UnrecordedList is the path of the file that keeps some runs' transcripts out
// of a history. It is apart from that, so that it holds for one that is made anew.
type UnrecordedList string

const unrecordedVersion = 1

// unrecordedRun is a line of the list. A later one for the same thread and start replaces it.
type unrecordedRun struct {
	Version int `json:"version"`
	// Thread is the hash of its ID.
	Thread key       `json:"thread"`
	From   time.Time `json:"from"`
	// Until is zero while the run goes on.
	Until time.Time `json:"until,omitzero"`
}

// Add keeps out the turns that some threads, and the agents that name them as their parent or root, begin in a time.
func (l UnrecordedList) Add(threads []lineage.AgentID, from, until time.Time) error {
	if l == "" {
		return nil
	}
	// The line end comes first, so that a write that was cut off spoils no other.
	lines := bytes.NewBufferString("\n")
	for _, thread := range threads {
		if err := json.NewEncoder(lines).Encode(unrecordedRun{unrecordedVersion, idKey(string(thread)), from.UTC(), until.UTC()}); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

type unrecordedRuns struct {
	// threads has that of each line, in order.
	threads  []key
	byThread map[key][]unrecordedRun
}

func (l UnrecordedList) read() (unrecordedRuns, error) {
	runs := unrecordedRuns{byThread: map[key][]unrecordedRun{}}
	text, err := os.ReadFile(string(l))
	if err != nil && l != "" && !errors.Is(err, fs.ErrNotExist) {
		return runs, fmt.Errorf("reading which runs stay out of the history: %w", err)
	}
	for line := range bytes.Lines(text) {
		var run unrecordedRun
		if json.Unmarshal(line, &run) != nil {
			continue
		}
		if run.Version > unrecordedVersion {
			return runs, fmt.Errorf("%s: %w", l, ErrNewer)
		}
		others := slices.DeleteFunc(runs.byThread[run.Thread], func(other unrecordedRun) bool { return other.From.Equal(run.From) })
		runs.threads, runs.byThread[run.Thread] = append(runs.threads, run.Thread), append(others, run)
	}
	return runs, nil
}

// takeFrom removes the runs' turns, and the threads that then have nothing from another time.
func (u unrecordedRuns) takeFrom(parts []rollout.Part) (kept []rollout.Part) {
	for _, part := range parts {
		began := false
		for _, agent := range [...]lineage.AgentID{part.Thread.ID, part.Thread.Parent, part.Thread.Session} {
			for _, run := range u.byThread[idKey(string(agent))] {
				if run.Until.IsZero() {
					run.Until = time.Now().Add(time.Hour)
				}
				part.Turns, began = withoutTurns(part.Turns, run.From, run.Until), began || isWithin(int64(part.Thread.Start), run.From, run.Until)
			}
		}
		if !began || len(part.Turns) > 0 {
			kept = append(kept, part)
		}
	}
	return kept
}

// withoutTurns removes those that began in a time.
func withoutTurns(turns []rollout.Turn, from, until time.Time) []rollout.Turn {
	return slices.DeleteFunc(turns, func(turn rollout.Turn) bool { return isWithin(int64(turn.Start), from, until) })
}

func isWithin(nanoseconds int64, from, until time.Time) bool {
	at := time.Unix(0, nanoseconds)
	return !at.Before(from.Truncate(time.Millisecond)) && at.Before(until)
}

// purge files anew the bundles that may have got a run's first lines before it was on the list.
func (d *database) purge(ctx context.Context, runs unrecordedRuns) error {
	var done int64
	if err := d.read(ctx, func(t *transaction) { done = t.number(`SELECT unrecorded FROM state`) }); err != nil || done == int64(len(runs.threads)) {
		return err
	}
	if done > int64(len(runs.threads)) {
		done = 0 // it is another list
	}
	return d.write(ctx, func(t *transaction) {
		for _, bundle := range column[bundleID](t, `SELECT DISTINCT bundle FROM bundle_key WHERE key IN (SELECT value FROM json_each(?))`, list(runs.threads[done:])) {
			var chunks []batch
			for _, chunk := range t.chunksOf(bundle) {
				chunks = append(chunks, t.readChunk(chunk, wholeChunk))
			}
			t.exec(`UPDATE transcript SET cursor = NULL WHERE thread IN (SELECT key FROM bundle_key WHERE bundle = ?)`, bundle)
			t.exec(`DELETE FROM bundle WHERE id = ?`, bundle)
			for _, chunk := range chunks {
				parts, err := decodeParts(chunk.transcripts)
				t.ok(err)
				t.fileTelemetry(chunk)
				t.fileTranscripts(runs.takeFrom(parts))
			}
		}
		t.exec(`UPDATE state SET unrecorded = ?, revision = revision + 1`, len(runs.threads))
	})
}

package history

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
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
	// Until is zero while the run goes on, or if it was killed. Its lease then tells.
	Until time.Time `json:"until,omitzero"`
}

const (
	// leaseTime is how long a run counts as going on after it has last said so.
	leaseTime = 2 * time.Second
	// claimTime is how long a run may take to learn of a new thread.
	claimTime = 5 * time.Second
)

// lease is an empty file, whose time of modification is all that it says.
func (l UnrecordedList) lease(from time.Time) string { return fmt.Sprintf("%s.%d", l, from.UnixNano()) }

// Renew says that the run which began at a time goes on. It is due more often than leaseTime, until End.
func (l UnrecordedList) Renew(from time.Time) error {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(l.lease(from), nil, 0o600), os.Chtimes(l.lease(from), time.Time{}, time.Now()))
}

// End is Add for all of a run's threads, when it is over.
func (l UnrecordedList) End(threads []lineage.AgentID, from, until time.Time) error {
	if err := errors.Join(l.Renew(from), l.add(threads, from, until)); err != nil {
		return err
	}
	return os.Remove(l.lease(from))
}

// Add keeps out the turns that some threads, and the agents that name them as their parent or root, begin in a run.
func (l UnrecordedList) Add(threads []lineage.AgentID, from time.Time) error {
	return errors.Join(l.Renew(from), l.add(threads, from, time.Time{}))
}

func (l UnrecordedList) add(threads []lineage.AgentID, from, until time.Time) error {
	if len(threads) == 0 {
		return nil
	}
	// The line end comes first, so that a write that was cut off spoils no other.
	lines := bytes.NewBufferString("\n")
	for _, thread := range threads {
		if err := json.NewEncoder(lines).Encode(unrecordedRun{unrecordedVersion, idKey(string(thread)), from.UTC(), until.UTC()}); err != nil {
			return err
		}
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
	// live tells that some run goes on.
	live bool
}

// mayClaim reports a thread so new that a run may yet list it.
func (u unrecordedRuns) mayClaim(file codexhome.Transcript) bool {
	return u.live && time.Since(codex.MadeAt(string(file.Thread()))).Abs() < claimTime
}

// leases returns until when each holds, by its path.
func (l UnrecordedList) leases() map[string]time.Time {
	leases := map[string]time.Time{}
	entries, _ := os.ReadDir(filepath.Dir(string(l))) // With no folder there are none.
	for _, entry := range entries {
		if path := filepath.Join(filepath.Dir(string(l)), entry.Name()); strings.HasPrefix(path, string(l)+".") {
			if info, err := entry.Info(); err == nil {
				leases[path] = info.ModTime().Add(leaseTime)
			}
		}
	}
	return leases
}

func (l UnrecordedList) read() (unrecordedRuns, error) {
	runs := unrecordedRuns{byThread: map[key][]unrecordedRun{}}
	if l == "" {
		return runs, nil
	}
	// A run that ends meanwhile writes its last lines before it gives up its lease.
	leases := l.leases()
	for _, until := range leases {
		runs.live = runs.live || time.Now().Before(until)
	}
	text, err := os.ReadFile(string(l))
	if err != nil && !IsAbsent(err) {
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
		run.Until = cmp.Or(run.Until, leases[l.lease(run.From)])
		others := slices.DeleteFunc(runs.byThread[run.Thread], func(other unrecordedRun) bool { return other.From.Equal(run.From) })
		runs.threads, runs.byThread[run.Thread] = append(runs.threads, run.Thread), append(others, run)
	}
	return runs, nil
}

// takeFrom hides the runs' turns, and removes the threads that then have nothing from another time.
func (u unrecordedRuns) takeFrom(parts []rollout.Part) (kept []rollout.Part) {
	for _, part := range parts {
		began, shows := false, true
		for _, agent := range [...]lineage.AgentID{part.Thread.ID, part.Thread.Parent, part.Thread.Session} {
			for _, run := range u.byThread[idKey(string(agent))] {
				began, shows = began || rollout.IsWithin(part.Thread.Start, run.From, run.Until), part.Hide(run.From, run.Until)
			}
		}
		if !began || shows {
			kept = append(kept, part)
		}
	}
	return kept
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
		bundles := t.bundlesWith(runs.threads[done:])
		for _, bundle := range bundles {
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
		if len(bundles) > 0 {
			t.dropUnusedPlaces()
		}
		t.exec(`UPDATE state SET unrecorded = ?, revision = revision + 1`, len(runs.threads))
	})
}

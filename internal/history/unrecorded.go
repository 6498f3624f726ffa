package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// UnrecordedList is the path of the file that keeps the runs of `wrap --no-history` out of a history.
// The file is apart from the history, so that it also holds for a history that is made anew.
//
// It has one line of JSON for each thread of each run. Writers hold its lock. Readers need none,
// since lines are only appended, or the file is replaced whole.
type UnrecordedList string

const unrecordedVersion = 1

// unrecordedRun is a line of the list. A later one for the same thread and start replaces it.
type unrecordedRun struct {
	Version int `json:"version"`
	// Thread is the hash of its ID.
	Thread key `json:"thread"`
	// Home is the folder of Codex's that has the thread's transcript. A line may lack it.
	Home string    `json:"home,omitempty"`
	From time.Time `json:"from"`
	// Until is zero while the run goes on, or if it was killed. Its lease then tells.
	Until time.Time `json:"until,omitzero"`
	// Replaces is set only in the first line of a compacted list, which is no run's.
	// It counts the lines that the list had ever had, so that no later line gets the number of an earlier one.
	Replaces int `json:"replaces,omitempty"`
}

// Add keeps out the turns that some threads of a home begin in a run, and those of the agents that name them as their parent or root.
// It also says that the run goes on, and is due more often than leaseTime until End, if need be with no threads.
func (l UnrecordedList) Add(home string, threads []lineage.AgentID, from time.Time) error {
	return errors.Join(l.renewLease(from), l.append(threads, unrecordedRun{Home: home, From: from.UTC()}))
}

// End is Add for all of a run's threads, when it is over.
func (l UnrecordedList) End(home string, threads []lineage.AgentID, from, until time.Time) error {
	run := unrecordedRun{Home: home, From: from.UTC(), Until: until.UTC()}
	if err := errors.Join(l.renewLease(from), l.append(threads, run)); err != nil {
		return err
	}
	if err := os.Remove(l.lease(from)); err != nil {
		return err
	}
	_ = l.locked(l.compact) // The run is listed, and the next one tries again.
	return nil
}

// append writes the run's line once for each thread.
func (l UnrecordedList) append(threads []lineage.AgentID, run unrecordedRun) error {
	if len(threads) == 0 {
		return nil
	}
	run.Version = unrecordedVersion
	// The line end comes first, so that a write that was cut off spoils no other.
	lines := bytes.NewBufferString("\n")
	for _, thread := range threads {
		run.Thread = idKey(string(thread))
		if err := json.NewEncoder(lines).Encode(run); err != nil {
			return err
		}
	}
	return l.locked(func() error {
		file, err := os.OpenFile(string(l), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		_, err = lines.WriteTo(file)
		return errors.Join(err, file.Close())
	})
}

func (l UnrecordedList) locked(work func() error) error {
	// The name has no dot, which would make it a lease.
	lock := flock.New(string(l) + "-lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(work(), lock.Unlock())
}

// lines returns the runs' lines, and the number of the first. It skips any line that was cut off.
func (l UnrecordedList) lines() (lines []unrecordedRun, first int, err error) {
	text, err := os.ReadFile(string(l))
	if err != nil && !IsAbsent(err) {
		return nil, 0, fmt.Errorf("reading which runs stay out of the history: %w", err)
	}
	for line := range bytes.Lines(text) {
		var run unrecordedRun
		if json.Unmarshal(line, &run) != nil {
			continue
		}
		if run.Version > unrecordedVersion {
			return nil, 0, fmt.Errorf("%s: %w", l, ErrNewer)
		}
		if run.Replaces > 0 {
			first = run.Replaces
			continue
		}
		lines = append(lines, run)
	}
	return lines, first, nil
}

// latestLines returns the lines that no later one replaces, in their order.
func latestLines(lines []unrecordedRun) (latest []unrecordedRun) {
	type threadInRun struct {
		thread key
		from   int64
	}
	seen := map[threadInRun]bool{}
	for _, line := range slices.Backward(lines) {
		id := threadInRun{line.Thread, line.From.UnixNano()}
		if !seen[id] {
			seen[id] = true
			latest = append(latest, line)
		}
	}
	slices.Reverse(latest)
	return latest
}

// read gives each run an end: its own, or else that of its lease.
func (l UnrecordedList) read() (unrecordedRuns, error) {
	runs := unrecordedRuns{byThread: map[key][]unrecordedRun{}}
	if l == "" {
		return runs, nil
	}
	// The leases are read first. A run that ends meanwhile writes its last lines before it gives up its lease.
	leases := l.leases()
	for _, until := range leases {
		runs.live = runs.live || time.Now().Before(until)
	}
	lines, first, err := l.lines()
	if err != nil {
		return runs, err
	}
	runs.first = first
	for _, line := range lines {
		runs.threads = append(runs.threads, line.Thread)
	}
	for _, run := range latestLines(lines) {
		run.Until = cmp.Or(run.Until, leases[l.lease(run.From)])
		runs.byThread[run.Thread] = append(runs.byThread[run.Thread], run)
	}
	return runs, nil
}

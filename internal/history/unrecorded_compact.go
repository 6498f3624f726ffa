package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// This file bounds the list of unrecorded runs. To drop a line whose transcript is still there would let that run
// into the history. So the list has at most maxUnrecordedBytes, or twice the lines that existing transcripts need.

const (
	maxUnrecordedBytes = 4 << 20
	// recentRun is how long a line stays whatever its home has, as Codex may not have written the file yet.
	recentRun = 24 * time.Hour
)

// compact drops the lines and leases that keep nothing out. The caller holds the list's lock.
func (l UnrecordedList) compact() error {
	info, err := os.Stat(string(l))
	if err != nil || info.Size() <= maxUnrecordedBytes {
		return err
	}
	leases := l.leases()
	lines, err := l.lines()
	if err != nil {
		return err
	}
	homes := threadsByHome{}
	isRecent := func(until time.Time) bool { return time.Since(until) < recentRun }
	needed := slices.DeleteFunc(latestLines(lines), func(run unrecordedRun) bool {
		until := cmp.Or(run.Until, leases[l.lease(run.From)])
		return !isRecent(until) && homes.isGone(run)
	})
	// A list that shrinks has all of its threads purged again, which is too much work for a few lines.
	if len(needed) > len(lines)/2 {
		return nil
	}

	var text bytes.Buffer
	for _, run := range needed {
		delete(leases, l.lease(run.From))
		if err := json.NewEncoder(&text).Encode(run); err != nil {
			return err
		}
	}
	if err := atomic.WriteFile(string(l), &text); err != nil {
		return err
	}
	for unused, until := range leases {
		if !isRecent(until) {
			_ = os.Remove(unused) // It is an empty file.
		}
	}
	return nil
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

// threadsByHome has the threads of each home that has been listed. They are nil if it could not be listed whole.
type threadsByHome map[string]map[key]bool

// isGone reports that the run's thread is known to have no transcript.
func (h threadsByHome) isGone(run unrecordedRun) bool {
	if run.Home == "" {
		return false
	}
	threads, isListed := h[run.Home]
	if !isListed {
		threads = threadsOf(run.Home)
		h[run.Home] = threads
	}
	return threads != nil && !threads[run.Thread]
}

func threadsOf(home string) map[key]bool {
	files, faults := codexhome.Transcripts(home)
	if len(faults) > 0 {
		return nil
	}
	threads := map[key]bool{}
	for _, file := range files {
		threads[idKey(string(file.Thread()))] = true
	}
	return threads
}

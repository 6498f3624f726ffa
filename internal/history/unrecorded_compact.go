package history

import (
	"bytes"
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/codex"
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
	lines, first, err := l.lines()
	if err != nil {
		return err
	}
	homes := map[string]homeThreads{}
	isRecent := func(until time.Time) bool { return time.Since(until) < recentRun }
	needed := slices.DeleteFunc(latestLines(lines), func(run unrecordedRun) bool {
		run.Until = cmp.Or(run.Until, leases[l.lease(run.From)])
		if run.Home == "" || isRecent(run.Until) {
			return false
		}
		if _, isListed := homes[run.Home]; !isListed {
			homes[run.Home] = listThreads(run.Home)
		}
		return homes[run.Home].hasNothingOf(run)
	})
	// A compacted list has all of its threads purged again, which is too much work for a few lines.
	if len(needed) > len(lines)/2 {
		return nil
	}

	var text bytes.Buffer
	header := unrecordedRun{Version: unrecordedVersion, Replaces: first + len(lines)}
	for _, line := range append([]unrecordedRun{header}, needed...) {
		delete(leases, l.lease(line.From))
		if err := json.NewEncoder(&text).Encode(line); err != nil {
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

// homeThreads are the threads that have a transcript in one home.
type homeThreads struct {
	// isWhole is false if some folder could not be listed.
	isWhole bool
	keys    map[key]bool
	// madeAt has the time in each one's ID, in order.
	madeAt []time.Time
}

func listThreads(home string) homeThreads {
	files, faults := codexhome.Transcripts(home)
	threads := homeThreads{isWhole: len(faults) == 0, keys: map[key]bool{}}
	for _, file := range files {
		id := string(file.Thread())
		threads.keys[idKey(id)] = true
		threads.madeAt = append(threads.madeAt, codex.MadeAt(id))
	}
	slices.SortFunc(threads.madeAt, time.Time.Compare)
	return threads
}

// hasNothingOf reports that a line is known to keep no transcript out.
// A thread that was made during the run may be a subagent which only its root's line keeps out, as after a kill.
func (h homeThreads) hasNothingOf(run unrecordedRun) bool {
	next, _ := slices.BinarySearchFunc(h.madeAt, run.From.Truncate(time.Millisecond), time.Time.Compare)
	hasThreadFromRun := next < len(h.madeAt) && !h.madeAt[next].After(run.Until)
	return h.isWhole && !h.keys[run.Thread] && !hasThreadFromRun
}

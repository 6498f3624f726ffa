package history

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Stops is the folder beside a history in which `guard` says why it interrupted a turn, since Codex records only that somebody did.
//
// Each turn has a small file of its own. That is written before the interrupt, so it must not wait for the database.
type Stops string

// StopsOf returns the folder for the history at a path.
func StopsOf(history string) Stops { return Stops(filepath.Join(filepath.Dir(history), "stops")) }

const (
	stopVersion = 1
	// maxStops is how many are kept. The oldest tenth then goes.
	maxStops = 10_000
)

// storedStop is a file's content.
type storedStop struct {
	Version int          `json:"version"`
	Turn    event.TurnID `json:"turn"`
	Cause   event.Cause  `json:"cause"`
}

func (s Stops) file(turn event.TurnID) string {
	return filepath.Join(string(s), fmt.Sprintf("%016x.json", uint64(idKey(string(turn))))) //nolint:gosec // The same 64 bits.
}

// Add keeps the cause of an interrupt that is about to be sent.
func (s Stops) Add(turn event.TurnID, cause event.Cause) error {
	text, err := json.Marshal(storedStop{Version: stopVersion, Turn: turn, Cause: cause})
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(s), 0o700); err != nil {
		return err
	}
	s.prune()
	return os.WriteFile(s.file(turn), text, 0o600)
}

// prune deletes the oldest stops when there are too many. It may fail, and the next stop then tries again.
func (s Stops) prune() {
	entries, _ := os.ReadDir(string(s))
	if len(entries) < maxStops {
		return
	}
	written := make(map[string]time.Time, len(entries))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			written[entry.Name()] = info.ModTime()
		}
	}
	slices.SortFunc(entries, func(a, b os.DirEntry) int { return written[a.Name()].Compare(written[b.Name()]) })
	for _, entry := range entries[:maxStops/10] {
		_ = os.Remove(filepath.Join(string(s), entry.Name()))
	}
}

// causeOf returns the zero Cause for a turn that no guard has stopped.
func (s Stops) causeOf(turn event.TurnID) event.Cause {
	text, err := os.ReadFile(s.file(turn))
	if err != nil {
		return event.Cause{}
	}
	var stop storedStop
	if json.Unmarshal(text, &stop) != nil {
		return event.Cause{}
	}
	// The file's name is only a hash, which another turn may have too.
	if stop.Version != stopVersion || stop.Turn != turn {
		return event.Cause{}
	}
	return stop.Cause
}

// explain gives each turn that a guard has stopped its cause.
func (s Stops) explain(tree *agenttree.Tree) {
	for agent := range tree.Agents() {
		agent.ExplainInterrupts(s.causeOf)
	}
}

package guard

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
	"github.com/google/uuid"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

// Report is what a running guard says of itself. It does not outlast the guard, so it is no stored format.
type Report struct {
	Server string
	Limits limit.Limits
	// Unreached says why it has no connection. It is empty while it is on guard.
	Unreached string
	// AwaitsTUI means that the server is the TUI's background server, and has not been started. Nothing is amiss then.
	AwaitsTUI bool
	// Gaps say what it cannot guard just now.
	Gaps []string
}

// Headline says in a sentence whether it is on guard.
func (r Report) Headline() string {
	switch {
	case r.AwaitsTUI:
		return fmt.Sprintf("Waiting for %s, which is not running. Only the sessions on it will be held to %s.", r.Server, r.limits())
	case r.Unreached != "":
		return fmt.Sprintf("NOT ON GUARD at %s: %s. Trying again every second.", r.Server, r.Unreached)
	}
	return fmt.Sprintf("On guard at %s, with %s.", r.Server, r.limits())
}

func (r Report) limits() string {
	var flags []string
	if r.Limits.MaxCost > 0 {
		flags = append(flags, fmt.Sprint(limit.CostFlag, " ", r.Limits.MaxCost))
	}
	if r.Limits.MaxPlan > 0 {
		flags = append(flags, fmt.Sprint(limit.PlanFlag, " ", r.Limits.MaxPlan))
	}
	return strings.Join(flags, " and ")
}

// Each guard holds a lock on a file of its own, which the system frees however it ends, and keeps its Report beside it.
const (
	lockEnding   = ".lock"
	reportEnding = ".json"
)

// Reports returns those of the guards that are running with a private folder.
func Reports(home local.Home) (reports []Report) {
	for _, name := range postedNames(home) {
		if !isHeld(name + lockEnding) {
			continue
		}
		var report Report
		text, _ := os.ReadFile(name + reportEnding)
		if json.Unmarshal(text, &report) != nil {
			report = Report{Server: "an unknown server", Unreached: "it could not write its report in " + home.Guards()}
		}
		reports = append(reports, report)
	}
	return reports
}

// postedNames returns the paths of the guards' files, without their endings.
func postedNames(home local.Home) (names []string) {
	entries, _ := os.ReadDir(home.Guards()) // With no folder, no guard has run.
	for _, entry := range entries {
		if name, isLock := strings.CutSuffix(entry.Name(), lockEnding); isLock {
			names = append(names, filepath.Join(home.Guards(), name))
		}
	}
	return names
}

func isHeld(path string) bool {
	lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer lock.Close() //nolint:errcheck // The process's end would do it too.
	isFree, err := lock.TryRLock()
	return err == nil && !isFree
}

// board is where one guard posts its Report.
type board struct {
	name string
	lock *flock.Flock
}

// openBoard also clears away the files of guards that were killed.
func openBoard(home local.Home) (*board, error) {
	if err := os.MkdirAll(home.Guards(), 0o700); err != nil {
		return nil, err
	}
	for _, name := range postedNames(home) {
		if !isHeld(name + lockEnding) {
			removeBoard(name)
		}
	}
	name := filepath.Join(home.Guards(), uuid.NewString())
	b := &board{name: name, lock: flock.New(name + lockEnding)}
	return b, b.lock.Lock()
}

// post leaves no older Report if it fails, as that could say that all is well.
func (b *board) post(report Report) error {
	text, err := json.Marshal(report)
	if err == nil {
		err = os.WriteFile(b.name, text, 0o600)
	}
	if err == nil {
		return os.Rename(b.name, b.name+reportEnding)
	}
	return errors.Join(err, os.RemoveAll(b.name+reportEnding))
}

func (b *board) close() {
	_ = b.lock.Close() // The process's end would do it too.
	removeBoard(b.name)
}

// removeBoard may fail: the next guard tries again.
func removeBoard(name string) {
	for _, ending := range []string{"", reportEnding, lockEnding} {
		_ = os.Remove(name + ending)
	}
}

package local

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spawnlink/otelcol-codex/internal/history"
)

// HomeVariable names the environment variable that moves the private folder.
const HomeVariable = "OTELCOL_CODEX_HOME"

// Home is the private folder of a built-in pipeline.
type Home string

// DefaultHome returns the user's private folder, which need not exist yet.
func DefaultHome() (Home, error) {
	if dir := os.Getenv(HomeVariable); dir != "" {
		return Home(dir), nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return Home(filepath.Join(dir, "otelcol-codex")), nil
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for state and output (set %s): %w", HomeVariable, err)
	}
	return Home(filepath.Join(dir, ".local", "state", "otelcol-codex")), nil
}

// History is the file with the history.
func (h Home) History() string { return h.file("history.db") }

// Unrecorded is the list of the runs that stay out of the history.
func (h Home) Unrecorded() history.UnrecordedList {
	return history.UnrecordedList(h.file("unrecorded.jsonl"))
}

// Stops is where guards keep the causes of their interrupts.
func (h Home) Stops() history.Stops { return history.StopsOf(h.History()) }

// Guards is the folder in which running guards say how they are.
func (h Home) Guards() string { return h.file("guards") }

// Programs is the folder with the copies of this program that services run.
func (h Home) Programs() string { return h.file("programs") }

// Log is the file in which launchd keeps the collector's messages.
func (h Home) Log() string { return h.file("otelcol-codex.err.log") }

// GuardLog is the same for the guard.
func (h Home) GuardLog() string { return h.file("otelcol-codex-guard.err.log") }

// Linked is the folder in which the first release kept its records.
func (h Home) Linked() string { return h.file("linked") }

// agentTraces is the folder in which the first release kept its agent spans, which no command reads.
func (h Home) agentTraces() string { return h.file("agent-traces") }

func (h Home) state() string { return h.file("state") }

func (h Home) file(name string) string { return filepath.Join(string(h), name) }

// Prepare creates the folder, and in it one for state that only the owner can enter.
func (h Home) Prepare() error {
	if err := os.MkdirAll(h.state(), 0o700); err != nil {
		return err
	}
	return os.Chmod(h.state(), 0o700)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

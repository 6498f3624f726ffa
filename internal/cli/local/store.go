package local

import (
	"fmt"
	"io"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// NewStore returns the folder's history, which warns on stderr.
func (h Home) NewStore(stderr io.Writer) *history.Store {
	return history.New(h.History(), warnOn(stderr))
}

// NewView is NewStore for a command that asks about some of Codex's homes. It answers also if the folder cannot be written.
func (h Home) NewView(codexHomes []string, stderr io.Writer) *history.Store {
	return history.NewView(h.History(), codexHomes, warnOn(stderr))
}

func warnOn(stderr io.Writer) func(message string) {
	return func(message string) { fmt.Fprintln(stderr, "Warning:", terminal.Printable(message)) }
}

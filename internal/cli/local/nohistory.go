package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// This file finds out that there is no session to show, and tells the user what to do about it.

// ErrNoHistory reports that there is nothing to read.
var ErrNoHistory = errors.New("no session has been recorded yet")

// FirstStep tells someone with no history how to get one.
const FirstStep = `Run Codex, and its sessions appear here. To see an example: otelcol-codex demo`

// hasHistory reports whether the folder has a history, or files to import into one.
// It is also true if that cannot be told, so that opening the history says why.
func (h Home) hasHistory() bool {
	_, err := os.Stat(h.History())
	return !history.IsAbsent(err) || exists(h.Linked())
}

// checkHasTranscripts is for a user with no history. It returns an error unless there is a transcript to make one from.
func checkHasTranscripts(homes CodexHomes) error {
	if err := homes.check(nil); err != nil {
		return err
	}
	dirs := homes.Dirs()
	if codexhome.TranscriptsAreOff() {
		return fmt.Errorf("%w, and %s is off\nTo record a run: otelcol-codex wrap -- codex", ErrNoHistory, codexhome.TranscriptsVariable)
	}
	if !slices.ContainsFunc(dirs, codexhome.HasTranscripts) {
		return fmt.Errorf("%w, and %s has no transcript\n%s", ErrNoHistory, printable(dirs, " or "), FirstStep)
	}
	return nil
}

// WhyEmpty tells someone whose homes have no session where to look.
func (h History) WhyEmpty(ctx context.Context) string {
	if h.HasUnreadRecords() {
		return "no session could be read into the history, for the reason in the warning above"
	}
	known, _ := h.KnownHomes(ctx) // After an error, FirstStep is still of use.
	others := slices.DeleteFunc(known, func(path string) bool { return slices.Contains(h.Homes, path) })
	if len(others) == 0 {
		return "the history is empty\n" + FirstStep
	}
	const maxNamed = 5
	named := others[:min(len(others), maxNamed)]
	return fmt.Sprintf("the history has no session of %s\n"+
		"To see those of another home: otelcol-codex tree --codex-home DIR. It has read %s",
		printable(h.Homes, " or "), printable(named, ", "))
}

func printable(paths []string, separator string) string {
	return terminal.Printable(strings.Join(paths, separator))
}

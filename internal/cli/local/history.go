package local

import (
	"context"
	"errors"
	"io"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// History is the user's history, opened for a command that shows sessions.
type History struct {
	*history.Store
	// Homes are the folders of Codex's whose sessions it shows.
	Homes []string
	// Transcripts is nil if they are not to be read.
	Transcripts *history.TranscriptReader
}

// OpenHistory returns the user's history, with all that an earlier release stored and all that is in
// Codex's transcripts. It makes no file if there is neither. Warnings and progress go to stderr.
func OpenHistory(ctx context.Context, homes CodexHomes, stderr io.Writer) (History, error) {
	home, err := DefaultHome()
	if err != nil {
		return History{}, err
	}
	if !home.hasHistory() {
		if err := checkHasTranscripts(homes); err != nil {
			return History{}, err
		}
	}
	return FollowHistory(ctx, homes, stderr)
}

// FollowHistory is OpenHistory for a command that waits for records, and so takes a history that has none yet.
func FollowHistory(ctx context.Context, homes CodexHomes, stderr io.Writer) (History, error) {
	home, err := DefaultHome()
	if err != nil {
		return History{}, err
	}
	collectGarbageLessOften()
	console := terminal.NewConsole(stderr)
	defer console.Clear()

	h := History{
		Store: home.NewView(homes.Dirs(), console),
		Homes: homes.Dirs(),
	}
	if !codexhome.TranscriptsAreOff() {
		h.Transcripts = h.Store.Transcripts(history.TranscriptOptions{Homes: h.Homes, Unrecorded: home.Unrecorded()})
	}
	if err := h.catchUp(ctx, home, homes, console); err != nil {
		return History{}, errors.Join(err, h.Close())
	}
	return h, nil
}

// catchUp checks the homes that the user has named, and reads into the history what it lacks.
func (h History) catchUp(ctx context.Context, home Home, homes CodexHomes, console *terminal.Console) error {
	if homes.IsSet() {
		known, err := h.KnownHomes(ctx)
		if err != nil {
			return err
		}
		if err := homes.check(known); err != nil {
			return err
		}
	}
	if err := home.importLinked(ctx, h.Store, console); err != nil {
		return err
	}
	return h.Transcripts.Read(ctx, func(done, total int64) {
		console.Progress("Reading Codex's transcripts (Ctrl-C keeps what is read)", done, total)
	})
}

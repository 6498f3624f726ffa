package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// ErrNoHistory reports a private folder in which nothing was ever recorded.
var ErrNoHistory = errors.New("the built-in collector has not run yet")

// FirstStep tells someone with no history how to get one.
const FirstStep = `Start the collector with ` + "`otelcol-codex`" + ` and set Codex up as it says.
To see one run with no set-up: otelcol-codex wrap -- codex
To see an example:             otelcol-codex demo`

// OpenHistory returns the user's history, with all that an earlier release
// stored. Warnings and the import's progress go to stderr.
func OpenHistory(ctx context.Context, stderr io.Writer) (*history.Store, error) {
	home, err := DefaultHome()
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(home.History()); errors.Is(err, fs.ErrNotExist) && !exists(home.Linked()) {
		return nil, fmt.Errorf("%w: there is no %s\n%s", ErrNoHistory, terminal.Printable(home.History()), FirstStep)
	}
	store := home.NewStore(stderr)
	if err := home.importLinked(ctx, store, stderr); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}

// FollowHistory is OpenHistory for a command that waits for records, and so takes a history that has none yet.
func FollowHistory(ctx context.Context, stderr io.Writer) (*history.Store, error) {
	store, err := OpenHistory(ctx, stderr)
	if !errors.Is(err, ErrNoHistory) {
		return store, err
	}
	home, err := DefaultHome()
	if err != nil {
		return nil, err
	}
	return home.NewStore(stderr), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// NewStore returns the folder's history, which warns on stderr.
func (h Home) NewStore(stderr io.Writer) *history.Store {
	return history.New(h.History(), func(message string) { fmt.Fprintln(stderr, "Warning:", terminal.Printable(message)) })
}

// beginOutage reads since when no collector has run, before a new record can hide that.
// What it returns is called once the collector listens.
func (h Home) beginOutage(ctx context.Context, stderr io.Writer) (end func()) {
	if !exists(h.History()) {
		return func() {}
	}
	store := h.NewStore(stderr)
	since, _ := store.LastAlive(ctx) // The collector reports a history that it cannot use.
	_ = store.Close()
	return func() {
		if since.IsZero() {
			return
		}
		if err := errors.Join(store.AddOutage(ctx, since, time.Now()), store.Close()); err != nil {
			fmt.Fprintln(stderr, "Warning: the time in which no collector ran is not noted:", terminal.Printable(err.Error()))
		}
	}
}

// importInBackground leaves a failure to the next start, or the next command.
func (h Home) importInBackground(ctx context.Context, stderr io.Writer) {
	store := h.NewStore(stderr)
	if err := errors.Join(h.importLinked(ctx, store, stderr), store.Close()); err != nil && ctx.Err() == nil {
		fmt.Fprintln(stderr, "Warning:", terminal.Printable(err.Error()))
	}
}

const progressInterval = 2 * time.Second

// importLinked is silent if there is nothing new to import.
func (h Home) importLinked(ctx context.Context, store *history.Store, stderr io.Writer) error {
	folder := terminal.Printable(h.Linked())
	var shown time.Time
	imported, err := store.Import(ctx, h.Linked(), func(done, total int64) {
		if time.Since(shown) >= progressInterval {
			shown = time.Now()
			fmt.Fprintf(stderr, "Importing %s into the history: %d of %d MB\n", folder, done/1e6, (total+1e6-1)/1e6)
		}
	})
	switch {
	case err != nil:
		return fmt.Errorf("importing %s, which will go on at the next start: %w", folder, err)
	case imported.Files == 0:
		return nil
	case imported.Unreadable > 0:
		fmt.Fprintf(stderr, "Keep %s: only a part of it is imported.\n", folder)
	case imported.BrokenLines > 0:
		fmt.Fprintf(stderr, "Imported %s, and left it as it was. Lines that were cut off or unreadable: %d. Their whole records are imported.\n", folder, imported.BrokenLines)
	default:
		fmt.Fprintf(stderr, "Imported %s, and left it as it was.\n", folder)
	}
	if exists(h.agentTraces()) {
		fmt.Fprintf(stderr, "%s is not imported. It can reach further back, so keep it if you want those spans for a backend.\n", terminal.Printable(h.agentTraces()))
	}
	return nil
}

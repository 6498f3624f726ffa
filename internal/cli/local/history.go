package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// ErrNoHistory reports that there is nothing to read.
var ErrNoHistory = errors.New("no session has been recorded yet")

// FirstStep tells someone with no history how to get one.
const FirstStep = `Run Codex, and its sessions appear here. To see an example: otelcol-codex demo`

// History is the user's.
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
		if err := homes.check(nil); err != nil {
			return History{}, err
		}
		switch dirs := homes.Dirs(); {
		case codexhome.TranscriptsAreOff():
			return History{}, fmt.Errorf("%w, and %s is off\nTo record a run: otelcol-codex wrap -- codex", ErrNoHistory, codexhome.TranscriptsVariable)
		case !slices.ContainsFunc(dirs, codexhome.HasTranscripts):
			return History{}, fmt.Errorf("%w, and %s has no transcript\n%s", ErrNoHistory, printable(dirs, " or "), FirstStep)
		}
	}
	return FollowHistory(ctx, homes, stderr)
}

// hasHistory also holds if that cannot be told, so that opening it says why.
func (h Home) hasHistory() bool {
	_, err := os.Stat(h.History())
	return !history.IsAbsent(err) || exists(h.Linked())
}

func printable(paths []string, separator string) string {
	return terminal.Printable(strings.Join(paths, separator))
}

// WhyEmpty tells someone whose homes have no session where to look.
func (h History) WhyEmpty(ctx context.Context) string {
	if h.HasUnreadRecords() {
		return "no session could be read into the history, for the reason in the warning above"
	}
	known, _ := h.KnownHomes(ctx) // The first step is of use all the same.
	others := slices.DeleteFunc(known, func(path string) bool { return slices.Contains(h.Homes, path) })
	if len(others) == 0 {
		return "the history is empty\n" + FirstStep
	}
	const mostNamed = 5
	return fmt.Sprintf("the history has no session of %s\nTo see those of another home: otelcol-codex tree --codex-home DIR. It has read %s",
		printable(h.Homes, " or "), printable(others[:min(len(others), mostNamed)], ", "))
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
	h := History{Store: home.NewView(homes.Dirs(), console), Homes: homes.Dirs()}
	if !codexhome.TranscriptsAreOff() {
		h.Transcripts = h.Store.Transcripts(history.TranscriptOptions{Homes: h.Homes, Unrecorded: home.Unrecorded()})
	}
	if err := h.catchUp(ctx, home, homes, console); err != nil {
		return History{}, errors.Join(err, h.Close())
	}
	return h, nil
}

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

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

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

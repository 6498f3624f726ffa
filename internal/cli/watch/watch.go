// Package watch shows the running sessions as they work: redrawn in place on a
// terminal, and as a line for each change in a pipe.
package watch

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// interval is how often the history and the terminal's size are looked at.
const interval = 500 * time.Millisecond

// display shows sessions, again and again.
type display interface {
	show(sessions []*agenttree.Session, titles map[string]string, now time.Time) error
	io.Closer
}

// Run shows the sessions that pass the filter, until the user or the context ends it.
func Run(ctx context.Context, store *history.Store, filter history.Filter, evidence []string, prices func() price.Table,
	stdin io.Reader, stdout io.Writer,
) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var out display = newLineLog(stdout)
	if _, isTerminal := terminal.Width(stdout); isTerminal {
		if out, err = openScreen(stdin, stdout.(*os.File), stop); err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	sessions := newFollower(store, filter, evidence, prices)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		err = sessions.update(ctx, time.Now())
		if ctx.Err() != nil {
			return nil // quitting cuts a query short
		}
		if err == nil {
			err = out.show(sessions.list(), sessions.titles, time.Now())
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-ticker.C:
		}
	}
}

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
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// interval is how often the history and the terminal's size are looked at.
const interval = 500 * time.Millisecond

// display shows sessions, again and again.
type display interface {
	show(at view.Moment) error
	io.Closer
}

// Run shows the sessions that choose leaves in a tree, until the user or the context ends it.
func Run(
	ctx context.Context, follower *history.Follower, titles *activity.Titles,
	choose func(*agenttree.Tree), stdin io.Reader, stdout io.Writer,
) (err error) {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	var out display = newLineLog(stdout)
	if _, isTerminal := terminal.Width(stdout); isTerminal {
		out, err = openScreen(stdin, stdout.(*os.File), stop)
		if err != nil {
			return err
		}
	}
	defer func() { err = errors.Join(err, out.Close()) }()

	title := titles.Now()
	var titled history.Revision
	show := func(followed []history.Followed) error {
		// The running sessions come first.
		var running, resting []*agenttree.Session
		for _, session := range followed {
			if session.Revision > titled {
				title = titles.Now()
				titled = session.Revision
			}
			switch {
			case session.IsSide():
			case session.Running || session.Silent:
				running = append(running, session.Session)
			default:
				resting = append(resting, session.Session)
			}
		}
		all := agenttree.Tree{Sessions: append(running, resting...)}
		choose(&all)
		return out.show(view.Moment{Sessions: all.Sessions, Title: title, Plans: follower.Plans(), Now: time.Now()})
	}
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		err = follower.Update(ctx, time.Now(), show)
		if ctx.Err() != nil {
			return nil // quitting cuts a query short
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

package wrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	// lastExportLimit bounds the wait for a process that outlives the command and stays connected.
	lastExportLimit = 10 * time.Second
	deliveryLimit   = 10 * time.Second
	// impatienceDelay lets pass the Ctrl-C, often pressed twice, that was meant for Codex.
	impatienceDelay = time.Second
)

// ending is all that wrap does once Codex has ended.
type ending struct {
	result
	collector *collector
	command   launch.Command
	html      string
	prices    price.Table
	received  <-chan os.Signal
	stderr    io.Writer
}

// conclude shows the tree and empties the backend's queue. The run's records
// are deleted only if all of that went well.
func (e ending) conclude(ctx context.Context) {
	var troubled bool
	report := func(problems ...error) {
		for _, problem := range problems {
			if problem != nil {
				troubled = true
				e.say("%v", problem)
			}
		}
	}
	report(e.wait(ctx, lastExportLimit, func(ctx context.Context) error {
		if !e.collector.relay.drain(ctx) {
			return errors.New("a process that Codex left behind is still connected, so the tree may lack its last work")
		}
		return nil
	}))
	report(e.endOpenTurns(ctx), e.collector.stop())
	report(e.showTree(ctx), e.collector.run.Close())
	if e.stopped != nil {
		e.say("stopped Codex: %v", e.stopped)
	}
	report(e.wait(ctx, deliveryLimit, e.collector.deliver))
	report(e.collector.log.complaints()...)
	if troubled {
		e.say("this run's records, without content, are kept in %s", e.collector.home)
		return
	}
	report(os.RemoveAll(string(e.collector.home)))
}

// wait runs a step that ends at the limit, or at a signal from a user who will not wait.
func (e ending) wait(ctx context.Context, limit time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- step(ctx) }()
	for start := time.Now(); ; {
		select {
		case err := <-done:
			return err
		case <-e.received:
			if time.Since(start) > impatienceDelay {
				cancel()
			}
		}
	}
}

func (e ending) showTree(ctx context.Context) error {
	tree, err := e.collector.run.WholeTree(ctx, history.TreeOptions{})
	if err != nil {
		return err
	}
	// Codex has ended, so nothing is running.
	tree.Derive(e.prices, time.Time{})
	if len(tree.Sessions) == 0 {
		e.say("%s", e.explainSilence())
		if e.html != "" {
			e.say("%s was not written", e.html)
		}
		return nil
	}
	fmt.Fprintln(e.stderr)
	// A terminal that has closed must not cost the page.
	textErr := view.Text(e.stderr, tree, view.Options{CodexFiles: true})
	if e.html == "" {
		return textErr
	}
	if err := page.WriteFile(e.html, tree); err != nil {
		return err
	}
	e.say("wrote %s", e.html)
	return nil
}

func (e ending) explainSilence() string {
	switch {
	case e.command.Frontend() == launch.FrontendForeign:
		return "no telemetry came: this command is not Codex, so it was run with no flags added. To see the agents that it starts, " +
			"record every run (`otelcol-codex setup`), or have it start Codex as `otelcol-codex wrap -- codex`"
	case e.command.Frontend() == launch.FrontendNone:
		return "no telemetry came: this Codex command runs no agent in its own process. Wrap the TUI, exec, review or app-server"
	case e.collector.relay.accepted.Load() > 0:
		return "Codex's telemetry names no agent: it probably ended before a session began"
	case !e.state.Success():
		return fmt.Sprintf("no telemetry came: Codex probably ended (%v) before its first export", e.state)
	}
	return "no telemetry came. Likely causes: a script drops its arguments or starts the TUI without --no-daemon, " +
		"a managed Codex config fixes the [otel] exporters, or a container keeps Codex from this machine's loopback"
}

// say prints one line. A backend's or a user's text in it stays text.
func (e ending) say(format string, args ...any) {
	fmt.Fprintln(e.stderr, "otelcol-codex:", terminal.Printable(fmt.Sprintf(format, args...)))
}

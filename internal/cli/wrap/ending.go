package wrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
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
	options   options
	budget    budget
	routing   routing
	received  <-chan os.Signal
	stderr    io.Writer
}

// conclude shows the tree and empties the backend's queue. The run's records
// are deleted only if all of that went well. It also reports whether a limit saw nothing of the run.
func (e ending) conclude(ctx context.Context) (tree *agenttree.Tree, blind bool) {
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
	blind = e.budget.isBlind(ctx)
	tree, err := e.collector.tree(ctx, e.budget.threads)
	report(err, e.budget.threads.end(), e.collector.run.Close())
	if err != nil {
		tree = &agenttree.Tree{}
	} else {
		// Codex has ended, so nothing is running.
		tree.Derive(e.budget.prices.Table(), time.Time{})
		report(e.showTree(tree))
		if e.options.summary != "" {
			report(appendSummary(e.options.summary, tree))
		}
	}
	if e.explainLimit(tree); e.budget.threads.keepsOut() && len(e.budget.threads.known) == 0 {
		e.say("--no-history knows no thread of this run, so any transcript that it left will be read like others")
	}
	report(e.wait(ctx, deliveryLimit, e.collector.deliver))
	report(e.collector.log.complaints()...)
	if troubled {
		e.say("this run's records, without content, are kept in %s", e.collector.home)
		return tree, blind
	}
	report(os.RemoveAll(string(e.collector.home)))
	return tree, blind
}

func (e ending) explainLimit(tree *agenttree.Tree) {
	if usd, dearest := assume(tree, e.budget.prices.Table()); usd > 0 && e.budget.MaxCost > 0 {
		e.say("for --max-cost alone, the calls with no price count as %s: the rates of %s, the dearest model that Codex lists", view.FormatUSD(usd), dearest)
	}
	if e.stopped == nil {
		if spent := tree.Spent().USD; e.budget.MaxCost > 0 && spent > float64(e.budget.MaxCost) {
			e.say("Codex ended before it could be stopped: it cost %s, and --max-cost is %s", view.FormatUSD(spent), e.budget.MaxCost.String())
		}
		if verdict := (limit.Limits{MaxPlan: e.budget.MaxPlan}).Check(limit.NewPrices(e.budget.prices.Table()).WorkOf(tree), tree.Plans(), time.Now()); verdict != nil {
			e.say("Codex ended before it could be stopped: %v", verdict.Reason)
		}
		return
	}
	e.say("stopped Codex: %v", e.stopped)
	if line := resumeLine(tree, e.command, e.options); line != "" {
		e.say("to go on, with any cost counted anew:")
		fmt.Fprintln(e.stderr, " ", terminal.Printable(line))
	}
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

func (e ending) showTree(tree *agenttree.Tree) error {
	html := e.options.html
	if len(tree.Sessions) == 0 {
		e.say("%s", e.explainSilence())
		if html != "" {
			e.say("%s was not written", html)
		}
		return nil
	}
	fmt.Fprintln(e.stderr)
	// A terminal that has closed must not cost the page.
	textErr := view.Text(e.stderr, tree, view.Options{Title: activity.NewTitles(local.CodexHomes{}.Dirs()).Now()})
	if html == "" {
		return textErr
	}
	if err := page.WriteFile(html, tree); err != nil {
		return err
	}
	e.say("wrote %s", html)
	return nil
}

func (e ending) explainSilence() string {
	switch {
	case e.command.Frontend() == launch.FrontendForeign:
		return "no telemetry came: this command is not Codex, so it was run with no flags added. To see the agents that it starts, " +
			"record every run (`otelcol-codex setup`), or have it start Codex as `otelcol-codex wrap -- codex`"
	case e.command.Frontend() == launch.FrontendNone:
		return "no telemetry came: this Codex command runs no agent in its own process. Wrap the TUI, exec, review or app-server"
	case e.routing.blind != nil:
		return "no telemetry came: " + e.routing.blind.Error()
	case e.collector.relay.accepted.Load() > 0:
		return "Codex's telemetry names no agent: it probably ended before a session began"
	case !e.state.Success() && e.stopped == nil && e.command.IsScript():
		return fmt.Sprintf("no telemetry came: Codex probably ended (%v) before its first export. "+
			"If it could not load an otel exporter, set CODEX_HOME and --profile outside the script, where wrap sees them", e.state)
	case !e.state.Success() && e.stopped == nil:
		return fmt.Sprintf("no telemetry came: Codex probably ended (%v) before its first export", e.state)
	}
	return "no telemetry came. Likely causes: a script drops its arguments or starts the TUI without --no-daemon, " +
		"a managed Codex config fixes the [otel] exporters, or a container keeps Codex from this machine's loopback"
}

func (e ending) say(format string, args ...any) { say(e.stderr, format, args...) }

// say prints one line. A backend's or a user's text in it stays text.
func say(stderr io.Writer, format string, args ...any) {
	fmt.Fprintln(stderr, "otelcol-codex:", terminal.Printable(fmt.Sprintf(format, args...)))
}

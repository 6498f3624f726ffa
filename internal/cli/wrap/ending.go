package wrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"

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
	budget    *budget
	routing   routing
	received  <-chan os.Signal
	stderr    io.Writer
}

// conclude shows the tree, empties the backend's queue, and judges the run.
// The run's records are written to a folder only if something went wrong with them.
func (e ending) conclude(ctx context.Context) (verdict, *agenttree.Tree) {
	var troubled bool
	complain := func(problems ...error) {
		for _, problem := range problems {
			if problem != nil {
				troubled = true
				e.say("%v", problem)
			}
		}
	}
	complain(e.wait(ctx, lastExportLimit, e.awaitLastExport))
	complain(e.endOpenTurns(ctx), e.collector.stop())

	tree, err := e.collector.tree(ctx, e.budget.threads)
	if err != nil {
		tree = &agenttree.Tree{}
	}
	unread := errors.Join(err, e.collector.run.Err())
	complain(unread, e.budget.threads.end())
	v := e.judge(ctx, tree, unread)
	v.codex = e.state

	// Codex has ended, so nothing is running.
	tree.Derive(e.budget.prices.Table(), time.Time{})
	if err == nil {
		complain(e.showTree(tree))
	}
	e.explainVerdict(ctx, v, tree)
	if e.budget.threads.keepsOut() && len(e.budget.threads.known) == 0 {
		e.say("--no-history knows no thread of this run, so any transcript that it left will be read like others")
	}

	complain(e.wait(ctx, deliveryLimit, e.collector.deliver))
	complain(e.collector.log.complaints()...)
	if troubled {
		e.keepRecords(ctx)
	}
	complain(e.collector.run.Close())
	return v, tree
}

func (e ending) awaitLastExport(ctx context.Context) error {
	if !e.collector.relay.drain(ctx) {
		return errors.New("a process that Codex left behind is still connected, so the tree may lack its last work")
	}
	return nil
}

func (e ending) keepRecords(ctx context.Context) {
	folder, err := e.collector.save(ctx)
	if err != nil {
		e.say("this run's records could not be kept in a temporary folder: %v", err)
		return
	}
	e.say("this run's records, without content, are kept in %s", folder)
}

// judge takes the run's tree, and why that may lack some of the run.
func (e ending) judge(ctx context.Context, tree *agenttree.Tree, unread error) verdict {
	if e.wasCutShort(e.command.Frontend(), tree) {
		return byLimit(statusStopped, e.stoppedFor)
	}
	// A user who has stopped Codex expects its own exit code, and no wait for a reading of the plan.
	wasEndedByUser := e.signalled && !e.state.Success()
	var reached *limit.Verdict
	if e.budget.IsSet() && !wasEndedByUser {
		reached = e.budget.checkEnded(ctx, tree)
		if reached == nil && unread != nil {
			reached = e.budget.unreadable(unread)
		}
	}
	v := judge(e.result, reached, tree, e.options)
	if v.status == statusCompleted && e.options.failOnAgentFailure && unread != nil {
		return verdict{status: statusUnchecked, reason: "--fail-on-agent-failure did not see all of this run", code: exitOwnError}
	}
	return v
}

func (e ending) explainVerdict(ctx context.Context, v verdict, tree *agenttree.Tree) {
	if usd, dearest := assume(tree, e.budget.prices.Table()); usd > 0 && e.budget.MaxCost > 0 {
		e.say("for --max-cost alone, the calls with no price count as %s: the rates of %s, the dearest model that Codex lists",
			view.FormatUSD(usd), dearest)
	}
	if !v.isCodexs() {
		e.say("%s: %s", headlines[v.status], v.reason)
	}
	if v.status == statusStopped {
		e.explainResuming(ctx, tree)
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
	textErr := view.Text(e.stderr, tree, view.Options{Title: titlesFor(e.stderr)})
	if html == "" {
		return textErr
	}
	if err := page.WriteFile(html, tree); err != nil {
		return err
	}
	e.say("wrote %s", html)
	return nil
}

// titlesFor gives titles only to a person at a terminal. A title can be the start of a prompt, and anything else may be a log.
func titlesFor(w io.Writer) func(thread string) string {
	if file, isFile := w.(*os.File); isFile && term.IsTerminal(int(file.Fd())) && !isCI() {
		return activity.NewTitles(local.CodexHomes{}.Dirs()).Now()
	}
	return func(string) string { return "" }
}

// isCI goes by the variable that CI services set. Some of them give a job a terminal, and keep all that it shows.
func isCI() bool { return os.Getenv("CI") != "" }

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
	case !e.state.Success() && e.stoppedFor == nil && e.command.IsScript():
		return fmt.Sprintf("no telemetry came: Codex probably ended (%v) before its first export. "+
			"If it could not load an otel exporter, set CODEX_HOME and --profile outside the script, where wrap sees them", e.state)
	case !e.state.Success() && e.stoppedFor == nil:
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

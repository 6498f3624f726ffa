// Package wrap is the command that runs Codex with its telemetry going to a
// private collector, and then shows the agent tree.
//
// While Codex runs, wrap touches neither the terminal nor the standard streams.
// Once Codex has started, nothing but a flag of wrap's changes the exit code.
package wrap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// Exit codes for when Codex did not start, as env(1) has them.
const (
	exitOwnError    = 125
	exitCannotStart = 126
	exitNotFound    = 127
)

// exitStopped is for a run that --max-cost or --max-plan stopped, as timeout(1) has it.
const exitStopped = 124

// exitAgentFailed is for --fail-on-agent-failure.
const exitAgentFailed = 123

// options is wrap's own flags.
type options struct {
	html, summary                 string
	noHistory, failOnAgentFailure bool
	limit.Limits
	prices local.Prices
	// given has them as the user gave them.
	given []string
}

// Command returns the `wrap` command.
func Command(distribution local.Distribution) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "wrap [FLAG...] -- codex [ARGUMENT...]",
		Short: "Run Codex with a private collector, then print its agent tree",
		Long: `Run Codex with a private collector, then print its agent tree on standard error.

Codex's config is not changed. Its input, output, signals and exit code are its own.
The run is recorded in the history, without content.
If OTEL_EXPORTER_OTLP_ENDPOINT is set, the agent spans are also sent there.`,
		Example: `  otelcol-codex wrap -- codex
  otelcol-codex wrap --html agents.html -- codex exec "Have two subagents review this change"`,
		SilenceUsage:          true,
		DisableFlagsInUseLine: true,
		RunE: func(command *cobra.Command, argv []string) error {
			command.Flags().Visit(func(flag *pflag.Flag) { o.given = append(o.given, "--"+flag.Name+"="+flag.Value.String()) })
			return run(command.Context(), distribution, argv, o, command.ErrOrStderr())
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return &exit.Error{Code: exitOwnError, Err: err} })
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&o.html, "html", "", "also write the tree and its timeline to `FILE`")
	command.Flags().StringVar(&o.summary, "summary", "", "also append the tree as Markdown to `FILE`, such as $GITHUB_STEP_SUMMARY")
	command.Flags().BoolVar(&o.failOnAgentFailure, "fail-on-agent-failure", false, "exit with code 123 if Codex exits 0 and a subagent's last turn failed")
	command.Flags().BoolVar(&o.noHistory, "no-history", false, "keep this run out of the history")
	o.Register(command.Flags(), "stop Codex, with exit code 124,")
	o.prices.Register(command)
	return command
}

func run(ctx context.Context, distribution local.Distribution, argv []string, o options, stderr io.Writer) error {
	// The collector reports a later change that cannot be read.
	prices, err := o.prices.Follow(io.Discard)
	if err = errors.Join(o.check(argv), err); err != nil {
		return &exit.Error{Code: exitOwnError, Err: err}
	}
	distribution.Prices = o.prices
	var recordIn local.Home
	var unrecorded history.UnrecordedList
	if home, err := local.DefaultHome(); err == nil && o.noHistory { // A user with no home has no history.
		unrecorded = home.Unrecorded()
	} else {
		recordIn = home
	}
	command := launch.Parse(argv)
	config, _ := command.Config(ctx) // Codex itself reports a config that is wrong.
	received := make(chan os.Signal, 8)
	takeBackSignals := catchSignals(received)
	collector, err := startCollector(ctx, distribution, recordIn)
	if err != nil {
		return &exit.Error{Code: exitOwnError, Err: err}
	}
	takeBackSignals()

	routing, err := route(ctx, command, config, collector.receiver, collector.pipeline.Headers)
	if err == nil && o.Flag() != "" && routing.blind != nil {
		err = fmt.Errorf("%s cannot see what this run spends: %w", o.Flag(), routing.blind)
	}
	if err != nil {
		return &exit.Error{Code: exitOwnError, Err: errors.Join(err, collector.discard(ctx))}
	}
	for _, notice := range routing.notices {
		say(stderr, "%s", notice)
	}

	budget := budget{o.Limits, command, collector.run, newOwnThreads(collector.run, unrecorded), prices}
	ended, err := runCodex(ctx, routing, budget, received)
	if err != nil {
		return errors.Join(err, collector.discard(ctx))
	}
	tree, blind := ending{
		result: ended, options: o, collector: collector, command: command, budget: budget, routing: routing, received: received, stderr: stderr,
	}.conclude(ctx)
	if ended.stopped != nil {
		return &exit.Error{Code: exitStopped}
	}
	if blind && ended.state.Success() {
		return &exit.Error{Code: exitOwnError, Err: budget.errSilent()}
	}
	if code := endLike(ended.state); code != 0 {
		return &exit.Error{Code: code}
	}
	if o.failOnAgentFailure {
		return checkSubagents(tree)
	}
	return nil
}

// check finds now what would otherwise fail after a long run.
func (o options) check(argv []string) error {
	if len(argv) == 0 {
		return errors.New("name the command to run, as in: otelcol-codex wrap -- codex")
	}
	if o.MaxPlan > 0 && codexhome.TranscriptsAreOff() {
		return errors.New("--max-plan needs Codex's transcripts, and " + codexhome.TranscriptsVariable + " is off")
	}
	if o.Flag() != "" && !launch.Parse(argv).Observable() {
		return errors.New(string(o.Flag()) + " cannot see what this command spends. " +
			"Wrap Codex's TUI, exec, review or app-server, and give --no-daemon to a script that starts the TUI")
	}
	if o.summary != "" {
		if err := appendSummary(o.summary, new(agenttree.Tree)); err != nil {
			return err
		}
	}
	if o.html == "" {
		return nil
	}
	return page.Check(o.html)
}

// Package wrap is the command that runs Codex with its telemetry going to a
// private collector, and then shows the agent tree.
//
// While Codex runs, wrap touches neither the terminal nor the standard streams.
// Once Codex has started, nothing but a flag of wrap's changes the exit code.
package wrap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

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

// options is wrap's own flags.
type options struct {
	html, summary, json           string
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
	command.Flags().StringVar(&o.summary, "summary", "",
		"also append the verdict and the tree as Markdown to `FILE`, such as $GITHUB_STEP_SUMMARY")
	command.Flags().StringVar(&o.json, "json", "", "also write the verdict and the agents as JSON to `FILE`")
	command.Flags().BoolVar(&o.failOnAgentFailure, "fail-on-agent-failure", false,
		"exit with code 123 if Codex exits 0 and a subagent's last turn failed or was cut off")
	command.Flags().BoolVar(&o.noHistory, "no-history", false, "keep this run out of the history")
	o.Register(command.Flags(), "stop Codex, with exit code 124,")
	o.prices.Register(command)
	return command
}

func run(ctx context.Context, distribution local.Distribution, argv []string, o options, stderr io.Writer) error {
	for _, file := range o.reportFiles() {
		if err := file.prepare(); err != nil {
			return &exit.Error{Code: exitOwnError, Err: err}
		}
	}
	v, tree, err := supervise(ctx, distribution, argv, o, stderr)
	if err != nil {
		v = notStarted(err)
	}
	for _, file := range o.reportFiles() {
		if err := file.write(report{v, o.Limits, cmp.Or(tree, &agenttree.Tree{})}); err != nil {
			say(stderr, "%v", err)
		}
	}
	if v.code == 0 {
		return nil
	}
	if v.isCodexs() {
		dieLike(v.codex)
	}
	return &exit.Error{Code: v.code, Err: err}
}

// supervise runs Codex to its end. It returns an error only if Codex did not start, and no tree if a limit forbade that.
func supervise(
	ctx context.Context, distribution local.Distribution, argv []string, o options, stderr io.Writer,
) (verdict, *agenttree.Tree, error) {
	// The collector reports a later change that cannot be read.
	prices, err := o.prices.Follow(io.Discard)
	err = errors.Join(o.check(argv), err)
	if err != nil {
		return verdict{}, nil, err
	}
	distribution.Prices = o.prices
	command := launch.Parse(argv).LearnFlags(ctx)
	if err := o.checkCommand(command); err != nil {
		return verdict{}, nil, err
	}

	plan := newPlanWatch(ctx, command, o.Limits)
	defer plan.close()
	if o.MaxPlan > 0 {
		known := plan.before(ctx, codexhome.Resolve(codexhome.Dir()))
		if reached := o.Check(limit.Work{Models: []string{command.Model()}}, known, time.Now()); reached != nil {
			say(stderr, "%s: %s", headlines[statusNotStarted], reached.Reason)
			return byLimit(statusNotStarted, reached), nil, nil
		}
	}

	config, _ := command.Config(ctx) // Codex itself reports a config that is wrong.
	lacksGRPC := command.LacksGRPC(ctx, config)
	recordIn, unrecorded := o.recording()
	received := make(chan os.Signal, 8)
	takeBackSignals := catchSignals(received)
	collector, err := startCollector(ctx, distribution, recordIn)
	if err != nil {
		return verdict{}, nil, err
	}
	takeBackSignals()

	routing, err := route(ctx, command, config, destination{collector.receiver, collector.pipeline.Headers, lacksGRPC})
	if err == nil && o.IsSet() && routing.blind != nil {
		err = fmt.Errorf("%s cannot see what this run spends: %w", o.Flag(), routing.blind)
	}
	if err != nil {
		return verdict{}, nil, errors.Join(err, collector.discard(ctx))
	}
	for _, notice := range routing.notices {
		say(stderr, "%s", notice)
	}

	budget := &budget{
		Limits:  o.Limits,
		command: command,
		run:     collector.run,
		threads: newOwnThreads(collector.run, unrecorded),
		plan:    plan,
		prices:  prices,
	}
	ended, err := runCodex(ctx, routing, budget, received)
	if err != nil {
		return verdict{}, nil, errors.Join(err, collector.discard(ctx))
	}
	v, tree := ending{
		result:    ended,
		options:   o,
		collector: collector,
		command:   command,
		budget:    budget,
		routing:   routing,
		received:  received,
		stderr:    stderr,
	}.conclude(ctx)
	return v, tree, nil
}

// recording returns the folder whose history gets the run, or else the list that keeps the run out of that history.
func (o options) recording() (local.Home, history.UnrecordedList) {
	home, err := local.DefaultHome()
	switch {
	case err != nil: // A user with no home has no history.
		return "", ""
	case o.noHistory:
		return "", home.Unrecorded()
	}
	return home, ""
}

// check finds now what would otherwise fail after a long run.
func (o options) check(argv []string) error {
	if len(argv) == 0 {
		return errors.New("name the command to run, as in: otelcol-codex wrap -- codex")
	}
	if o.MaxPlan > 0 && codexhome.TranscriptsAreOff() {
		return errors.New("--max-plan needs Codex's transcripts, and " + codexhome.TranscriptsVariable + " is off")
	}
	if o.html == "" {
		return nil
	}
	return page.Check(o.html)
}

func (o options) checkCommand(command launch.Command) error {
	if !o.IsSet() || command.Observable() {
		return nil
	}
	return fmt.Errorf("%s cannot see what this command spends. "+
		"Wrap Codex's TUI, exec, review or app-server, and give --no-daemon to a script that starts the TUI", o.Flag())
}

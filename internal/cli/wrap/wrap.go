// Package wrap is the command that runs Codex with its telemetry going to a
// private collector, and then shows the agent tree.
//
// While Codex runs, wrap touches neither the terminal nor the standard streams.
// Once Codex has started, nothing that goes wrong changes the exit code.
package wrap

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// Exit codes for when Codex did not start, as env(1) has them.
const (
	exitOwnError    = 125
	exitCannotStart = 126
	exitNotFound    = 127
)

const probeLimit = 10 * time.Second

// options is wrap's own flags.
type options struct {
	html      string
	noHistory bool
	prices    local.Prices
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
			return run(command.Context(), distribution, argv, o, command.ErrOrStderr())
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return &exit.Error{Code: exitOwnError, Err: err} })
	command.Flags().SetInterspersed(false)
	command.Flags().StringVar(&o.html, "html", "", "also write the tree and its timeline to `FILE`")
	command.Flags().BoolVar(&o.noHistory, "no-history", false, "keep this run out of the history")
	o.prices.Register(command)
	return command
}

func run(ctx context.Context, distribution local.Distribution, argv []string, o options, stderr io.Writer) error {
	prices, err := o.prices.Table()
	if err = errors.Join(checkArguments(argv, o.html), err); err != nil {
		return &exit.Error{Code: exitOwnError, Err: err}
	}
	var recordIn local.Home
	if !o.noHistory {
		recordIn, _ = local.DefaultHome() // A user with no home has no history.
	}
	received := make(chan os.Signal, 8)
	takeBackSignals := catchSignals(received)
	collector, err := startCollector(ctx, distribution, recordIn)
	if err != nil {
		return &exit.Error{Code: exitOwnError, Err: err}
	}
	takeBackSignals()

	command := launch.Parse(argv)
	state, err := runCodex(ctx, command, collector.receiver, received)
	if err != nil {
		return errors.Join(err, collector.discard(ctx))
	}
	ending{collector: collector, command: command, state: state, html: o.html, prices: prices, received: received, stderr: stderr}.conclude(ctx)
	if code := endLike(state); code != 0 {
		return &exit.Error{Code: code}
	}
	return nil
}

// checkArguments finds now what would otherwise fail after a long run.
func checkArguments(argv []string, html string) error {
	if len(argv) == 0 {
		return errors.New("name the command to run, as in: otelcol-codex wrap -- codex")
	}
	if html == "" {
		return nil
	}
	return page.Check(html)
}

// runCodex returns an error only if Codex did not start.
func runCodex(ctx context.Context, command launch.Command, receiver launch.Receiver, received <-chan os.Signal) (*os.ProcessState, error) {
	env, err := environment(receiver)
	if err != nil {
		return nil, &exit.Error{Code: exitOwnError, Err: err}
	}
	argv := command.Argv(receiver, func(probe []string) bool {
		ctx, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		command := exec.CommandContext(ctx, probe[0], probe[1:]...)
		command.Env = env
		return command.Run() == nil
	})
	child := exec.CommandContext(ctx, argv[0], argv[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	forwarder := newForwarder()
	defer forwarder.close()
	if err := child.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return nil, &exit.Error{Code: exitNotFound, Err: err}
	} else if err != nil {
		return nil, &exit.Error{Code: exitCannotStart, Err: err}
	}
	ended := make(chan struct{})
	go func() {
		_ = child.Wait() // The state says how it ended.
		close(ended)
	}()
	for {
		select {
		case signal := <-received:
			forwarder.forward(signal, child.Process)
		case <-ended:
			return child.ProcessState, nil
		}
	}
}

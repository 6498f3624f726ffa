// Package setup has the commands that make the built-in collector a part of a
// user's machine: `setup`, which starts it at login and points Codex at it, and
// `status`, which says whether that works.
package setup

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const (
	startLimit = 20 * time.Second
	startPoll  = 100 * time.Millisecond
)

type options struct {
	undo, dryRun, yes, noService bool
	// port is 0 unless the user chose one.
	port uint16
}

// Command returns the `setup` command.
func Command() *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "setup",
		Short: "Start the collector at login, and point Codex at it",
		Long: `Install the collector as a service of yours (systemd or launchd), and add its
address to Codex's config.toml.

It shows the changes first, and on a terminal it asks. It keeps a copy of
config.toml, only adds lines to it, and can be run again.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("port") && o.port < minPort {
				return fmt.Errorf("--port must be from %d to %d", minPort, math.MaxUint16)
			}
			home, err := local.DefaultHome()
			if err != nil {
				return err
			}
			return o.run(command.Context(), home, command.OutOrStdout())
		},
	}
	flags := command.Flags()
	flags.BoolVar(&o.undo, "undo", false, "remove the service and the added lines; the history stays")
	flags.BoolVar(&o.dryRun, "dry-run", false, "only show the changes")
	flags.BoolVarP(&o.yes, "yes", "y", false, "do not ask")
	flags.BoolVar(&o.noService, "no-service", false, "only change config.toml, for a collector that you start yourself")
	flags.Uint16Var(&o.port, "port", 0, "take OTLP/HTTP on `PORT`, and gRPC on the one below (default: the port in use, or 4318)")
	command.MarkFlagsMutuallyExclusive("undo", "port")
	return command
}

// change is one thing that setup does.
type change struct {
	summary string
	details []string
	apply   func() error
}

func (o options) run(ctx context.Context, home local.Home, out io.Writer) error {
	plan := o.planSetup
	if o.undo {
		plan = o.planUndo
	}
	changes, note, err := plan(ctx, home)
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed", err)
	}
	if len(changes) == 0 {
		fmt.Fprintln(out, strings.TrimSpace("There is nothing to change. "+note))
		return nil
	}
	for _, c := range changes {
		fmt.Fprintln(out, terminal.Printable(c.summary))
		for _, line := range c.details {
			fmt.Fprintln(out, "  "+terminal.Printable(line))
		}
		fmt.Fprintln(out)
	}
	if o.dryRun || !o.confirmed(out) {
		fmt.Fprintln(out, "Nothing was changed.")
		return nil
	}
	for _, c := range changes {
		if err := c.apply(); err != nil {
			return err
		}
	}
	if !o.undo && !o.noService && !awaitCollector(ctx, home) {
		return fmt.Errorf("the service is installed, but the collector has not started. Its log: %s", logHint(home))
	}
	fmt.Fprintf(out, "Done. If the Codex TUI has run before, restart its background server:\n\n  %s\n", launch.RestartServerCommand)
	if note != "" {
		fmt.Fprintln(out, "\n"+note)
	}
	if !o.undo {
		fmt.Fprintln(out, "\nThen use Codex as usual, and check with `otelcol-codex status`.")
	}
	return nil
}

// planSetup puts the service first, so that Codex's config stays as it is if that fails.
// A plan's note is what is left for the user to do.
func (o options) planSetup(ctx context.Context, home local.Home) (changes []change, note string, err error) {
	config, err := readCodexConfig()
	if err != nil {
		return nil, "", err
	}
	port, err := choosePort(ctx, home, o.port, config)
	if err != nil {
		return nil, "", err
	}
	edit, err := config.pointAt(port)
	if err != nil {
		return nil, "", err
	}
	if o.noService {
		if _, running := home.Running(); !running {
			note = "No collector is running. Start it with:\n\n  " + strings.Join(append([]string{serviceName}, port.flags()...), " ")
		}
		return edit, note, nil
	}
	service, err := newUserService(home, port)
	if err != nil {
		return nil, "", err
	}
	return append([]change{service.installation()}, edit...), "", nil
}

// planUndo puts Codex's config first, so that Codex is never left sending to a free port.
func (o options) planUndo(_ context.Context, home local.Home) (changes []change, note string, err error) {
	config, err := readCodexConfig()
	if err != nil {
		return nil, "", err
	}
	changes = config.restoration()
	service, err := newUserService(home, defaultPort)
	switch {
	case o.noService || errors.Is(err, errNoServiceManager):
	case err != nil:
		return nil, "", err
	case service.installed():
		changes = append(changes, service.removal())
		note = config.leftPointingAt(home)
	}
	return changes, note, nil
}

func (o options) confirmed(out io.Writer) bool {
	if o.yes || !term.IsTerminal(int(os.Stdin.Fd())) {
		return true
	}
	fmt.Fprint(out, "Go ahead? [Y/n] ")
	answer, err := bufio.NewReader(os.Stdin).ReadString('\n')
	return err == nil && slices.Contains([]string{"", "y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func awaitCollector(ctx context.Context, home local.Home) bool {
	for start := time.Now(); time.Since(start) < startLimit && ctx.Err() == nil; time.Sleep(startPoll) {
		if url, _ := home.Running(); url != "" {
			return true
		}
	}
	return false
}

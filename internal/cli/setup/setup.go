// Package setup has the commands that make the built-in collector a part of a
// user's machine: `setup`, which starts it at login and points Codex at it, and
// `status`, which says whether that works.
package setup

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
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
address and a secret to Codex's config.toml.

It shows the changes first, and on a terminal it asks. It keeps a copy of
config.toml, changes only the exporters in it, and can be run again.`,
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

func (o options) plan(ctx context.Context, home local.Home) (plan, error) {
	if o.undo {
		return o.planUndo(home)
	}
	// If an earlier setup is what keeps Codex from loading, this one mends that.
	layers, _ := codex().Config(ctx)
	return o.planSetup(ctx, home, layers)
}

// secretValue matches the secret in a line of the config.
var secretValue = regexp.MustCompile(`(` + local.SecretHeader + `["']?\s*=\s*["'])\w+`)

func (o options) run(ctx context.Context, home local.Home, out io.Writer) error {
	p, err := o.plan(ctx, home)
	if err != nil {
		return fmt.Errorf("%w\nNothing was changed", err)
	}
	if len(p.changes) == 0 {
		fmt.Fprintln(out, strings.Join(slices.Insert(p.notes, 0, "There is nothing to change."), "\n\n"))
		return nil
	}
	for _, c := range p.changes {
		fmt.Fprintln(out, terminal.Printable(c.summary))
		for _, line := range c.details {
			fmt.Fprintln(out, "  "+terminal.Printable(secretValue.ReplaceAllString(line, "${1}…")))
		}
		fmt.Fprintln(out)
	}
	if o.dryRun || !o.confirmed(out) {
		fmt.Fprintln(out, "Nothing was changed.")
		return nil
	}
	if err := p.apply(); err != nil {
		return err
	}
	if !o.undo && !o.noService && !awaitCollector(ctx, home) {
		return fmt.Errorf("the service is installed, but the collector has not started. Its log: %s", logHint(home))
	}
	fmt.Fprintf(out, "Done. If the Codex TUI has run before, restart its background server:\n\n  %s\n", launch.RestartServerCommand)
	if !o.undo {
		p.notes = append(p.notes, "Then use Codex as usual, and check with `otelcol-codex status`.")
	}
	for _, note := range p.notes {
		fmt.Fprintln(out, "\n"+note)
	}
	return nil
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
		if receiver, _ := home.Running(); receiver != (launch.Receiver{}) {
			return true
		}
	}
	return false
}

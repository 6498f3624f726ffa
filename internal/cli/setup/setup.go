// Package setup has the commands that make this program a part of a user's machine. `setup` starts the built-in
// collector at login and points Codex at it, `setup guard` keeps a guard running, and `status` says whether those work.
package setup

import (
	"context"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

type options struct {
	consent
	undo, noService bool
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
address and a secret to Codex's config.toml. Each user gets an address of their own.

It shows the changes first, and on a terminal it asks. It keeps a copy of
config.toml, changes only the exporters in it, and can be run again.
If it fails, it changes nothing.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("port") && o.port < minPort {
				return fmt.Errorf("--port must be from %d to %d", minPort, math.MaxUint16)
			}
			return o.carryOut(command.Context(), command.OutOrStdout(), o.plan)
		},
	}
	flags := command.Flags()
	o.register(flags)
	flags.BoolVar(&o.undo, "undo", false, "remove the services, the guard's too, and the added lines; the history stays")
	flags.BoolVar(&o.noService, "no-service", false, "leave the services alone, for a collector that you start yourself")
	flags.Uint16Var(&o.port, "port", 0, "take OTLP/HTTP on `PORT`, and gRPC on the one below (default: two that are yours alone)")
	command.MarkFlagsMutuallyExclusive("undo", "port")
	command.AddCommand(guardCommand())
	return command
}

func (o options) plan(ctx context.Context, home local.Home) (plan, error) {
	if o.undo {
		return o.planUndo(ctx, home)
	}
	// If an earlier setup is what keeps Codex from loading, this one mends that.
	layers, _ := codex().Config(ctx)
	return o.planCollector(ctx, home, layers)
}

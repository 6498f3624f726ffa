// Package ui holds the command that serves the page from history, live.
package ui

import (
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

// Command returns the command `ui`.
func Command() *cobra.Command {
	var port uint16
	var prices local.Prices
	var homes local.CodexHomes
	command := &cobra.Command{
		Use:   "ui",
		Short: "Browse all sessions and their cost, live",
		Long: `Serve a page with all sessions and their cost, which follows the agents as they work.

It listens on 127.0.0.1 alone, and cannot change anything. The address that it
prints has a secret in it, which is new at each start.`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			follower, err := prices.Follow(command.ErrOrStderr())
			if err != nil {
				return err
			}
			ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
			defer stop()
			store, err := local.FollowHistory(ctx, homes, command.ErrOrStderr())
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, store.Close()) }()
			stopKeeping := store.KeepUp(ctx)
			defer stopKeeping()
			return serve(ctx, port, routes(newReader(store, follower)), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default a free one)")
	prices.Register(command)
	homes.Register(command)
	return command
}

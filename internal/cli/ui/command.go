// Package ui holds the command that serves the page from history, live.
package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

const readHeaderTimeout = 10 * time.Second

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
			return serve(ctx, port, newReader(store, follower), command.OutOrStdout(), command.ErrOrStderr())
		},
	}
	command.Flags().Uint16Var(&port, "port", 0, "listen on this `port` (default a free one)")
	prices.Register(command)
	homes.Register(command)
	return command
}

// serve prints the page's address, and answers until the context ends.
func serve(ctx context.Context, port uint16, history *reader, stdout, stderr io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none for a free one", err)
	}
	secret := rand.Text()
	server := &http.Server{Handler: guard(secret, routes(history)), ReadHeaderTimeout: readHeaderTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	fmt.Fprintln(stderr, "Open this address, and keep it to yourself. Ctrl-C stops the server.")
	fmt.Fprintf(stdout, "http://%s/%s/\n", listener.Addr(), secret)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

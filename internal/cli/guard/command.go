package guard

import (
	"cmp"
	"errors"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

const help = `Watch every session of one Codex App Server, by default the TUI's background server.

Once the work that one prompt started has cost --max-cost, subagents and a goal's
continuations included, guard interrupts that work. Other sessions, the server and
the TUI go on, and the next prompt has a new allowance. With --max-plan, it
interrupts all work for as long as the plan is that far used.

It reads Codex's transcripts, and needs no telemetry. It cannot reach the private
servers of the desktop app and the IDE extension. For ` + "`codex exec`" + `, use wrap.`

type flags struct {
	limits    limit.Limits
	server    string
	tokenFile string
	codexHome string
	prices    local.Prices
}

// Command returns `guard`.
func Command() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "guard",
		Short: "Stop a session that runs away, and no other",
		Long:  help,
		Example: "  otelcol-codex guard --max-cost 20\n" +
			"  otelcol-codex guard --max-cost 5 --app-server ws://127.0.0.1:4500 --token-file token",
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(command *cobra.Command, _ []string) error { return exit.Trouble(f.run(command)) },
	}
	f.limits.Register(command.Flags(), "stop a prompt's work")
	command.Flags().StringVar(&f.server, "app-server", "",
		"watch the server at `URL`: ws://, wss:// or unix:// (default the TUI's background server)")
	command.Flags().StringVar(&f.tokenFile, "token-file", "", "take the server's bearer token from `FILE`")
	command.Flags().StringVar(&f.codexHome, "codex-home", "",
		"find the server's transcripts in `DIR` (default the home that the server names)")
	f.prices.Register(command)
	return command
}

func (f flags) run(command *cobra.Command) error {
	home, err := local.DefaultHome()
	if err != nil {
		return err
	}
	// launchd starts a guard that fails again and again, and logs each error.
	local.TrimLog(home.GuardLog())
	target, err := f.target()
	if err != nil {
		return err
	}
	prices, err := f.prices.Follow(command.ErrOrStderr())
	if err != nil {
		return err
	}
	logger := log.New(command.ErrOrStderr(), "", log.LstdFlags)
	g := &guard{
		limits: f.limits,
		target: target,
		prices: prices,
		stops:  home.Stops(),
		log: func(line string) {
			local.TrimLog(home.GuardLog())
			logger.Println(terminal.Printable(line))
		},
	}
	// To guard matters more than to say so, so a folder that cannot be written stops nothing.
	g.board, err = openBoard(home)
	if err != nil {
		g.board = nil
		g.warnOfBoard(err)
	} else {
		defer g.board.close()
	}
	ctx, stop := signal.NotifyContext(command.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	g.run(ctx)
	return nil
}

// target finds every mistake in the flags that can be found with no server.
func (f flags) target() (target, error) {
	if !f.limits.IsSet() {
		return target{}, errors.New("give a limit, as in: otelcol-codex guard --max-cost 20")
	}
	if codexhome.TranscriptsAreOff() {
		return target{}, fmt.Errorf("guard counts from Codex's transcripts, and %s is off", codexhome.TranscriptsVariable)
	}
	if f.codexHome != "" {
		if err := codexhome.Check(f.codexHome); err != nil {
			return target{}, fmt.Errorf("--codex-home %s: %w", terminal.Printable(f.codexHome), err)
		}
	}
	home := cmp.Or(f.codexHome, codexhome.Dir())
	address, err := appserver.ParseAddress(f.server, home)
	if err != nil {
		return target{}, fmt.Errorf("--app-server: %w", err)
	}
	if f.tokenFile != "" && !address.IsPrivate() {
		return target{}, fmt.Errorf("the token would cross the network in the clear to %s: "+
			"use wss://, or an address on this machine", address)
	}
	t := target{
		address:      address,
		isBackground: address == appserver.Background(home),
		tokenFile:    f.tokenFile,
		codexHome:    f.codexHome,
	}
	_, err = t.token()
	return t, err
}

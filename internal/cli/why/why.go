// Package why is the command that splits a cost into its parts.
package why

import (
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	limitFlag = "limit"
	turnFlag  = "turn"
)

// How many of the dearest things of each kind there are with no --limit. The text then fits one screen.
const (
	textLimit = 3
	jsonLimit = 10
)

type flags struct {
	calls  local.Calls
	turn   int
	limit  int
	json   bool
	prices local.Prices
	homes  local.CodexHomes
}

// Command returns the `why` command.
func Command() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "why [FILE...]",
		Short: "Say why a session, a project or a period cost what it did",
		Long: `Say why a session, a project or a period cost what it did.

It splits the cost in ` + "`usage`" + ` into parts, and lists the dearest turns and tool outputs.
With no filter, it explains the latest session. Prompts and commands are read from
Codex's transcripts, and none is stored.

With a FILE, it explains what is in the files, as ` + "`tree`" + ` reads them.`,
		Example: `  otelcol-codex why
  otelcol-codex why --since last-week --until week
  otelcol-codex why --session d745f5f0 --turn 12`,
		SilenceUsage: true,
		RunE:         func(command *cobra.Command, paths []string) error { return exit.Trouble(f.run(command, paths)) },
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	f.calls.Register(command)
	set := command.Flags()
	set.IntVar(&f.turn, turnFlag, 0, "explain only turn `N` of the session, with the subagents that it started")
	set.IntVar(&f.limit, limitFlag, 0, "list the `N` dearest of each kind, or with 0 all (default 3, and 10 in JSON)")
	set.BoolVar(&f.json, "json", false, "print JSON, which has no prompt and no command")
	f.prices.Register(command)
	f.homes.Register(command)
	return command
}

// complete checks the flags, and fills in the defaults that depend on others.
func (f *flags) complete(command *cobra.Command, paths []string) error {
	switch {
	case f.limit < 0:
		return errors.New("--limit needs a number from 0 up")
	case command.Flags().Changed(turnFlag) && f.turn < 1:
		return errors.New("--turn needs a number from 1 up")
	case f.turn > 0 && (f.calls.Period.IsSet() || f.calls.Project.Key != ""):
		return errors.New("--turn goes with --session, and not with --since, --until or --project")
	case len(paths) > 0 && f.homes.IsSet():
		return local.ErrHomesWithFiles
	}
	if command.Flags().Changed(limitFlag) {
		return nil
	}
	f.limit = textLimit
	if f.json {
		f.limit = jsonLimit
	}
	return nil
}

func (f *flags) run(command *cobra.Command, paths []string) error {
	if err := f.complete(command, paths); err != nil {
		return err
	}
	prices, err := f.prices.Table()
	if err != nil {
		return err
	}
	if len(paths) > 0 {
		return f.explainFiles(command, paths, prices)
	}
	return f.explainHistory(command, prices)
}

func (f *flags) explainFiles(command *cobra.Command, paths []string, prices price.Table) error {
	var transcripts input.Transcripts
	tree, err := input.Load(paths, input.Options{Stdin: command.InOrStdin(), Stderr: command.ErrOrStderr(), Transcripts: &transcripts})
	if err != nil {
		return err
	}
	tree.Derive(prices, time.Now())
	if err := local.ResolvePeriodIn(&f.calls.Period, tree); err != nil {
		return err
	}
	why, err := f.explainTree(tree, prices)
	if err != nil {
		return err
	}
	if f.json {
		return view.WhyJSON(command.OutOrStdout(), why)
	}
	names := newNamer(why, transcripts.Of)
	names.read(command.Context(), tree)
	return view.WhyText(command.OutOrStdout(), why, view.Options{})
}

func (f *flags) explainHistory(command *cobra.Command, prices price.Table) error {
	ctx := command.Context()
	store, err := local.OpenHistory(ctx, f.homes, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	why, err := f.askHistory(ctx, store, prices)
	if err != nil {
		return err
	}
	if f.json {
		return view.WhyJSON(command.OutOrStdout(), why)
	}
	names := newNamer(why, activity.ListedIn(store.Homes))
	err = store.EachTree(ctx, names.sessions(), history.TreeOptions{Prices: prices}, func(tree *agenttree.Tree) error {
		names.read(ctx, tree)
		return nil
	})
	if err != nil {
		return err
	}
	return view.WhyText(command.OutOrStdout(), why, view.Options{Title: activity.NewTitles(store.Homes).Now()})
}

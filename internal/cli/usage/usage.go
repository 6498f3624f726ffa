// Package usage is the command that adds up tokens and cost from the history.
package usage

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const byFlag = "by"

type flags struct {
	by        []string
	calls     local.Calls
	prices    local.Prices
	homes     local.CodexHomes
	json, csv bool
}

// Command returns the `usage` command.
func Command() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "usage",
		Short: "Add up tokens and cost from the history",
		Long: `Add up tokens and cost from the history.

Each model call counts at the local time at which it ended. Weeks begin on Monday.
With --since plan, it shows which sessions are using up the plan's current short window.`,
		Example: `  otelcol-codex usage --since today --by project
  otelcol-codex usage --since yesterday --until today --by session
  otelcol-codex usage --since plan
  otelcol-codex usage --session d745f5f0 --by agent
  otelcol-codex usage --by month,model --csv`,
		Args:         refuseArguments,
		SilenceUsage: true,
		RunE:         func(command *cobra.Command, _ []string) error { return exit.Trouble(f.run(command)) },
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	set := command.Flags()
	set.StringSliceVar(&f.by, byFlag, []string{string(history.ByDay)}, "a row for each value of these `names`: "+dimensionNames())
	f.calls.Register(command)
	set.BoolVar(&f.json, "json", false, "print JSON")
	set.BoolVar(&f.csv, "csv", false, "print CSV")
	f.prices.Register(command)
	f.homes.Register(command)
	return command
}

func refuseArguments(_ *cobra.Command, args []string) error {
	if len(args) > 0 {
		return exit.Trouble(fmt.Errorf("%q is not a flag. To choose calls, use --session, --project or --since", args[0]))
	}
	return nil
}

func dimensionNames() string {
	var names []string
	for _, dimension := range history.Dimensions() {
		names = append(names, string(dimension))
	}
	return strings.Join(names, ", ")
}

// dimensions returns those of --by. The plan's window is too short for days, and is by session.
func (f *flags) dimensions(command *cobra.Command) (by []history.Dimension, err error) {
	if f.calls.Since.IsPlan && !command.Flags().Changed(byFlag) {
		return []history.Dimension{history.BySession}, nil
	}
	for _, name := range f.by {
		dimension := history.Dimension(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(history.Dimensions(), dimension) {
			return nil, fmt.Errorf("cannot add up by %q: use %s", name, dimensionNames())
		}
		if !slices.Contains(by, dimension) {
			by = append(by, dimension)
		}
	}
	if len(by) == 0 {
		return nil, errors.New("--by needs some of " + dimensionNames())
	}
	return by, nil
}

func (f *flags) run(command *cobra.Command) error {
	if f.json && f.csv {
		return errors.New("choose one of --json and --csv")
	}
	by, err := f.dimensions(command)
	if err != nil {
		return err
	}
	if err := f.calls.Check(); err != nil {
		return err
	}
	prices, err := f.prices.Table()
	if err != nil {
		return err
	}
	store, err := local.OpenHistory(command.Context(), f.homes, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	query, err := f.calls.Query(command.Context(), store.Store)
	if err != nil {
		return err
	}
	query.By = by
	usage, err := store.Usage(command.Context(), query, prices)
	if err != nil {
		return err
	}
	dearestFirst(usage)
	switch {
	case f.json:
		return view.UsageJSON(command.OutOrStdout(), usage)
	case f.csv:
		return view.UsageCSV(command.OutOrStdout(), usage)
	}
	options := view.UsageOptions{Title: activity.NewTitles(store.Homes).Now(), Project: string(query.Project), Pace: f.calls.Since.IsPlan}
	return view.UsageText(command.OutOrStdout(), usage, options)
}

// dearestFirst orders by cost the rows that differ only in their last value, unless that is a time.
func dearestFirst(usage history.Usage) {
	last := len(usage.By) - 1
	if usage.By[last].IsTime() {
		return
	}
	slices.SortStableFunc(usage.Rows, func(a, b history.UsageRow) int {
		return cmp.Or(slices.Compare(a.Key[:last], b.Key[:last]), cmp.Compare(b.Cost.USD, a.Cost.USD))
	})
}

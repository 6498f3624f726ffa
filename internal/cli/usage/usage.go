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
	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

type flags struct {
	by           []string
	since, until moment.Moment
	project      local.Project
	prices       local.Prices
	homes        local.CodexHomes
	json, csv    bool
}

// Command returns the `usage` command.
func Command() *cobra.Command {
	var f flags
	command := &cobra.Command{
		Use:   "usage",
		Short: "Add up tokens and cost from the history",
		Long: `Add up tokens and cost from the history.

Each model call counts at the local time at which it ended. Weeks begin on Monday.`,
		Example: `  otelcol-codex usage --since today --by project
  otelcol-codex usage --since yesterday --until today --by session
  otelcol-codex usage --by month,model --csv`,
		Args:         cobra.NoArgs,
		SilenceUsage: true,
		RunE:         func(command *cobra.Command, _ []string) error { return exit.Trouble(f.run(command)) },
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	set := command.Flags()
	set.StringSliceVar(&f.by, "by", []string{string(history.ByDay)}, "a row for each value of these `names`: "+dimensionNames())
	set.Var(&f.since, "since", "count the calls from a `time` on: "+moment.Examples)
	set.Var(&f.until, "until", "count the calls before a `time`")
	set.Var(&f.project, "project", "count only the project with this `name`, or in this folder")
	set.BoolVar(&f.json, "json", false, "print JSON")
	set.BoolVar(&f.csv, "csv", false, "print CSV")
	f.prices.Register(command)
	f.homes.Register(command)
	return command
}

func dimensionNames() string {
	var names []string
	for _, dimension := range history.Dimensions() {
		names = append(names, string(dimension))
	}
	return strings.Join(names, ", ")
}

func (f *flags) query() (history.UsageQuery, error) {
	query := history.UsageQuery{Since: f.since.Time, Until: f.until.Time, Project: f.project.Key}
	if f.json && f.csv {
		return query, errors.New("choose one of --json and --csv")
	}
	if !query.Until.IsZero() && !query.Until.After(query.Since) {
		return query, fmt.Errorf("--until %s is not after --since %s: each stands for the start of its day", &f.until, &f.since)
	}
	for _, name := range f.by {
		dimension := history.Dimension(strings.ToLower(strings.TrimSpace(name)))
		if !slices.Contains(history.Dimensions(), dimension) {
			return query, fmt.Errorf("cannot add up by %q: use %s", name, dimensionNames())
		}
		if !slices.Contains(query.By, dimension) {
			query.By = append(query.By, dimension)
		}
	}
	if len(query.By) == 0 {
		return query, errors.New("--by needs some of " + dimensionNames())
	}
	return query, nil
}

func (f *flags) run(command *cobra.Command) error {
	query, err := f.query()
	if err != nil {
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
	return view.UsageText(command.OutOrStdout(), usage, activity.NewTitles(store.Homes).Now())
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

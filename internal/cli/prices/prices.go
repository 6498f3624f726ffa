// Package prices is the command that lists the prices in use, and downloads more.
package prices

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Command returns the `prices` command.
func Command() *cobra.Command {
	var prices local.Prices
	var update bool
	var from string
	command := &cobra.Command{
		Use:   "prices [MODEL...]",
		Short: "List the prices in use, or download more",
		Long: `List today's prices, with the day from which each holds and its source.
For a MODEL that you name, the earlier and the announced ones are listed too.

--update downloads LiteLLM's public list into the private folder. It fills in only
the models and tiers that the built-in prices lack. Your own prices win over both.
The days before keep the rates that earlier downloads gave them.`,
		Example: `  otelcol-codex prices gpt-6.3-astra
  otelcol-codex prices --update`,
		SilenceUsage: true,
		RunE: func(command *cobra.Command, models []string) error {
			switch {
			case update && len(models) > 0:
				return errors.New("--update takes no MODEL")
			case update:
				return download(command.Context(), from, command.OutOrStdout())
			case command.Flags().Changed("from"):
				return errors.New("--from goes with --update")
			}
			table, err := prices.Table()
			if err != nil {
				return err
			}
			return list(command, table, models)
		},
	}
	command.Flags().BoolVar(&update, "update", false, "download a public list for the models that have no price")
	command.Flags().StringVar(&from, "from", price.LiteLLMURL, "download from this `URL`, which has a list in LiteLLM's format")
	prices.Register(command)
	return command
}

func list(command *cobra.Command, table price.Table, models []string) error {
	var quotes []price.Quote
	if len(models) == 0 {
		now := time.Now()
		for _, model := range table.Models() {
			quotes = append(quotes, table.Current(model, now)...)
		}
	}
	var lacking []error
	for _, model := range models {
		history := table.History(model)
		if len(history) == 0 {
			lacking = append(lacking, noPrice(table, model))
		}
		quotes = append(quotes, history...)
	}
	if len(quotes) > 0 {
		if err := view.Prices(command.OutOrStdout(), quotes); err != nil {
			return err
		}
	}
	return errors.Join(lacking...)
}

func noPrice(table price.Table, model string) error {
	advice := view.HowToPrice
	if offers := table.Offers(model); len(offers) > 0 {
		advice = fmt.Sprintf("It depends on who runs it. Name yours in the private folder's prices.yaml, "+
			"as `%s: {same_as: OTHER}`, from: %s", model, strings.Join(offers, ", "))
	}
	return errors.New(terminal.Printable("no price for " + model + ". " + advice))
}

// Package prices is the command that lists the prices in use, and downloads more.
package prices

import (
	"errors"
	"fmt"
	"slices"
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
		Long: `List the prices in use, with their source and date.

--update downloads LiteLLM's public list into the private folder. It fills in only
the models and tiers that the built-in prices lack. Your own prices win over both.`,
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
	if len(models) == 0 {
		models = table.Models()
	}
	now := time.Now()
	if quotes := table.Quotes(now, models...); len(quotes) > 0 {
		if err := view.Prices(command.OutOrStdout(), quotes); err != nil {
			return err
		}
	}
	if lacking := slices.DeleteFunc(models, func(model string) bool { return len(table.Quotes(now, model)) > 0 }); len(lacking) > 0 {
		return fmt.Errorf("no price for %s. %s", terminal.Printable(strings.Join(lacking, ", ")), view.HowToPrice)
	}
	return nil
}

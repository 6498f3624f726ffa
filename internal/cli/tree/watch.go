package tree

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/watch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

func (f *treeFlags) runWatch(command *cobra.Command, paths []string) error {
	if len(paths) > 0 {
		return errors.New("--watch follows the history, and not a FILE")
	}
	for _, name := range []string{"json", "markdown", "html", "since", "until", "grep", "failed", "sort", "side-threads", limitFlag} {
		if command.Flags().Changed(name) {
			return fmt.Errorf("--watch does not go with --%s; it takes --session, --project and --codex-home", name)
		}
	}
	if _, err := agenttree.NewBuilder(f.evidence); err != nil {
		return err
	}
	prices, err := f.prices.Follow(command.ErrOrStderr())
	if err != nil {
		return err
	}
	store, err := local.FollowHistory(command.Context(), f.homes, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	// A follower has the plan and the names of projects from the index, which this brings up to date.
	if _, err := store.Revision(command.Context()); err != nil {
		return err
	}
	follower := store.Follow(history.FollowOptions{Evidence: f.evidence, Prices: prices.Edition, Transcripts: store.Transcripts})
	return watch.Run(command.Context(), follower, activity.NewTitles(store.Homes), f.apply, command.InOrStdin(), command.OutOrStdout())
}

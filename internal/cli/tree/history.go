package tree

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const limitFlag = "limit"

// How many sessions there are in text and in a page, with no filter and no --limit.
const (
	textSessions = 5
	pageSessions = 200
)

// showHistory builds only the sessions that it shows.
func (f *treeFlags) showHistory(command *cobra.Command, store *history.Store, total int, prices price.Table) error {
	ctx, stderr := command.Context(), command.ErrOrStderr()
	filter := history.Filter{ID: f.session, Project: string(f.project), Since: f.since.Time, Failed: f.failed}
	printed, paged := int(f.limit), int(f.limit)
	if filter == (history.Filter{}) && !f.json && !command.Flags().Changed(limitFlag) {
		printed, paged = textSessions, pageSessions
	}
	// Side threads are folded away, and must not use the limit up.
	filter.NoSide = printed > 0 && total > printed && !f.sideThreads && f.session == ""

	var cutShort bool
	load := func(limit int) (*agenttree.Tree, error) {
		keys, err := f.choose(ctx, store, filter, limit, prices)
		if err != nil {
			return nil, err
		}
		if cutShort = limit > 0 && len(keys) > limit; cutShort {
			keys = keys[:limit]
		}
		tree, err := store.Tree(ctx, keys, history.TreeOptions{Evidence: f.evidence, Prices: prices})
		if err != nil {
			return nil, err
		}
		return tree, f.apply(tree)
	}
	var forPage *agenttree.Tree
	if f.html != "" && paged != printed {
		var err error
		if forPage, err = load(paged); err != nil {
			return err
		}
		if cutShort {
			fmt.Fprintf(stderr, "The page has %d sessions. `otelcol-codex ui` has them all.\n", paged)
		}
	}
	tree, err := load(printed)
	if err != nil {
		return err
	}
	if len(tree.Sessions) == 0 {
		fmt.Fprintf(stderr, "No session matches the filters, of %d in the history.\n", total)
	}
	if err := f.write(command, cmp.Or(forPage, tree), tree, view.Options{CodexFiles: true}); err != nil {
		return err
	}
	if cutShort {
		fmt.Fprintf(stderr, "\nThese are %d of the %d sessions in the history. For more: --limit N, --since week, --project NAME.\n", printed, total)
	}
	return nil
}

// choose returns sessions in the order of --sort, and one more than the limit if there is one.
func (f *treeFlags) choose(ctx context.Context, store *history.Store, filter history.Filter, limit int, prices price.Table) ([]string, error) {
	if limit == 0 {
		return store.Keys(ctx, filter)
	}
	if f.order == byTime {
		filter.Limit = limit + 1
		return store.Keys(ctx, filter)
	}
	sessions, err := store.Sessions(ctx, filter, prices)
	slices.SortStableFunc(sessions, func(a, b history.Session) int {
		return cmp.Compare(f.order.weight(b.Tokens, b.Cost), f.order.weight(a.Tokens, a.Cost))
	})
	var keys []string
	for _, session := range sessions {
		keys = append(keys, session.Key)
	}
	return keys, err
}

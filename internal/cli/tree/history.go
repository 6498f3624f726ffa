package tree

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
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
	ctx := command.Context()
	stderr := command.ErrOrStderr()
	h := historyReader{f, store, history.TreeOptions{Evidence: f.evidence, Prices: prices}}
	if err := f.grep.searchHistory(ctx, store, f.filter(), f.homes.Dirs(), stderr); err != nil {
		return err
	}
	printed := int(f.limit)
	paged := int(f.limit)
	isUnfiltered := f.filter() == (history.Filter{}) && !f.grep.isSet()
	if isUnfiltered && !f.json && !command.Flags().Changed(limitFlag) {
		printed = textSessions
		paged = pageSessions
	}
	if f.html != "" {
		if err := h.writePage(ctx, stderr, paged); err != nil {
			return err
		}
	}
	keys, leftOut, err := h.choose(ctx, printed)
	if err != nil {
		return err
	}
	if len(keys) == 0 {
		fmt.Fprintf(stderr, "No session matches the filters, of %d in the history. To see the latest: otelcol-codex tree\n", total)
	}
	write := h.writeText
	if f.json {
		write = h.writeJSON
	}
	if err := write(ctx, command.OutOrStdout(), keys); err != nil {
		return err
	}
	if leftOut > 0 {
		fmt.Fprintf(stderr, "\nThese are %d of %d sessions. For more: --limit N, --since week, --project NAME.\n", printed, printed+leftOut)
	}
	return nil
}

// historyReader shows the sessions of a history that the flags ask for.
type historyReader struct {
	flags   *treeFlags
	store   *history.Store
	options history.TreeOptions
}

// choose returns sessions in the order of --sort, and counts those past the limit.
func (h historyReader) choose(ctx context.Context, limit int) (keys []string, leftOut int, err error) {
	filter := h.flags.filter()
	order := h.flags.order
	// The index cannot count what a search has found.
	if limit > 0 && !h.flags.grep.isSet() {
		// Side threads that are folded away must not use the limit up.
		unfolded := filter
		unfolded.NoSide = !h.flags.viewOptions().SideThreads
		matching, err := h.store.Count(ctx, unfolded)
		if err != nil {
			return nil, 0, err
		}
		if matching > limit {
			filter = unfolded
			leftOut = matching - limit
		}
	}
	if leftOut > 0 && order == byTime {
		filter.Limit = limit
	}
	sessions, err := h.store.Sessions(ctx, filter, h.options.Prices)
	if h.flags.grep.isSet() {
		sessions = slices.DeleteFunc(sessions, func(session agenttree.Summary) bool { return !h.flags.grep.keeps(session.Key) })
		if limit > 0 {
			leftOut = max(0, len(sessions)-limit)
		}
	}
	slices.SortStableFunc(sessions, func(a, b agenttree.Summary) int {
		return cmp.Or(cmp.Compare(order.weight(b.Tokens, b.Cost), order.weight(a.Tokens, a.Cost)), b.Start.Compare(a.Start))
	})
	for _, session := range sessions {
		if leftOut == 0 || len(keys) < limit {
			keys = append(keys, session.Key)
		}
	}
	return keys, leftOut, err
}

func (h historyReader) tree(ctx context.Context, keys []string) (*agenttree.Tree, error) {
	tree, err := h.store.Tree(ctx, keys, h.options)
	if err != nil {
		return nil, err
	}
	h.flags.apply(tree)
	return tree, nil
}

func (h historyReader) writePage(ctx context.Context, stderr io.Writer, limit int) error {
	keys, leftOut, err := h.choose(ctx, limit)
	if err != nil {
		return err
	}
	tree, err := h.tree(ctx, keys)
	if err != nil {
		return err
	}
	if leftOut > 0 {
		fmt.Fprintf(stderr, "The page has %d sessions. `otelcol-codex ui` has them all.\n", limit)
	}
	return page.WriteFile(h.flags.html, tree)
}

func (h historyReader) writeText(ctx context.Context, w io.Writer, keys []string) error {
	tree, err := h.tree(ctx, keys)
	if err != nil {
		return err
	}
	options := h.flags.viewOptions()
	options.Title = activity.NewTitles(h.flags.homes.Dirs()).Now()
	return h.flags.textWriter()(w, tree, options)
}

func (h historyReader) writeJSON(ctx context.Context, w io.Writer, keys []string) error {
	writer := view.NewJSONWriter(w, h.flags.viewOptions())
	if err := h.store.EachTree(ctx, keys, h.options, func(tree *agenttree.Tree) error {
		h.flags.apply(tree)
		return writer.Write(tree)
	}); err != nil {
		return err
	}
	writer.Unread = h.store.HasUnreadRecords()
	return writer.Close()
}

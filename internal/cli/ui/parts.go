package ui

import (
	"context"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// parts splits the cost of a list's calls, as `why` does. It takes longer than the list, and so is asked for apart.
// It is empty for one model, as `why` has no such filter.
func (r *reader) parts(ctx context.Context, question page.Question) (page.Parts, error) {
	if question.Model != nil {
		return page.Parts{}, nil
	}
	query, prices, err := r.listedCalls(ctx, question)
	if err != nil {
		return nil, err
	}
	const fewestExamples = 1
	why, err := r.store.Why(ctx, query, prices, fewestExamples)
	if err != nil {
		return nil, err
	}
	return page.NewParts(&why.Parts), nil
}

// listedCalls returns the query for a list's calls, and their prices. The catalog is free again while that runs.
func (r *reader) listedCalls(ctx context.Context, question page.Question) (history.UsageQuery, price.Table, error) {
	q, err := r.inquire(ctx, question)
	if err != nil {
		return history.UsageQuery{}, price.Table{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.updateCatalog(ctx); err != nil {
		return history.UsageQuery{}, price.Table{}, err
	}
	chosen, err := r.catalog.choose(ctx, q)
	return q.usageQuery(chosen.rows), r.catalog.prices, err
}

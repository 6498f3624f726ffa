package history

import (
	"context"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Outlines is Sessions for a caller that needs no tokens and no cost.
func (s *Store) Outlines(ctx context.Context, filter Filter) ([]agenttree.Summary, error) {
	return s.Sessions(ctx, filter, price.Table{})
}

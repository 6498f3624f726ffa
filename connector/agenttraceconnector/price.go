package agenttraceconnector

import (
	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const keyCostEstimated = "codex.cost_estimated"

// pricedSpan is an agent span with its cost, which is worked out once for both traces and metrics.
type pricedSpan struct {
	*agentspan.Span
	usd    float64
	priced bool
}

// isMetered reports whether the span is a model call whose usage is known.
func (s pricedSpan) isMetered() bool { return s.Operation == agentspan.Chat && s.Tokens.Known() }

func priceSpans(spans []agentspan.Span, prices price.Table) []pricedSpan {
	all := make([]pricedSpan, len(spans))
	for i := range spans {
		span := pricedSpan{Span: &spans[i]}
		if span.isMetered() {
			span.usd, span.priced = prices.Cost(span.Call())
		}
		all[i] = span
	}
	return all
}

package agentmetricsconnector

import (
	"cmp"
	"context"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

var (
	inputTokens      = instrument{"codex.tokens.input", "{token}", "Input tokens, with those read from the cache and written to it"}
	cachedTokens     = instrument{"codex.tokens.cached", "{token}", "Input tokens that were read from the cache"}
	cacheWriteTokens = instrument{"codex.tokens.cache_write", "{token}", "Input tokens that were written to the cache"}
	outputTokens     = instrument{"codex.tokens.output", "{token}", "Output tokens, reasoning included"}
	reasoningTokens  = instrument{"codex.tokens.reasoning", "{token}", "Output tokens that were spent on reasoning"}
	cost             = instrument{"codex.cost", "{USD}", "List price of the model calls that have one"}
	unpricedCalls    = instrument{"codex.unpriced_calls", "{call}", "Model calls that have no price"}
)

// usageConnector counts the model calls in Codex's logs.
type usageConnector struct {
	*aggregator[usage]
	prices *price.Follower
}

func (c *usageConnector) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	batch := map[labels]usage{}
	for _, group := range logs.ResourceLogs().All() {
		for _, scope := range group.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				call, ok := codex.ReadModelCall(record)
				if !ok || call.Warmup {
					continue
				}
				series := newLabels(group.Resource(), record.Attributes(), call.Model.Name)
				series.tier, series.effort = call.Model.Tier, call.Model.Effort
				batch[series] = batch[series].plus(c.usageOf(call, timeOf(record)))
			}
		}
	}
	return c.emit(ctx, batch)
}

func timeOf(record plog.LogRecord) time.Time {
	if at := cmp.Or(record.Timestamp(), record.ObservedTimestamp()); at != 0 {
		return at.AsTime()
	}
	return time.Now()
}

func (c *usageConnector) usageOf(call event.Usage, at time.Time) usage {
	tokens := call.Tokens
	u := usage{input: tokens.Input, cached: tokens.Cached, cacheWrite: tokens.CacheWrite, output: tokens.Output, reasoning: tokens.Reasoning}
	u.usd, u.priced = c.prices.Table().Cost(tokens.Call(call.Model, at))
	if !u.priced {
		u.unpriced = 1
	}
	return u
}

type usage struct {
	input, cached, cacheWrite, output, reasoning int64
	usd                                          float64
	// priced tells whether any call has a price, and unpriced counts those that have none.
	priced   bool
	unpriced int64
}

func (u usage) plus(v usage) usage {
	return usage{
		u.input + v.input, u.cached + v.cached, u.cacheWrite + v.cacheWrite, u.output + v.output, u.reasoning + v.reasoning,
		u.usd + v.usd, u.priced || v.priced, u.unpriced + v.unpriced,
	}
}

func (u usage) write(to points) {
	to.sum(inputTokens).SetIntValue(u.input)
	to.sum(cachedTokens).SetIntValue(u.cached)
	to.sum(cacheWriteTokens).SetIntValue(u.cacheWrite)
	to.sum(outputTokens).SetIntValue(u.output)
	to.sum(reasoningTokens).SetIntValue(u.reasoning)
	if u.priced {
		to.sum(cost).SetDoubleValue(u.usd)
	}
	if u.unpriced > 0 {
		to.sum(unpricedCalls).SetIntValue(u.unpriced)
	}
}

package agenttraceconnector

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

// overflowMemory is how long after the last overflow the connector counts as healthy again.
const overflowMemory = time.Minute

var (
	errFull     = errors.New("max_held_mib is reached and the next consumer refuses")
	errOverflow = errors.New("max_held_mib is reached, and open sessions are being closed early")
)

// overflow is the trouble of having too little memory for the open work.
type overflow struct {
	condition health.Condition
	last      time.Time
}

func (c *traceConnector) reportOverflow() {
	if c.overflow.last.IsZero() || time.Since(c.overflow.last) >= overflowMemory {
		c.overflow.condition.Set(nil)
	} else if c.overflow.condition.Set(errOverflow) {
		c.logger.Warn("Open sessions are being closed early, so their turns are exported as incomplete. Raise max_held_mib.",
			zap.Int64("max_held_mib", c.config.MaxHeldMiB))
	}
}

func (c *traceConnector) held() (assembling, undelivered int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heldBytes, c.undeliveredBytes
}

// makeRoom brings memory within the bound before a batch is added: by waiting
// for a next consumer that works, and then by shedding.
func (c *traceConnector) makeRoom(ctx context.Context) error {
	for {
		assembling, undelivered := c.held()
		switch {
		case assembling+undelivered <= c.maxBytes:
			return nil
		case c.outbox.Advance(ctx):
		case ctx.Err() != nil:
			return ctx.Err()
		case undelivered > c.maxBytes/2 && c.outbox.Failing():
			c.journal.Commit(ctx) // Spans that wait for storage go on from now, so that they keep no input out for long.
			return errFull
		default:
			c.shed(ctx)
			return nil
		}
	}
}

// shed frees a sixteenth of the bound, so that it is not needed for every batch. All tenants
// give what is long finished. Then those give that hold more than half as much as the largest.
func (c *traceConnector) shed(ctx context.Context) {
	var deliveries []*delivery
	c.mu.Lock()
	target := max(c.maxBytes-c.undeliveredBytes, c.maxBytes/2) - c.maxBytes/16
	for _, age := range [...]time.Duration{24 * time.Hour, c.config.TurnTimeout} {
		for who := range c.assemblers {
			if excess := c.heldBytes - target; excess > 0 {
				c.edit(who, func(as *agentspan.Assembler, now time.Time) []agentspan.Span {
					as.ForgetStale(now, now.Add(-age), as.Bytes()-excess)
					return nil
				})
			}
		}
	}
	for c.heldBytes > target {
		before, floor := c.heldBytes, int64(0)
		for _, as := range c.assemblers {
			floor = max(floor, as.Bytes()/2)
		}
		for _, who := range slices.SortedFunc(maps.Keys(c.assemblers), agentspan.ByLot) {
			if size, excess := c.assemblers[who].Bytes(), c.heldBytes-target; excess > 0 && size > floor {
				deliveries = append(deliveries, c.edit(who, func(as *agentspan.Assembler, now time.Time) []agentspan.Span {
					return as.Shed(now, max(size-excess, floor))
				})...)
			}
		}
		if c.heldBytes >= before {
			break
		}
	}
	c.reportOverflow()
	c.mu.Unlock()
	c.journal.Commit(ctx)
	c.send(deliveries)
}

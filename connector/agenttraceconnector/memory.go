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

// reportOverflow brings the connector's health up to date. The caller holds the lock.
func (c *traceConnector) reportOverflow() {
	isRecent := !c.overflow.last.IsZero() && time.Since(c.overflow.last) < overflowMemory
	if !isRecent {
		c.overflow.condition.Set(nil)
		return
	}
	changed := c.overflow.condition.Set(errOverflow)
	if changed {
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
		if assembling+undelivered <= c.maxBytes {
			return nil
		}
		advanced := c.outbox.Advance(ctx)
		if advanced {
			continue
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		isBlockedByConsumer := undelivered > c.maxBytes/2 && c.outbox.Failing()
		if isBlockedByConsumer {
			c.journal.Commit(ctx) // Spans that wait for storage go on from now, so that they keep no input out for long.
			return errFull
		}
		c.shed(ctx)
		return nil
	}
}

// shed frees a sixteenth of the bound more than it must, so that it is not needed for every batch.
func (c *traceConnector) shed(ctx context.Context) {
	c.mu.Lock()
	target := max(c.maxBytes-c.undeliveredBytes, c.maxBytes/2) - c.maxBytes/16
	c.forgetFinished(24*time.Hour, target)
	c.forgetFinished(c.config.TurnTimeout, target)
	deliveries := c.shedLargest(target)
	c.reportOverflow()
	c.mu.Unlock()
	c.journal.Commit(ctx)
	c.send(deliveries)
}

// forgetFinished has any tenant forget what is finished and older than an age, until the memory is down to a target.
func (c *traceConnector) forgetFinished(age time.Duration, target int64) {
	for who := range c.assemblers {
		excess := c.heldBytes - target
		if excess <= 0 {
			return
		}
		c.edit(who, func(as *agentspan.Assembler, now time.Time) []agentspan.Span {
			as.ForgetStale(now, now.Add(-age), as.Bytes()-excess)
			return nil
		})
	}
}

// shedLargest brings the memory down to a target in rounds, which spare the small tenants.
// In each round, no tenant goes below half of what the largest one holds.
func (c *traceConnector) shedLargest(target int64) (deliveries []*delivery) {
	for c.heldBytes > target {
		before := c.heldBytes
		var floor int64
		for _, as := range c.assemblers {
			floor = max(floor, as.Bytes()/2)
		}
		for _, who := range slices.SortedFunc(maps.Keys(c.assemblers), agentspan.ByLot) {
			size := c.assemblers[who].Bytes()
			excess := c.heldBytes - target
			if excess <= 0 || size <= floor {
				continue
			}
			emitted := c.edit(who, func(as *agentspan.Assembler, now time.Time) []agentspan.Span {
				return as.Shed(now, max(size-excess, floor))
			})
			deliveries = append(deliveries, emitted...)
		}
		if c.heldBytes >= before {
			break
		}
	}
	return deliveries
}

package spawnlinkprocessor

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	// spareShare is the share of the bound that an overflow frees beyond what it
	// must, so that the batches after it find room.
	spareShare = 16
	// otherSignalTimeout is how long a batch waits for the other signal to deliver
	// the records that it has pushed out. That signal may be stalled.
	otherSignalTimeout = 50 * time.Millisecond
)

// classify learns a batch's facts and stamps the items that need not wait. It
// returns the others, with room reserved for them.
func (p *linkProcessor) classify(
	ctx context.Context, q *signalQueue, tenant lineage.Tenant, facts []lineage.Fact, items []*item,
) (waiting []*item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	p.survey(items)
	p.learn(tenant, now, facts)
	for _, it := range items {
		if f := p.examine(tenant, it); f.waits() {
			waiting = append(waiting, it)
		} else {
			p.stampWith(tenant, it, f, "")
		}
	}
	p.forget(now)

	need := measure(waiting)
	if !p.hasRoomFor(need) {
		p.makeRoom(ctx, q, need)
	}
	for len(waiting) > 0 && !p.hasRoomFor(need) {
		p.stampWith(tenant, waiting[0], p.examine(tenant, waiting[0]), stamp.Overflow)
		need -= waiting[0].size
		waiting = waiting[1:]
	}
	p.account(waiting, +1)
	return waiting
}

// makeRoom releases the oldest records, and waits for their delivery with the
// lock released. It gives up when a next consumer refuses.
func (p *linkProcessor) makeRoom(ctx context.Context, q *signalQueue, need int64) {
	briefly, cancel := context.WithTimeout(ctx, otherSignalTimeout)
	defer cancel()
	queues := slices.Collect(maps.Values(p.queues))
	advanceBriefly := func(other *signalQueue) bool { return other.outbox.Advance(briefly) }
	hasEvicted := false
	for !p.hasRoomFor(need) {
		if p.evict(need) {
			hasEvicted = true
		}
		p.mu.Unlock()
		advanced := q.outbox.Advance(ctx)
		if !advanced && hasEvicted {
			advanced = slices.ContainsFunc(queues, advanceBriefly)
		}
		p.mu.Lock()
		if !advanced {
			return
		}
	}
}

// hasRoomFor reports whether so many more bytes may be held. The caller holds mu.
func (p *linkProcessor) hasRoomFor(bytes int64) bool {
	return p.heldBytes+bytes <= p.maxBytes
}

// measure sets the items' sizes and returns their sum. The last item of an
// origin, which as a rule is released last, bears the origin's size.
func measure(items []*item) (total int64) {
	for i, it := range items {
		it.size = footprint(it.record)
		if i+1 == len(items) || items[i+1].origin != it.origin {
			it.size += it.origin.footprint()
		}
		total += it.size
	}
	return total
}

// account adds the items to what is held, or with the sign -1 takes them off. The caller holds mu.
func (p *linkProcessor) account(items []*item, sign int64) {
	p.heldRecords += sign * int64(len(items))
	for _, it := range items {
		p.heldBytes += sign * it.size
	}
}

// reserve reserves room for the items, if there is enough.
func (p *linkProcessor) reserve(items []*item) bool {
	need := measure(items)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasRoomFor(need) {
		return false
	}
	p.account(items, +1)
	return true
}

// cancel gives back the room of items whose batch is refused.
func (p *linkProcessor) cancel(items []*item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.account(items, -1)
}

// admit takes over items that have room reserved. It examines them again,
// since evidence may have come after they were classified.
func (p *linkProcessor) admit(h *heldBatch, items []*item) {
	p.mu.Lock()
	defer p.mu.Unlock()
	h.since = time.Now()
	h.size = len(items)
	h.undelivered = len(items)
	var released []*item
	for _, it := range items {
		it.held = h
		if f := p.examine(h.tenant, it); f.waits() {
			p.pending.add(it, f)
		} else {
			p.stampWith(h.tenant, it, f, "")
			released = append(released, it)
		}
	}
	p.dispatch(released)
	select {
	case p.admitted <- struct{}{}:
	default:
	}
}

// learn adds facts, and releases the records that waited for them.
func (p *linkProcessor) learn(tenant lineage.Tenant, now time.Time, facts []lineage.Fact) {
	changes := p.linker.Learn(tenant, now, facts)
	p.storeFacts(tenant, now, changes.Facts)
	if p.pending.oldest() == nil {
		return
	}
	var released []*item
	woken := map[lineage.Topic]bool{}
	for _, t := range changes.Topics {
		if !woken[t] {
			woken[t] = true
			released = p.wake(released, topic{tenant, t})
		}
	}
	p.dispatch(released)
}

// wake appends the items that waited for a topic and need wait no longer.
func (p *linkProcessor) wake(released []*item, t topic) []*item {
	for _, it := range p.pending.byTopic[t] {
		if it.element == nil {
			continue
		}
		if f := p.examine(t.tenant, it); !f.waits() {
			released = append(released, p.release(it, f, ""))
		}
	}
	return released
}

func (p *linkProcessor) release(it *item, f finding, reason stamp.Reason) *item {
	p.pending.remove(it)
	p.stampWith(it.held.tenant, it, f, reason)
	p.metrics.ProcessorSpawnLinkWaitDuration.Record(context.Background(), time.Since(it.held.since).Seconds())
	return it
}

func (p *linkProcessor) releaseEarly(it *item, reason stamp.Reason) *item {
	return p.release(it, p.examine(it.held.tenant, it), reason)
}

// expire releases the records whose time is up, and returns when the next one's is.
func (p *linkProcessor) expire(now time.Time) (next time.Time, waiting bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	var released []*item
	for it := p.pending.oldest(); it != nil; it = p.pending.oldest() {
		next = it.held.since.Add(p.config.TTL)
		if next.After(now) {
			waiting = true
			break
		}
		tenant := it.held.tenant
		agent := it.subject.Agent
		f := p.examine(tenant, it)
		released = append(released, p.release(it, f, stamp.TTL))
		// An agent is waited for once, so its other records go now too.
		if f.awaitsAgent && p.markWaitedOut(tenant, agent) {
			released = p.wake(released, topic{tenant, lineage.Topic{Agent: agent}})
		}
	}
	p.dispatch(released)
	return next, waiting
}

// markWaitedOut reports whether the agent has got the mark just now. One that was forgotten meanwhile takes no mark.
func (p *linkProcessor) markWaitedOut(tenant lineage.Tenant, agent lineage.AgentID) bool {
	isNew := p.linker.Mark(tenant, agent, waitedOut)
	return isNew && p.linker.Marked(tenant, agent, waitedOut)
}

// evict releases the oldest records until, once they are delivered, there is room.
// It reports whether it released any.
func (p *linkProcessor) evict(need int64) bool {
	excess := p.heldBytes - p.releasedBytes + need - p.maxBytes
	if excess <= 0 {
		return false
	}
	excess += p.maxBytes / spareShare
	var released []*item
	for it := p.pending.oldest(); it != nil && excess > 0; it = p.pending.oldest() {
		excess -= it.size
		released = append(released, p.releaseEarly(it, stamp.Overflow))
	}
	p.dispatch(released)
	return len(released) > 0
}

// flush releases every record, for a queue that stops. It returns the queues that were open.
func (p *linkProcessor) flush(stopping *signalQueue) []*signalQueue {
	p.mu.Lock()
	defer p.mu.Unlock()
	var released []*item
	for it := p.pending.oldest(); it != nil; it = p.pending.oldest() {
		released = append(released, p.releaseEarly(it, stamp.Shutdown))
	}
	p.dispatch(released)
	open := slices.Collect(maps.Values(p.queues))
	delete(p.queues, stopping.signal.name().String())
	return open
}

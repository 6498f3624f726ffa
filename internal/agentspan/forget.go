package agentspan

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const (
	// retention is how long a silent session and a tombstone are kept. Codex holds
	// spans back for as long as a child is loaded.
	retention     = 7 * 24 * time.Hour
	seedRetention = 30 * 24 * time.Hour
	// nodeTimeouts is how many timeouts a node is kept. The span above a node can end a whole wait_agent later.
	nodeTimeouts = 4
)

// trimAgent drops what an agent no longer needs after an examination.
func (as *Assembler) trimAgent(a *agent) {
	size := a.size()
	a.timeline.trim()
	a.usage.trim()
	if a.session.state != listening {
		a.unsampled = false
		as.dropTurns(a, func(t *turn) bool { return t.state == mentioned })
	}
	if a.size() != size || a.session.state != listening {
		as.tracker.update(a)
	}
}

// dropTurns drops the turns of an agent that pass a test. One that has been emitted leaves a tombstone.
func (as *Assembler) dropTurns(a *agent, drops func(*turn) bool) {
	a.turns = slices.DeleteFunc(a.turns, func(t *turn) bool {
		if !drops(t) {
			return false
		}
		if t.state == emitted {
			as.addTombstone(t.id)
		} else {
			as.setLoop(t, lineage.Span{})
		}
		delete(as.turns, t.id)
		as.tracker.remove(t)
		return true
	})
}

// expire drops the nodes, tombstones and seeds that are too old, and the nodes that are over their share of the memory.
func (as *Assembler) expire() {
	as.nodes.dropWhile(func(filled time.Time) bool {
		isOverShare := as.options.MaxBytes != 0 && as.nodes.bytes > as.options.MaxBytes/nodeShare
		return as.hasOutlivedNodes(filled) || isOverShare
	})
	isOld := func(filled time.Time) bool { return as.now.Sub(filled) >= retention }
	as.tombstones.dropWhile(isOld)
	as.forgotten.dropWhile(isOld)
	as.expireSeeds()
	isAllForgotten := len(as.agents) == 0 && as.tombstones.bytes == 0
	if isAllForgotten && as.watermark.countedUntil != (countedUntil{}) {
		as.tracker.remove(as.watermark)
		as.watermark = &watermark{}
	}
}

// hasOutlivedNodes reports whether a time is longer ago than nodes are kept.
func (as *Assembler) hasOutlivedNodes(since time.Time) bool {
	return as.now.Sub(since) >= nodeTimeouts*as.options.Timeout
}

// forget drops a session that has no open work. Its tombstones and the ends of its ledgers keep late records from counting again.
func (as *Assembler) forget(s *session) {
	for _, a := range s.agents {
		as.rememberCounted(a)
		as.dropTurns(a, func(*turn) bool { return true })
		for _, c := range a.delegations {
			as.dropCall(c)
		}
		delete(as.agents, a.id())
		as.tracker.remove(a)
	}
	as.dropSession(s)
}

// rememberCounted keeps the ends of an agent's ledger, unless resumeLedger would give them anyway.
func (as *Assembler) rememberCounted(a *agent) {
	until := countedUntil{Logs: a.usage.logs.last(), Spans: a.usage.spans.last()}
	for _, t := range a.turns {
		if t.summed {
			until.Spans = max(until.Spans, t.End)
		}
	}
	key := agentKey(a.id())
	remembered, _ := as.forgotten.get(key)
	if until != remembered.and(as.watermark.countedUntil) {
		as.forgotten.put(as.now, key, until)
	}
}

func (as *Assembler) dropSession(s *session) {
	as.schedule.remove(s)
	delete(as.sessions, s.id)
}

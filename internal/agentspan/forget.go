package agentspan

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const (
	// memory is how long a silent session and a tombstone are kept. Codex holds
	// spans back for as long as a child is loaded.
	retention     = 7 * 24 * time.Hour
	seedRetention = 30 * 24 * time.Hour
	// nodeTimeouts is how many timeouts a node is kept. The span above one can end a whole wait_agent later.
	nodeTimeouts = 4

	// Each table keeps one part in so many of the memory: nodes always, and the others under pressure.
	// Nodes give up nearly all of theirs before an open session has to go.
	nodeShare      = 8
	leastNodeShare = 64
	tombstoneShare = 2
	forgottenShare = 4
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

// dropUnowned drops the work that came by a time, and whose agent no record has named.
func (as *Assembler) dropUnowned(by time.Time) {
	u := as.unowned
	as.dropTurns(u, func(t *turn) bool { return !t.arrived.After(by) })
	u.chats = slices.DeleteFunc(u.chats, func(c *chat) bool {
		if !c.arrived.After(by) {
			as.options.Notice(NoAgent, "")
			as.dropChat(c)
		}
		return c.gone
	})
	u.calls = slices.DeleteFunc(u.calls, func(c *call) bool {
		if !c.arrived.After(by) {
			as.dropCall(c)
		}
		return c.gone
	})
}

func (as *Assembler) expire() {
	as.nodes.dropWhile(func(filled time.Time) bool {
		return as.now.Sub(filled) >= nodeTimeouts*as.options.Timeout || (as.options.MaxBytes != 0 && as.nodes.bytes > as.options.MaxBytes/nodeShare)
	})
	stale := func(filled time.Time) bool { return as.now.Sub(filled) >= retention }
	as.tombstones.dropWhile(stale)
	as.forgotten.dropWhile(stale)
	if as.now.Sub(as.seedsChecked) >= time.Hour {
		as.seedsChecked = as.now
		for _, counter := range as.seeds {
			if as.now.Sub(counter.used) >= seedRetention {
				as.forgetSeed(counter)
			}
		}
	}
	if len(as.agents) == 0 && as.tombstones.bytes == 0 && as.watermark.countedUntil != (countedUntil{}) {
		as.tracker.remove(as.watermark)
		as.watermark = &watermark{}
	}
}

// forget drops a session that has no open work. Its tombstones and the ends of its ledgers keep late records from counting again.
func (as *Assembler) forget(s *session) {
	for _, a := range s.agents {
		until := countedUntil{a.usage.logs.last(), a.usage.spans.last()}
		for _, t := range a.turns {
			if t.summed {
				until.Spans = max(until.Spans, t.End)
			}
		}
		if known, _ := as.forgotten.get(agentKey(a.id())); until != known.and(as.watermark.countedUntil) {
			as.forgotten.put(as.now, agentKey(a.id()), until)
		}
		as.dropTurns(a, func(*turn) bool { return true })
		for _, c := range a.delegations {
			as.dropCall(c)
		}
		delete(as.agents, a.id())
		as.tracker.remove(a)
	}
	as.dropSession(s)
}

func (as *Assembler) dropSession(s *session) {
	as.schedule.remove(s)
	delete(as.sessions, s.id)
}

// ForgetStale brings the memory towards a target, as far as that takes only what is finished and older than a time.
func (as *Assembler) ForgetStale(now, before time.Time, target int64) {
	as.now = now
	stale := slices.DeleteFunc(as.schedule.all(), func(s *session) bool { return !s.lastSeen.Before(before) })
	slices.SortFunc(stale, func(s, r *session) int { return s.lastSeen.Compare(r.lastSeen) })
	for _, s := range stale {
		if as.Bytes() > target && !s.hasOpenWork() {
			as.forget(s)
		}
	}
	as.tombstones.dropWhile(func(filled time.Time) bool {
		return as.Bytes() > target && filled.Before(before) && now.Sub(filled) >= nodeTimeouts*as.options.Timeout
	})
}

// ByLot orders those among whom there is no better choice of a victim. It never changes, so the same ones are
// chosen again and the others stay whole. By age or size, all that take turns at work would be chosen in turn.
func ByLot[ID ~string](a, b ID) int {
	return cmp.Compare(crc32.ChecksumIEEE([]byte(a)), crc32.ChecksumIEEE([]byte(b)))
}

// Shed brings the memory down to a target, and returns the spans that had to be emitted for it. What is
// cheapest to lose goes first: sessions with no open work, nodes, old tombstones, open sessions that have
// been silent for a third of the timeout, and last the other open sessions, by lot.
func (as *Assembler) Shed(now time.Time, target int64) []Span {
	as.now = now
	over := func() bool { return as.Bytes() > target }
	as.examineChanged()
	sessions := as.schedule.all()
	slices.SortFunc(sessions, func(s, r *session) int { return s.lastSeen.Compare(r.lastSeen) })
	evict := func(open bool) {
		for _, s := range sessions {
			if over() && s.position != 0 && s.hasOpenWork() == open {
				as.evict(s)
			}
			as.tombstones.dropWhile(func(time.Time) bool { return over() && as.tombstones.bytes > target/tombstoneShare })
			as.mergeIntoWatermark(func() bool { return over() && as.forgotten.bytes > target/forgottenShare })
		}
	}
	evict(false)
	as.nodes.dropWhile(func(time.Time) bool { return over() && as.nodes.bytes > target/leastNodeShare })
	as.tombstones.dropWhile(func(filled time.Time) bool { return over() && now.Sub(filled) >= nodeTimeouts*as.options.Timeout })
	if active := slices.IndexFunc(sessions, func(s *session) bool { return now.Sub(s.lastSeen) < as.options.Timeout/3 }); active >= 0 && over() {
		slices.SortFunc(sessions[active:], func(s, r *session) int { return ByLot(s.id, r.id) })
	}
	evict(true)
	if over() {
		as.dropUnowned(now)
		as.nodes.dropWhile(func(time.Time) bool { return over() })
		as.tombstones.dropWhile(func(time.Time) bool { return over() })
		as.mergeIntoWatermark(over)
	}
	for _, counter := range as.seeds {
		if over() {
			as.forgetSeed(counter)
		}
	}
	return as.takeOutput()
}

func (as *Assembler) evict(s *session) {
	if s.hasOpenWork() {
		as.options.Notice(Overflow, string(s.id))
		as.close([]*session{s})
	}
	as.forget(s)
}

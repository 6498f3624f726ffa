package agentspan

import (
	"cmp"
	"hash/crc32"
	"slices"
	"time"
)

// This file frees memory when the caller has too little. forget.go drops what is merely old.

// Each table keeps one part in so many of the memory: nodes always, and the others under pressure.
// Nodes give up nearly all of theirs before an open session has to go.
const (
	nodeShare      = 8
	leastNodeShare = 64
	tombstoneShare = 2
	forgottenShare = 4
)

// ForgetStale brings the memory towards a target, as far as that takes only what is finished and older than a time.
func (as *Assembler) ForgetStale(now, before time.Time, target int64) {
	as.now = now
	stale := slices.DeleteFunc(as.schedule.all(), func(s *session) bool { return !s.lastSeen.Before(before) })
	slices.SortFunc(stale, byLastSeen)
	for _, s := range stale {
		if as.Bytes() > target && !s.hasOpenWork() {
			as.forget(s)
		}
	}
	as.tombstones.dropWhile(func(filled time.Time) bool {
		return as.Bytes() > target && filled.Before(before) && as.hasOutlivedNodes(filled)
	})
}

func byLastSeen(s, r *session) int { return s.lastSeen.Compare(r.lastSeen) }

// ByLot orders sessions or tenants among which there is no better choice of what to shed. The order never changes, so the
// same ones are chosen again and the others stay whole. By age or size, all that take turns at work would be chosen in turn.
func ByLot[ID ~string](a, b ID) int {
	return cmp.Compare(crc32.ChecksumIEEE([]byte(a)), crc32.ChecksumIEEE([]byte(b)))
}

// Shed brings the memory down to a target, and returns the spans that had to be emitted for it. What is
// cheapest to lose goes first: sessions with no open work, nodes, old tombstones, open sessions that have
// been silent for a third of the timeout, and last the other open sessions, by lot.
func (as *Assembler) Shed(now time.Time, target int64) []Span {
	as.now = now
	isOver := func() bool { return as.Bytes() > target }
	as.examineChanged()
	sessions := as.schedule.all()
	slices.SortFunc(sessions, byLastSeen)

	as.evictSessions(sessions, target, func(s *session) bool { return !s.hasOpenWork() })
	as.nodes.dropWhile(func(time.Time) bool { return isOver() && as.nodes.bytes > target/leastNodeShare })
	as.tombstones.dropWhile(func(filled time.Time) bool { return isOver() && as.hasOutlivedNodes(filled) })

	firstActive := slices.IndexFunc(sessions, func(s *session) bool { return now.Sub(s.lastSeen) < as.options.Timeout/3 })
	if firstActive >= 0 && isOver() {
		slices.SortFunc(sessions[firstActive:], func(s, r *session) int { return ByLot(s.id, r.id) })
	}
	as.evictSessions(sessions, target, (*session).hasOpenWork)

	if isOver() {
		as.dropUnowned(now)
		as.nodes.dropWhile(func(time.Time) bool { return isOver() })
		as.tombstones.dropWhile(func(time.Time) bool { return isOver() })
		as.mergeIntoWatermark(isOver)
	}
	for _, counter := range as.seeds {
		if isOver() {
			as.forgetSeed(counter)
		}
	}
	return as.takeOutput()
}

// evictSessions evicts the sessions that pass a test, in order, while the memory is over a target.
// Each leaves tombstones and forgotten agents behind, which are kept to their shares.
func (as *Assembler) evictSessions(sessions []*session, target int64, evicts func(*session) bool) {
	isOver := func() bool { return as.Bytes() > target }
	for _, s := range sessions {
		isForgotten := s.position == 0
		if isOver() && !isForgotten && evicts(s) {
			as.evict(s)
		}
		as.tombstones.dropWhile(func(time.Time) bool { return isOver() && as.tombstones.bytes > target/tombstoneShare })
		as.mergeIntoWatermark(func() bool { return isOver() && as.forgotten.bytes > target/forgottenShare })
	}
}

// evict emits all of a session's open work, and forgets the session.
func (as *Assembler) evict(s *session) {
	if s.hasOpenWork() {
		as.options.Notice(Overflow, string(s.id))
		as.close([]*session{s})
	}
	as.forget(s)
}

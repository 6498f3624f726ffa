package lineage

import (
	"time"
	"unique"
)

const (
	// A live session is reported as news this often within the retention, and
	// while MaxAgents others are created. After a replay it may be forgotten
	// that share early.
	notesPerRetention = 30
	notesPerTurnover  = 4
	// minJunctions leaves room for the evidence of a few batches however small MaxAgents is.
	minJunctions = 10_000
)

// family is the agents that facts tie together, normally one session. It is
// forgotten whole, so no agent outlives one that it points to.
type family struct {
	first *agent
	size  int
	// lastSeen is the Unix time of the latest fact about any member.
	lastSeen int64
	// notedAt and notedAfter are the time, and the count of agents created, at its last note.
	notedAt      int64
	notedAfter   int
	older, newer *family
}

// note reports whether a family's sign of life is due to count as news, and if so begins the wait for the next.
func (l *Linker) note(f *family) bool {
	interval := int64(l.options.Retention / notesPerRetention / time.Second)
	isDueByTime := l.now-f.notedAt > interval
	isDueByTurnover := l.created-f.notedAfter > l.options.MaxAgents/notesPerTurnover
	if !isDueByTime && !isDueByTurnover {
		return false
	}
	f.notedAt = l.now
	f.notedAfter = l.created
	return true
}

// familyList orders families by how long they have been silent.
type familyList struct {
	oldest, newest *family
}

func (list *familyList) touch(f *family, now int64) {
	f.lastSeen = max(f.lastSeen, now)
	if list.newest == f {
		return
	}
	list.remove(f)
	f.older = list.newest
	if f.older != nil {
		f.older.newer = f
	} else {
		list.oldest = f
	}
	list.newest = f
}

func (list *familyList) remove(f *family) {
	if f.older != nil {
		f.older.newer = f.newer
	} else if list.oldest == f {
		list.oldest = f.newer
	}
	if f.newer != nil {
		f.newer.older = f.older
	} else if list.newest == f {
		list.newest = f.older
	}
	f.older = nil
	f.newer = nil
}

// unite moves the smaller family into the larger. Both have just been touched.
func (list *familyList) unite(large, small *family) {
	if large == small {
		return
	}
	if large.size < small.size {
		large, small = small, large
	}
	for a := small.first; a != nil; {
		next := a.nextInFamily
		a.family = large
		a.nextInFamily = large.first
		large.first = a
		a = next
	}
	large.size += small.size
	large.notedAt = max(large.notedAt, small.notedAt)
	large.notedAfter = max(large.notedAfter, small.notedAfter)
	list.remove(small)
}

// Forget drops the sessions that have been silent for the retention, the
// longest silent ones beyond MaxAgents, and the oldest junctions beyond half
// that number. It returns how many agents and junctions went.
func (l *Linker) Forget(now time.Time) int {
	before := now.Add(-l.options.Retention).Unix()
	limit := max(l.options.MaxAgents/2, minJunctions)
	gone := l.spans.trim(limit, before) + l.paths.trim(limit, before)
	l.begun.trim(minJunctions, before)
	for l.families.oldest != nil {
		oldest := l.families.oldest
		isExpired := oldest.lastSeen < before
		hasTooMany := len(l.agents) > l.options.MaxAgents
		if !isExpired && !hasTooMany {
			break
		}
		gone += oldest.size
		l.forgetFamily(oldest)
	}
	return gone
}

func (l *Linker) forgetFamily(f *family) {
	for a := f.first; a != nil; {
		next := a.nextInFamily
		delete(l.agents, a.agentKey)
		if l.spawnedIn[a.span.ID] == a {
			delete(l.spawnedIn, a.span.ID)
		}
		*a = agent{} // A junction may still point here, and must not keep the family alive.
		a = next
	}
	l.families.remove(f)
}

// Needs reports whether a fact that Learn returned still bears on anything remembered.
func (l *Linker) Needs(tenant Tenant, f Fact) bool {
	handle := unique.Make(tenant)
	a := l.agents[agentKey{handle, f.Agent}]
	switch {
	case a == nil && f.Agent != "":
		return false
	case f.Kind == ReturnedPath:
		return l.paths.at[pathKey{a, f.Path}] != nil
	case int(f.Kind) < len(roles) && roles[f.Kind] != 0:
		return l.spans.at[spanKey{handle, f.Span}] != nil
	}
	return true
}

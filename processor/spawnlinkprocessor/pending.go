package spawnlinkprocessor

import (
	"container/list"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// item is one record that is being stamped or held.
type item struct {
	record  record
	origin  *origin
	subject codex.Subject
	// position is the record's index in the batch that it came in.
	position int
	// resourceStamp is the stamp that write_to: resource puts on its resource.
	resourceStamp *stamp.Emitter

	// The rest is set only on a record that is held.
	size    int64
	held    *heldBatch
	element *list.Element
	awaits  []topic
}

// heldBatch is the records that are held of one batch, and stored as one entry.
type heldBatch struct {
	route
	since time.Time
	// key is empty with no storage. The entry goes when none is left undelivered.
	key               string
	size, undelivered int
}

type topic struct {
	tenant lineage.Tenant
	lineage.Topic
}

// pendingRecords holds the records that lack evidence, by age and by what they wait for.
type pendingRecords struct {
	byAge   list.List
	byTopic map[topic][]*item
	// stale is the topics that still list a removed item.
	stale map[topic]struct{}
}

func newPendingRecords() *pendingRecords {
	return &pendingRecords{byTopic: map[topic][]*item{}, stale: map[topic]struct{}{}}
}

func (r *pendingRecords) add(it *item, f finding) {
	it.element = r.byAge.PushBack(it)
	if f.awaitsAgent {
		it.awaits = append(it.awaits, topic{it.held.tenant, lineage.Topic{Agent: it.subject.Agent}})
	}
	if f.awaitsChild {
		it.awaits = append(it.awaits, topic{it.held.tenant, it.subject.Spawn.Topic()})
	}
	for _, t := range it.awaits {
		r.byTopic[t] = append(r.byTopic[t], it)
	}
}

// remove takes an item out, if it is in. Call compact after the last.
func (r *pendingRecords) remove(it *item) {
	if it.element == nil {
		return
	}
	r.byAge.Remove(it.element)
	it.element = nil
	for _, t := range it.awaits {
		r.stale[t] = struct{}{}
	}
}

// compact is apart from remove so that many records of one agent are removed in linear time.
func (r *pendingRecords) compact() {
	if len(r.stale) == 0 {
		return
	}
	for t := range r.stale {
		rest := slices.DeleteFunc(r.byTopic[t], func(it *item) bool { return it.element == nil })
		if len(rest) > 0 {
			r.byTopic[t] = rest
		} else {
			delete(r.byTopic, t)
		}
	}
	r.stale = map[topic]struct{}{}
}

// oldest returns nil when nothing waits.
func (r *pendingRecords) oldest() *item {
	if first := r.byAge.Front(); first != nil {
		return first.Value.(*item)
	}
	return nil
}

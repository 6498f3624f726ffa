package agentspan

import (
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// record is a unit of state, as it is measured and stored.
type record interface {
	account() *entry
	// size estimates the record's memory, with its share of the indexes.
	size() int
	stored() storedRecord
}

// entry is what the tracker knows of a record.
type entry struct {
	// serial is the record's key in storage, and checksum that of its stored form. Both are 0 until it is saved.
	serial, checksum uint64
	measured         int32
	unsaved, gone    bool
}

func (e *entry) account() *entry { return e }

// tracker knows how much memory the records take, and which have changed since they were saved.
type tracker struct {
	stored     bool
	bytes      int64
	unsaved    []record
	lastSerial uint64
}

// update is called after a record has changed.
func (b *tracker) update(r record) {
	e, size := r.account(), 0
	if !e.gone {
		size = r.size()
	}
	b.bytes += int64(size) - int64(e.measured)
	e.measured = int32(size)
	if b.stored && !e.unsaved {
		e.unsaved = true
		b.unsaved = append(b.unsaved, r)
	}
}

// loaded takes every record as saved, except those that have no key or must lose theirs.
func (b *tracker) loaded() {
	b.unsaved = slices.DeleteFunc(b.unsaved, func(r record) bool {
		e := r.account()
		e.unsaved = e.gone || e.serial == 0
		return !e.unsaved
	})
}

func (b *tracker) remove(r record) {
	r.account().gone = true
	b.update(r)
}

// The sizes are held to the real heap by TestTheEstimateOfMemoryIsNearTheHeap.

func (a *agent) size() int {
	const (
		attemptBytes  = 104
		decisionBytes = 96
		usageBytes    = 32
	)
	l := &a.timeline
	size := 1000
	if a.lineage.Parent == "" {
		size += 200 + len(a.launch.Resource) // its session, and the launch that the others share
	}
	return size + attemptBytes*len(l.attempts) + decisionBytes*len(l.decisions) + 24*len(l.idles) +
		usageBytes*(len(a.usage.logs.calls)+len(a.usage.spans.calls))
}

func (t *turn) size() int {
	if t.state == emitted {
		return 440 + len(t.traceState)
	}
	size := 770 + len(t.traceState) + contentSize(t.content)
	if t.request != nil {
		size += 150 + len(t.request.TraceState)
	}
	return size
}

func (c *call) size() int {
	if c.state == emittedCall {
		return 550
	}
	return 800 + contentSize(c.content)
}

func (n node) size() int {
	if n.detail != nil {
		return 330
	}
	return 150
}

func (p *prompt) size() int  { return 200 + len(p.text) }
func (*chat) size() int      { return 380 }
func (s *seed) size() int    { return 150 + len(s.text) }
func (*watermark) size() int { return 32 }

func contentSize(c event.Content) int { return len(c.Input) + len(c.Output) }

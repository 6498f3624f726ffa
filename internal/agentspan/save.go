package agentspan

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// recordPrefix begins each key that Save gives. A serial number follows it.
const recordPrefix = "record/"

func recordKey(serial uint64) string { return fmt.Sprintf("%s%016x", recordPrefix, serial) }

var checksumSeed = maphash.MakeSeed()

// Save passes on each record that has changed since the last Save, or nil for
// one that is gone. A value is valid only during the call. The changes of one Save must be stored together.
func (as *Assembler) Save(put func(key string, value []byte)) error {
	var errs []error
	var value bytes.Buffer
	for _, r := range as.tracker.unsaved {
		e := r.account()
		if e.unsaved = false; e.gone {
			if e.serial != 0 {
				put(recordKey(e.serial), nil)
			}
			continue
		}
		value.Reset()
		if err := encoder.MarshalToBuffer(r.stored(), &value); err != nil {
			errs = append(errs, err)
			continue
		}
		if e.serial == 0 {
			as.tracker.lastSerial++
			e.serial = as.tracker.lastSerial
		}
		if checksum := maphash.Bytes(checksumSeed, value.Bytes()); checksum != e.checksum {
			e.checksum = checksum
			put(recordKey(e.serial), value.Bytes())
		}
	}
	as.tracker.unsaved = nil
	return errors.Join(errs...)
}

func (a *agent) stored() storedRecord {
	l := &a.timeline
	return storedRecord{Agent: &storedAgent{
		Lineage: a.lineage, Traits: a.traits, Sources: a.sources, Launch: a.launch.stored(), HookLaunch: a.hookLaunch,
		SharedServer: a.sharedServer, Unsampled: a.unsampled, StartedUnder: a.startedUnder, Serves: a.serves,
		Heard: a.heard.Truncate(time.Hour).UTC(),
		Attempts: mapped(latest(l.attempts, maxMoments), func(a attempt) storedAttempt {
			return storedAttempt{a.Interval, a.Logged, a.model, a.cause, a.kind, a.billed}
		}),
		Decisions:     mapped(l.decisions, func(d decision) storedDecision { return storedDecision{d.call, d.at, d.verdict, d.by} }),
		Idles:         mapped(l.idles, func(i idle) storedIdle { return storedIdle{i.at, i.outcome} }),
		UnmatchedLogs: a.usage.logs.stored(), UnmatchedSpans: a.usage.spans.stored(),
		Unlogged: a.usage.unlogged, Tier: a.usage.tier, SpannedUsage: a.spannedUsage,
	}}
}

// stored trims a copy, so that a burst of logs is not written again and again.
func (u unmatched) stored() storedUnmatched {
	u.trim()
	return storedUnmatched{mapped(u.calls, func(c modelCall) storedModelCall { return storedModelCall{c.Interval, c.input, c.output} }), u.until}
}

func (l *launch) stored() *storedLaunch {
	if l == nil {
		return nil
	}
	return &storedLaunch{[]byte(l.Resource), l.Launch, l.hook, l.Embedded, l.Unattended}
}

func storeRequest(r *event.Request) *storedRequest {
	if r == nil {
		return nil
	}
	return &storedRequest{r.Span, r.Parent, r.Start, r.Transport, r.Launch, r.TraceState, r.OneOff}
}

func (t *turn) storedID() lineage.SpanID {
	if t == nil {
		return lineage.SpanID{}
	}
	return t.id
}

func (t *turn) stored() storedRecord {
	s := &storedTurn{
		ID: t.id, Name: t.name, Agent: t.agent.id(), Kind: t.kind, State: t.state, Interval: t.Interval, Trace: t.trace,
		Models: t.models, Launch: t.launch.stored(), From: t.from.storedID(), Parent: t.parent, Outcome: t.outcome,
		Sum: t.sum, Spent: t.spent, Summed: t.summed, Spanned: t.spanned,
		Opened: t.opened, SpanID: t.spanID, TraceState: t.traceState,
	}
	if t.to != nil {
		s.To = &storedDestination{t.to.trace, t.to.session, t.to.dropped}
	}
	if t.state != emitted {
		p := t.progress
		s.Content, s.Claim, s.Above, s.SentIn, s.Request, s.Initial = t.content, t.claim, t.above, t.sentIn, storeRequest(t.request), t.initial
		s.Progress = storedProgress{
			p.steered, p.asked, p.answered, p.round, p.ended, p.stopping, p.done, p.interrupt, p.stated, p.outcome, p.cause, p.firstAsked,
		}
		s.Loop = t.loop
	}
	return storedRecord{Turn: s}
}

func (w *work) storedWork() storedWork {
	s := storedWork{Agent: w.agent.id(), Named: w.named, Turn: w.turn.storedID(), Interval: w.Interval, Logged: w.Logged}
	if w.turn == nil {
		s.Launch = w.launch.stored()
	}
	return s
}

func (p *prompt) stored() storedRecord {
	return storedRecord{Prompt: &storedPrompt{p.storedWork(), p.model, p.text}}
}

func (c *chat) stored() storedRecord {
	return storedRecord{Chat: &storedChat{c.storedWork(), c.id, c.basis, c.span, c.model, c.tokens}}
}

func (c *call) stored() storedRecord {
	s := &storedCall{
		storedWork: c.storedWork(), ID: c.id, State: c.state, Tool: c.tool,
		ResultSpan: c.resultSpan, ToolSpan: c.toolSpan, Spawn: c.spawn, Returned: c.returned,
	}
	if c.state != emittedCall {
		s.Sources, s.Queued, s.Above, s.Aborted = c.sources, c.queued, c.above, c.aborted
		s.Cause, s.TimedOut, s.Child, s.Content = c.cause, c.timedOut, c.child, c.content
	}
	return storedRecord{Call: s}
}

func storeNodes(c *chunk[nodeKey, node]) storedRecord {
	return storedRecord{Nodes: &storedNodes{c.filled.UTC(), mapped(c.keys, func(key nodeKey) storedNode {
		n := c.table.values[key]
		s := storedNode{Span: key.span, Child: key.child, Kind: n.kind, Next: n.next}
		if n.detail != nil {
			s.Detail, s.Request, s.Result = n.detail.Detail, storeRequest(n.detail.request), n.detail.result
		}
		return s
	})}}
}

func storeTombstones(c *chunk[lineage.SpanID, struct{}]) storedRecord {
	return storedRecord{Tombstones: &storedTombstones{c.filled.UTC(), c.keys}}
}

func storeForgotten(c *chunk[lineage.SpanID, counted]) storedRecord {
	return storedRecord{Forgotten: &storedForgotten{c.filled.UTC(), mapped(c.keys, func(key lineage.SpanID) storedCounted {
		return storedCounted{key, c.table.values[key]}
	})}}
}

func (s *seed) stored() storedRecord {
	return storedRecord{Seed: &storedSeed{s.text, s.turns, s.used.UTC()}}
}

func (h *watermark) stored() storedRecord { return storedRecord{Watermark: h.counted} }

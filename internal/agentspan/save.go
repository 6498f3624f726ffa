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

// lastSeenPrecision is coarse, so that an agent is seldom written only because it was seen again.
const lastSeenPrecision = time.Hour

// Save passes on each record that has changed since the last Save, or nil for
// one that is gone. A value is valid only during the call. The changes of one Save must be stored together.
func (as *Assembler) Save(put func(key string, value []byte)) error {
	var errs []error
	var value bytes.Buffer
	for _, r := range as.tracker.unsaved {
		state := r.tracked()
		state.unsaved = false
		if state.gone {
			if state.serial != 0 {
				put(recordKey(state.serial), nil)
			}
			continue
		}
		value.Reset()
		if err := encoder.MarshalToBuffer(r.stored(), &value); err != nil {
			errs = append(errs, err)
			continue
		}
		if state.serial == 0 {
			as.tracker.lastSerial++
			state.serial = as.tracker.lastSerial
		}
		checksum := maphash.Bytes(checksumSeed, value.Bytes())
		if checksum != state.checksum {
			state.checksum = checksum
			put(recordKey(state.serial), value.Bytes())
		}
	}
	as.tracker.unsaved = nil
	return errors.Join(errs...)
}

func (a *agent) stored() storedRecord {
	return storedRecord{Agent: &storedAgent{
		Lineage:        a.lineage,
		Traits:         a.traits,
		Sources:        a.sources,
		Launch:         a.launch.stored(),
		HookLaunch:     a.hookLaunch,
		SharedServer:   a.sharedServer,
		Unsampled:      a.unsampled,
		StartedUnder:   a.startedUnder,
		Serves:         a.serves,
		LastSeen:       a.lastSeen.Truncate(lastSeenPrecision).UTC(),
		Attempts:       mapped(latest(a.timeline.attempts, maxMoments), attempt.stored),
		Decisions:      mapped(a.timeline.decisions, decision.stored),
		Idles:          mapped(a.timeline.idles, idle.stored),
		UnmatchedLogs:  a.usage.logs.stored(),
		UnmatchedSpans: a.usage.spans.stored(),
		Credit:         a.credit.tokens,
		Tier:           a.usage.tier,
		SpannedUsage:   a.spannedUsage,
	}}
}

func (a attempt) stored() storedAttempt {
	return storedAttempt{
		Interval: a.Interval,
		Logged:   a.Logged,
		Model:    a.model,
		Cause:    a.cause,
		Kind:     a.kind,
		Billed:   a.billed,
	}
}

func (d decision) stored() storedDecision {
	return storedDecision{Call: d.call, At: d.at, Verdict: d.verdict, By: d.by}
}

func (i idle) stored() storedIdle { return storedIdle{At: i.at, Outcome: i.outcome} }

// stored trims a copy, so that a burst of logs is not written again and again.
func (u unmatched) stored() storedUnmatched {
	u.trim()
	return storedUnmatched{Calls: mapped(u.calls, modelCall.stored), Until: u.until}
}

func (c modelCall) stored() storedModelCall {
	return storedModelCall{Interval: c.Interval, Input: c.input, Output: c.output}
}

func (l *launch) stored() *storedLaunch {
	if l == nil {
		return nil
	}
	return &storedLaunch{
		Resource:   []byte(l.Resource),
		Launch:     l.Launch,
		Hook:       l.hook,
		Embedded:   l.Embedded,
		Unattended: l.Unattended,
	}
}

func storeRequest(r *event.Request) *storedRequest {
	if r == nil {
		return nil
	}
	return &storedRequest{
		Span:       r.Span,
		Parent:     r.Parent,
		Start:      r.Start,
		Transport:  r.Transport,
		Launch:     r.Launch,
		TraceState: r.TraceState,
		OneOff:     r.OneOff,
	}
}

func (d *destination) stored() *storedDestination {
	if d == nil {
		return nil
	}
	return &storedDestination{Trace: d.trace, Session: d.session, Dropped: d.dropped}
}

func (t *turn) storedID() lineage.SpanID {
	if t == nil {
		return lineage.SpanID{}
	}
	return t.id
}

func (t *turn) stored() storedRecord {
	s := &storedTurn{
		ID:          t.id,
		Name:        t.name,
		Agent:       t.agent.id(),
		Kind:        t.kind,
		State:       t.state,
		Interval:    t.Interval,
		Trace:       t.trace,
		Models:      t.models,
		Launch:      t.launch.stored(),
		Destination: t.destination.stored(),
		HangsFrom:   t.hangsFrom.storedID(),
		Parent:      t.parent,
		Outcome:     t.outcome,
		Sum:         t.sum,
		Spent:       t.spent,
		Spanned:     t.spanned,
		Summed:      t.summed,
		Opened:      t.opened,
		SpanID:      t.spanID,
		TraceState:  t.traceState,
	}
	if t.state != emitted {
		s.Content = t.content
		s.Claim = t.claim
		s.CodexParent = t.codexParent
		s.SentIn = t.sentIn
		s.Request = storeRequest(t.request)
		s.Initial = t.initial
		s.Loop = t.loop
		s.Progress = t.progress.stored()
	}
	return storedRecord{Turn: s}
}

func (p *progress) stored() storedProgress {
	return storedProgress{
		Steered:        p.steered,
		FirstCallStart: p.firstCallStart,
		LastCallStart:  p.lastCallStart,
		LastAnswer:     p.lastAnswer,
		RoundEnd:       p.roundEnd,
		SpanEnd:        p.spanEnd,
		Stopping:       p.stopping,
		Done:           p.done,
		Interrupt:      p.interrupt,
		Stated:         p.stated,
		Outcome:        p.outcome,
		Cause:          p.cause,
	}
}

func (w *work) storedWork() storedWork {
	s := storedWork{
		Agent:    w.agent.id(),
		Named:    w.named,
		Turn:     w.turn.storedID(),
		Interval: w.Interval,
		Logged:   w.Logged,
	}
	if w.turn == nil {
		s.Launch = w.launch.stored()
	}
	return s
}

func (p *prompt) stored() storedRecord {
	return storedRecord{Prompt: &storedPrompt{storedWork: p.storedWork(), Model: p.model, Text: p.text}}
}

func (c *chat) stored() storedRecord {
	return storedRecord{Chat: &storedChat{
		storedWork: c.storedWork(),
		ID:         c.id,
		Basis:      c.basis,
		Span:       c.span,
		Model:      c.model,
		Tokens:     c.tokens,
	}}
}

func (c *call) stored() storedRecord {
	s := &storedCall{
		storedWork: c.storedWork(),
		ID:         c.id,
		State:      c.state,
		Tool:       c.tool,
		ResultSpan: c.resultSpan,
		ToolSpan:   c.toolSpan,
		Spawn:      c.spawn,
		Returned:   c.returned,
	}
	if c.state != emittedCall {
		s.Sources = c.sources
		s.Queued = c.queued
		s.CodexParent = c.codexParent
		s.Aborted = c.aborted
		s.Cause = c.cause
		s.TimedOut = c.timedOut
		s.Child = c.child
		s.Content = c.content
	}
	return storedRecord{Call: s}
}

func storeNodes(c *chunk[nodeKey, node]) storedRecord {
	nodes := mapped(c.keys, func(key nodeKey) storedNode {
		n := c.table.values[key]
		s := storedNode{Span: key.span, Child: key.child, Kind: n.kind, Next: n.next}
		if n.detail != nil {
			s.Detail = n.detail.Detail
			s.Request = storeRequest(n.detail.request)
			s.Result = n.detail.result
		}
		return s
	})
	return storedRecord{Nodes: &storedNodes{Filled: c.filled.UTC(), Nodes: nodes}}
}

func storeTombstones(c *chunk[lineage.SpanID, struct{}]) storedRecord {
	return storedRecord{Tombstones: &storedTombstones{Filled: c.filled.UTC(), IDs: c.keys}}
}

func storeForgotten(c *chunk[lineage.SpanID, countedUntil]) storedRecord {
	agents := mapped(c.keys, func(key lineage.SpanID) storedCounted {
		return storedCounted{Key: key, countedUntil: c.table.values[key]}
	})
	return storedRecord{Forgotten: &storedForgotten{Filled: c.filled.UTC(), Agents: agents}}
}

func (s *seed) stored() storedRecord {
	return storedRecord{Seed: &storedSeed{Text: s.text, Turns: s.turns, Used: s.used.UTC()}}
}

func (w *watermark) stored() storedRecord { return storedRecord{Watermark: w.countedUntil} }

package agentspan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Loader collects what Save passed on, in any order. The zero Loader is empty.
type Loader struct {
	records []loadedRecord
}

type loadedRecord struct {
	storedRecord
	serial uint64
}

// Load reads one record, and rejects one that this release could not have written.
func (l *Loader) Load(key string, value []byte) error {
	digits, found := strings.CutPrefix(key, recordPrefix)
	serial, err := strconv.ParseUint(digits, 16, 63)
	if !found || err != nil || serial == 0 || recordKey(serial) != key {
		return fmt.Errorf("%q is not the key of a record", key)
	}
	r := loadedRecord{serial: serial}
	if err := decoder.Unmarshal(value, &r.storedRecord); err != nil {
		return err
	}
	if !r.isSound() {
		return errors.New("the record is inconsistent")
	}
	l.records = append(l.records, r)
	return nil
}

// isSound reports whether a record has what the code relies on it to have.
func (r *storedRecord) isSound() bool {
	switch {
	case r.Agent != nil:
		return r.Agent.Lineage.Agent != ""
	case r.Turn != nil:
		t := r.Turn
		return t.State == mentioned || t.State == running || (t.State == emitted && t.To != nil && t.Agent != "")
	case r.Call != nil:
		c := r.Call
		return c.State == provisional || ((c.State == confirmed || c.State == emittedCall) && c.Agent != "")
	case r.Nodes != nil:
		return !slices.ContainsFunc(r.Nodes.Nodes, func(n storedNode) bool { return n.Kind == requestNode && n.Request == nil })
	case r.Prompt != nil:
		return r.Prompt.Agent != ""
	}
	return *r != storedRecord{}
}

// Resume returns an Assembler with the loaded records. Every wait starts
// again, since silence counts only while the collector listens.
func (l *Loader) Resume(now time.Time, options Options) *Assembler {
	as := New(options)
	as.now = now
	slices.SortFunc(l.records, func(a, b loadedRecord) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.serial, b.serial))
	})
	heard := map[lineage.AgentID]time.Time{}
	for _, loaded := range l.records {
		r := as.restore(loaded.storedRecord)
		r.account().serial, as.tracker.lastSerial = loaded.serial, max(as.tracker.lastSerial, loaded.serial)
		as.tracker.update(r)
		if a := loaded.Agent; a != nil {
			heard[a.Lineage.Agent] = a.Heard
		}
	}
	for _, loaded := range l.records {
		if s := loaded.Turn; s != nil && as.turns[s.ID] != nil {
			as.turns[s.ID].from = as.turns[s.From]
		}
	}
	for _, s := range as.sessions {
		if s.hasOpenWork() {
			continue
		}
		s.heard = time.Time{}
		for _, a := range s.agents {
			if a.heard = heard[a.id()]; a.heard.After(s.heard) {
				s.heard = a.heard
			}
		}
		s.heard = slices.MinFunc([]time.Time{s.heard.Add(time.Hour), now}, time.Time.Compare)
	}
	if as.tracker.loaded(); !options.Content {
		as.dropContent()
	}
	return as
}

// dropContent is for state that was stored while content was turned on.
func (as *Assembler) dropContent() {
	drop := func(r record, texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				*text = ""
				as.tracker.update(r)
			}
		}
	}
	for _, t := range as.turns {
		if t.state != emitted {
			drop(t, &t.content.Input, &t.content.Output)
		}
	}
	for _, c := range as.calls {
		drop(c, &c.content.Input, &c.content.Output)
	}
	for _, a := range as.agents {
		each(a.prompts, func(p *prompt) { drop(p, &p.text) })
	}
}

// rank puts each record after those that it refers to.
func (r *storedRecord) rank() int {
	switch {
	case r.Agent != nil:
		return 0
	case r.Turn != nil:
		return 1
	}
	return 2
}

// superseded takes the place of a record that repeats another, which only damage can cause.
func superseded() record { return &watermark{entry: entry{gone: true}} }

func (as *Assembler) restore(r storedRecord) record {
	switch {
	case r.Agent != nil && as.agents[r.Agent.Lineage.Agent] == nil:
		return as.restoreAgent(r.Agent)
	case r.Turn != nil && as.turns[r.Turn.ID] == nil:
		return as.restoreTurn(r.Turn)
	case r.Prompt != nil:
		p := &prompt{as.restoreWork(r.Prompt.storedWork), r.Prompt.Model, r.Prompt.Text}
		p.agent.prompts = append(p.agent.prompts, p)
		return p
	case r.Chat != nil && as.chats[r.Chat.ID] == nil:
		c := &chat{as.restoreWork(r.Chat.storedWork), r.Chat.ID, r.Chat.Basis, r.Chat.Span, r.Chat.Model, r.Chat.Tokens}
		as.addChat(c)
		return c
	case r.Call != nil && as.calls[r.Call.ID] == nil:
		return as.restoreCall(r.Call)
	case r.Nodes != nil:
		c := as.nodes.addChunk(r.Nodes.Filled)
		for _, s := range r.Nodes.Nodes {
			n := newNode(s.Kind, s.Next, s.Detail)
			if s.Request != nil || !s.Result.IsZero() {
				n.detail = &nodeDetail{s.Detail, s.Request.restore(), s.Result}
			}
			c.add(nodeKey{s.Span, s.Child}, n)
		}
		return c
	case r.Tombstones != nil:
		c := as.tombstones.addChunk(r.Tombstones.Filled)
		for _, id := range r.Tombstones.IDs {
			c.add(id, struct{}{})
		}
		return c
	case r.Seed != nil && as.seeds[r.Seed.Text] == nil:
		as.seeds[r.Seed.Text] = &seed{text: r.Seed.Text, turns: r.Seed.Turns, used: r.Seed.Used}
		return as.seeds[r.Seed.Text]
	case r.Forgotten != nil:
		c := as.forgotten.addChunk(r.Forgotten.Filled)
		for _, s := range r.Forgotten.Agents {
			c.add(s.Key, s.counted)
		}
		return c
	case r.Watermark != counted{} && as.watermark.counted == counted{}:
		as.watermark.counted = r.Watermark
		return as.watermark
	}
	return superseded()
}

func (as *Assembler) restoreAgent(s *storedAgent) *agent {
	a := &agent{
		lineage: s.Lineage, traits: s.Traits, sources: s.Sources, launch: cmp.Or(s.Launch.restore(), &launch{}), hookLaunch: s.HookLaunch,
		sharedServer: s.SharedServer, unsampled: s.Unsampled, startedUnder: s.StartedUnder, serves: s.Serves, spannedUsage: s.SpannedUsage,
		timeline: timeline{
			mapped(s.Attempts, func(a storedAttempt) attempt {
				return attempt{a.Interval, a.Logged, a.Model, a.Cause, a.Kind, a.Billed}
			}),
			mapped(s.Decisions, func(d storedDecision) decision { return decision{d.Call, d.At, d.Verdict, d.By} }),
			mapped(s.Idles, func(i storedIdle) idle { return idle{i.At, i.Outcome} }),
		},
		usage: ledger{logs: s.UnmatchedLogs.restore(), spans: s.UnmatchedSpans.restore(), unlogged: s.Unlogged, tier: s.Tier},
	}
	as.agents[a.id()] = a
	return as.agent(a.id())
}

func (s storedUnmatched) restore() unmatched {
	return unmatched{mapped(s.Calls, func(c storedModelCall) modelCall { return modelCall{c.Interval, c.Input, c.Output} }), s.Until}
}

func (s *storedLaunch) restore() *launch {
	if s == nil {
		return nil
	}
	return &launch{event.Origin{Resource: string(s.Resource), Launch: s.Launch, Embedded: s.Embedded, Unattended: s.Unattended}, s.Hook}
}

func (s *storedRequest) restore() *event.Request {
	if s == nil {
		return nil
	}
	return &event.Request{
		Span: s.Span, Parent: s.Parent, Start: s.Start, Transport: s.Transport, Launch: s.Launch, TraceState: s.TraceState, OneOff: s.OneOff,
	}
}

func (as *Assembler) restoreTurn(s *storedTurn) *turn {
	t := &turn{
		id: s.ID, name: s.Name, agent: as.agent(s.Agent), kind: s.Kind, state: s.State, Interval: s.Interval, trace: s.Trace,
		models: s.Models, launch: s.Launch.restore(), parent: s.Parent, outcome: s.Outcome,
		sum: s.Sum, spent: s.Spent, summed: s.Summed, spanned: s.Spanned,
		opened: s.Opened, spanID: s.SpanID, traceState: s.TraceState,
	}
	if s.To != nil {
		t.to = &destination{s.To.Trace, s.To.Session, s.To.Dropped}
	}
	if p := s.Progress; s.State != emitted {
		t.turnFacts = &turnFacts{
			came: as.now, content: s.Content, claim: s.Claim, above: s.Above, sentIn: s.SentIn, request: s.Request.restore(),
			initial: s.Initial,
			progress: progress{
				steered: p.Steered, asked: p.Asked, answered: p.Answered, round: p.Round, ended: p.Ended, firstAsked: p.FirstAsked,
				stopping: p.Stopping, done: p.Done, interrupt: p.Interrupt, stated: p.Stated, outcome: p.Outcome, cause: p.Cause,
			},
		}
		as.setLoop(t, s.Loop)
	}
	return as.addTurn(t)
}

func (as *Assembler) restoreWork(s storedWork) work {
	w := as.newWork(as.agent(s.Agent), s.Interval)
	w.named, w.Logged, w.launch = s.Named, s.Logged, cmp.Or(s.Launch.restore(), w.launch)
	if t := as.turns[s.Turn]; t != nil && t.agent == w.agent && t.state != mentioned {
		w.turn = t
	}
	return w
}

func (as *Assembler) restoreCall(s *storedCall) *call {
	c := &call{
		work: as.restoreWork(s.storedWork), id: s.ID, state: s.State, tool: s.Tool,
		resultSpan: s.ResultSpan, toolSpan: s.ToolSpan, spawn: s.Spawn, returned: s.Returned,
	}
	if s.State == emittedCall {
		c.agent.delegations = append(c.agent.delegations, c)
	} else {
		c.callFacts = &callFacts{s.Sources, s.Queued, s.Above, s.Aborted, s.Cause, s.TimedOut, s.Child, s.Content}
		as.addCall(c)
	}
	as.index(c)
	return c
}

package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file turns each stored form back into a record. It mirrors save.go.

// restore adds a stored record to the Assembler. The records that it refers to must have been restored.
func (as *Assembler) restore(r storedRecord) record {
	switch {
	case r.Agent != nil && as.agents[r.Agent.Lineage.Agent] == nil:
		return as.restoreAgent(r.Agent)
	case r.Turn != nil && as.turns[r.Turn.ID] == nil:
		return as.restoreTurn(r.Turn)
	case r.Prompt != nil:
		return as.restorePrompt(r.Prompt)
	case r.Chat != nil && as.chats[r.Chat.ID] == nil:
		return as.restoreChat(r.Chat)
	case r.Call != nil && as.calls[r.Call.ID] == nil:
		return as.restoreCall(r.Call)
	case r.Nodes != nil:
		return as.restoreNodes(r.Nodes)
	case r.Tombstones != nil:
		return as.restoreTombstones(r.Tombstones)
	case r.Seed != nil && as.seeds[r.Seed.Text] == nil:
		return as.restoreSeed(r.Seed)
	case r.Forgotten != nil:
		return as.restoreForgotten(r.Forgotten)
	case r.Watermark != countedUntil{} && as.watermark.countedUntil == countedUntil{}:
		as.watermark.countedUntil = r.Watermark
		return as.watermark
	}
	return superseded()
}

// superseded takes the place of a record that repeats another, which only damage can cause. The next Save deletes it.
func superseded() record { return &watermark{tracking: tracking{gone: true}} }

func (as *Assembler) restoreAgent(s *storedAgent) *agent {
	a := &agent{
		lineage:      s.Lineage,
		traits:       s.Traits,
		sources:      s.Sources,
		launch:       cmp.Or(s.Launch.restore(), &launch{}),
		hookLaunch:   s.HookLaunch,
		sharedServer: s.SharedServer,
		unsampled:    s.Unsampled,
		startedUnder: s.StartedUnder,
		serves:       s.Serves,
		timeline: timeline{
			attempts:  mapped(s.Attempts, storedAttempt.restore),
			decisions: mapped(s.Decisions, storedDecision.restore),
			idles:     mapped(s.Idles, storedIdle.restore),
		},
		usage: ledger{
			logs:  s.UnmatchedLogs.restore(),
			spans: s.UnmatchedSpans.restore(),
			tier:  s.Tier,
		},
		credit:       credit{tokens: s.Credit},
		spannedUsage: s.SpannedUsage,
	}
	as.agents[a.id()] = a
	return as.agent(a.id())
}

func (s storedAttempt) restore() attempt {
	return attempt{
		Interval: s.Interval,
		Logged:   s.Logged,
		model:    s.Model,
		cause:    s.Cause,
		kind:     s.Kind,
		billed:   s.Billed,
	}
}

func (s storedDecision) restore() decision {
	return decision{call: s.Call, at: s.At, verdict: s.Verdict, by: s.By}
}

func (s storedIdle) restore() idle { return idle{at: s.At, outcome: s.Outcome} }

func (s storedUnmatched) restore() unmatched {
	return unmatched{calls: mapped(s.Calls, storedModelCall.restore), until: s.Until}
}

func (s storedModelCall) restore() modelCall {
	return modelCall{Interval: s.Interval, input: s.Input, output: s.Output}
}

func (s *storedLaunch) restore() *launch {
	if s == nil {
		return nil
	}
	origin := event.Origin{
		Resource:   string(s.Resource),
		Launch:     s.Launch,
		Embedded:   s.Embedded,
		Unattended: s.Unattended,
	}
	return &launch{Origin: origin, hook: s.Hook}
}

func (s *storedRequest) restore() *event.Request {
	if s == nil {
		return nil
	}
	return &event.Request{
		Span:       s.Span,
		Parent:     s.Parent,
		Start:      s.Start,
		Transport:  s.Transport,
		Launch:     s.Launch,
		TraceState: s.TraceState,
		OneOff:     s.OneOff,
	}
}

func (s *storedDestination) restore() *destination {
	if s == nil {
		return nil
	}
	return &destination{trace: s.Trace, session: s.Session, dropped: s.Dropped}
}

func (as *Assembler) restoreTurn(s *storedTurn) *turn {
	t := &turn{
		id:          s.ID,
		name:        s.Name,
		agent:       as.agent(s.Agent),
		kind:        s.Kind,
		state:       s.State,
		Interval:    s.Interval,
		trace:       s.Trace,
		models:      s.Models,
		launch:      s.Launch.restore(),
		opened:      s.Opened,
		destination: s.Destination.restore(),
		spanID:      s.SpanID,
		traceState:  s.TraceState,
		parent:      s.Parent,
		outcome:     s.Outcome,
		sum:         s.Sum,
		spent:       s.Spent,
		summed:      s.Summed,
		spanned:     s.Spanned,
	}
	if s.State != emitted {
		t.turnFacts = &turnFacts{
			arrived:     as.now,
			content:     s.Content,
			claim:       s.Claim,
			codexParent: s.CodexParent,
			sentIn:      s.SentIn,
			request:     s.Request.restore(),
			initial:     s.Initial,
			progress:    s.Progress.restore(),
		}
		as.setLoop(t, s.Loop)
	}
	return as.addTurn(t)
}

func (s *storedProgress) restore() progress {
	return progress{
		steered:        s.Steered,
		firstCallStart: s.FirstCallStart,
		lastCallStart:  s.LastCallStart,
		lastAnswer:     s.LastAnswer,
		roundEnd:       s.RoundEnd,
		spanEnd:        s.SpanEnd,
		stopping:       s.Stopping,
		done:           s.Done,
		interrupt:      s.Interrupt,
		stated:         s.Stated,
		outcome:        s.Outcome,
		cause:          s.Cause,
	}
}

func (as *Assembler) restoreWork(s storedWork) work {
	w := as.newWork(as.agent(s.Agent), s.Interval)
	w.named = s.Named
	w.Logged = s.Logged
	w.launch = cmp.Or(s.Launch.restore(), w.launch)
	if t := as.turns[s.Turn]; t != nil && t.agent == w.agent && t.state != mentioned {
		w.turn = t
	}
	return w
}

func (as *Assembler) restorePrompt(s *storedPrompt) *prompt {
	p := &prompt{work: as.restoreWork(s.storedWork), model: s.Model, text: s.Text}
	p.agent.prompts = append(p.agent.prompts, p)
	return p
}

func (as *Assembler) restoreChat(s *storedChat) *chat {
	c := &chat{
		work:   as.restoreWork(s.storedWork),
		id:     s.ID,
		basis:  s.Basis,
		span:   s.Span,
		model:  s.Model,
		tokens: s.Tokens,
	}
	as.addChat(c)
	return c
}

func (as *Assembler) restoreCall(s *storedCall) *call {
	c := &call{
		work:       as.restoreWork(s.storedWork),
		id:         s.ID,
		state:      s.State,
		tool:       s.Tool,
		resultSpan: s.ResultSpan,
		toolSpan:   s.ToolSpan,
		spawn:      s.Spawn,
		returned:   s.Returned,
	}
	if s.State == emittedCall {
		c.agent.delegations = append(c.agent.delegations, c)
	} else {
		c.callFacts = &callFacts{
			sources:     s.Sources,
			queued:      s.Queued,
			codexParent: s.CodexParent,
			aborted:     s.Aborted,
			cause:       s.Cause,
			timedOut:    s.TimedOut,
			child:       s.Child,
			content:     s.Content,
		}
		as.addCall(c)
	}
	as.index(c)
	return c
}

func (as *Assembler) restoreNodes(stored *storedNodes) record {
	c := as.nodes.addChunk(stored.Filled)
	for _, s := range stored.Nodes {
		n := newNode(s.Kind, s.Next, s.Detail)
		if s.Request != nil || !s.Result.IsZero() {
			n.detail = &nodeDetail{Detail: s.Detail, request: s.Request.restore(), result: s.Result}
		}
		c.add(nodeKey{span: s.Span, child: s.Child}, n)
	}
	return c
}

func (as *Assembler) restoreTombstones(s *storedTombstones) record {
	c := as.tombstones.addChunk(s.Filled)
	for _, id := range s.IDs {
		c.add(id, struct{}{})
	}
	return c
}

func (as *Assembler) restoreForgotten(s *storedForgotten) record {
	c := as.forgotten.addChunk(s.Filled)
	for _, a := range s.Agents {
		c.add(a.Key, a.countedUntil)
	}
	return c
}

func (as *Assembler) restoreSeed(s *storedSeed) *seed {
	counter := &seed{text: s.Text, turns: s.Turns, used: s.Used}
	as.seeds[s.Text] = counter
	return counter
}

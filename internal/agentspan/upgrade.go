package agentspan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Upgrade reads one tenant's entries of version 1 of the stored format. It
// returns an Assembler whose first Save gives all of them in today's, and how many were unreadable.
func Upgrade(now time.Time, entries map[string][]byte) (*Assembler, int) {
	u := upgrade{Assembler: New(Options{Stored: true}), entries: entries, oldNodes: map[lineage.Span]v1Node{}}
	u.now = now
	ghosts, agents := decode[v1Ghost](&u, "ghost"), decode[v1Agent](&u, "agent")
	turns, chats := decode[v1Turn](&u, "turn"), decode[v1Chat](&u, "chat")
	calls, nodes := decode[v1Call](&u, "call"), decode[v1Node](&u, "node")
	for _, n := range nodes {
		u.oldNodes[n.Span] = n
	}
	each(ghosts, u.ghost)
	each(agents, u.agentRecord)
	each(turns, u.turn)
	each(agents, u.prompts)
	// Spans go before logs, which cancel those that were counted.
	slices.SortStableFunc(chats, func(b, c v1Chat) int { return cmp.Or(cmp.Compare(c.Basis, b.Basis), cmp.Compare(b.End, c.End)) })
	each(chats, u.chat)
	// Version 1 did not add logs up by turn, so no sum can be set against them.
	for _, a := range u.agents {
		if until := a.usage.logs.last(); until != 0 {
			u.forgotten.put(now, agentKey(a.id()), counted{Logs: until})
		}
	}
	each(turns, u.sum)
	each(calls, u.call)
	each(nodes, func(n v1Node) { u.node(n, calls) })
	for _, s := range decode[storedSeed](&u, "seed") {
		u.tracker.update(u.restore(storedRecord{Seed: &s}))
	}
	for _, t := range u.turns {
		t.opened = true
		t.spanID = t.id
	}
	return u.Assembler, len(entries) - u.read
}

type upgrade struct {
	*Assembler
	entries  map[string][]byte
	read     int
	oldNodes map[lineage.Span]v1Node
}

func decode[T any](u *upgrade, kind string) (decoded []T) {
	for _, key := range slices.Sorted(maps.Keys(u.entries)) {
		var value T
		if strings.HasPrefix(key, kind+"/") && json.Unmarshal(u.entries[key], &value) == nil {
			decoded, u.read = append(decoded, value), u.read+1
		}
	}
	return decoded
}

// v1Sources takes the most telling source, which is all that version 1 kept.
func v1Sources(best uint8) event.Source { return event.Source(1 << min(best, v1FromLog) >> 1) }

func (p v1Place) destination() *destination {
	if !p.Fixed {
		return nil
	}
	return &destination{p.Trace, p.Session, p.Dropped}
}

func (r v1Request) upgraded() *event.Request {
	request := &event.Request{Span: r.Span, Parent: r.Parent, Launch: r.Launch}
	if r.InProcess {
		request.Transport = event.InProcess
	} else if r.SharedServer {
		request.Transport = event.SharedSocket
	}
	return request
}

func (u *upgrade) hear(who stamp.Emitter, traits event.Traits, source uint8) *agent {
	if side := event.Side(traits.Role); who.Parent == "" && (side == event.Review || side == event.Guardian) {
		traits.Role, traits.Side = "", side
	}
	a := u.describe(who, traits)
	a.sources |= v1Sources(source)
	return a
}

func (u *upgrade) ghost(g v1Ghost) {
	if g.Lineage.Agent == "" {
		return
	}
	a := u.hear(g.Lineage, event.Traits{Name: g.Name, Role: g.Role}, g.Source)
	a.hookLaunch, a.sharedServer, a.usage.logs.until, a.usage.unlogged = g.HookLaunch, g.SharedServer, g.LoggedUntil, g.Unlogged
	for _, t := range g.Turns {
		left := u.emittedTurn(a, t.Place.ID, t.Place)
		left.spent, left.summed = t.Spent, t.Summed
	}
	for _, in := range g.Calls {
		each(in.IDs, u.addTombstone)
	}
	for _, alias := range g.Aliases {
		u.addTombstone(alias.Key)
	}
	each(g.Chats, u.addTombstone)
	for _, callDigest := range g.CallDigests {
		u.addTombstone(hadResultOf(a.id(), callDigest))
	}
	if s := g.Spawn; s != nil {
		u.call(v1Call{
			Place: s.Place, Agent: s.Caller, Basis: v1ByResult, Tool: event.Tool{Kind: event.SpawnTool, Call: s.Call},
			Span: s.Span, Spawn: stamp.Spawn{Status: stamp.Linked, Child: a.id()},
		})
	}
}

// emittedTurn has no times, so no work finds it by time.
func (u *upgrade) emittedTurn(a *agent, id lineage.SpanID, at v1Place) *turn {
	if t := u.turns[id]; t != nil {
		return t
	}
	return u.addTurn(&turn{id: id, agent: a, state: emitted, to: &destination{at.Trace, at.Session, at.Dropped}, parent: at.Parent})
}

func (u *upgrade) agentRecord(old v1Agent) {
	if old.Lineage.Agent == "" {
		return
	}
	if old.Traits.Title {
		old.Traits.Side = event.Title
	}
	a := u.hear(old.Lineage, old.Traits.Traits, old.Source)
	a.launch, a.hookLaunch, a.sharedServer, a.unsampled, a.active = old.Origin.restore(), old.HookLaunch, old.SharedServer, old.Unsampled, old.Active
	for _, request := range old.Attempts {
		a.timeline.addAttempt(attempt{Interval: request.Interval, Logged: request.Logged, cause: request.Cause, kind: loggedRequest})
	}
}

func (u *upgrade) turn(old v1Turn) {
	a, id := u.agent(old.Agent), turnID(old.ID)
	u.dropTurns(a, func(t *turn) bool { return t.id == id }) // its ghost's copy
	t := &turn{id: id, name: old.ID, agent: a, state: mentioned, Interval: old.Interval, trace: old.Trace, spent: old.SpentBefore, to: old.Place.destination()}
	if t.useModel(old.Model); old.Review {
		t.kind = event.ReviewTurn
	}
	if old.Trace != (lineage.TraceID{}) {
		a.sources |= event.FromSpan
	}
	if old.Resource != nil || t.to != nil {
		t.launch = new(*a.launch)
		t.launch.Resource = cmp.Or(string(old.Resource), a.launch.Resource)
	}
	if old.Place.Told && t.to != nil && a != u.unowned {
		if t.state, t.parent = emitted, old.Place.Parent; !old.Ended.IsZero() {
			t.outcome = cmp.Or(old.Outcome, event.Completed) // all that matters now is that it is over
		}
	} else {
		t.reopen(old, u.now)
	}
	u.addTurn(t)
}

func (t *turn) reopen(old v1Turn, now time.Time) {
	t.sum, t.turnFacts = old.Sum, &turnFacts{
		came: now, content: old.Content, claim: byRecord, above: old.Above, sentIn: old.SentBy, initial: old.Initial,
		progress: progress{outcome: old.Outcome, cause: old.Cause},
	}
	if old.ByHook {
		t.claim = byHook
	}
	if old.Initial {
		t.Start = cmp.Or(t.Start, t.agent.active.Start)
	}
	if i := slices.IndexFunc(old.Requests, func(r v1Request) bool { return t.mayBeIn(r.Span.Trace) }); i >= 0 {
		t.request = old.Requests[i].upgraded()
	}
	if old.Needed || old.Initial || t.request != nil || t.to != nil || old.Trace != (lineage.TraceID{}) {
		t.state = running
	}
	for sign, given := range map[event.Sign]bool{event.Stopping: old.Stopped, event.Interrupt: old.Interrupt, event.Stated: old.Outcome != ""} {
		if given {
			t.progress.sign(sign, max(t.End, t.agent.active.End))
		}
	}
	if !old.Ended.IsZero() {
		t.progress.ended = max(old.End, 1)
	}
}

// prompts had no times, so each goes to an open turn in its trace, or else before the agent's work.
func (u *upgrade) prompts(old v1Agent) {
	a := u.agent(old.Lineage.Agent)
	for _, p := range old.Prompts {
		i := slices.IndexFunc(a.turns, func(t *turn) bool { return t.state == running && t.content.Input == "" && t.mayBeIn(p.Within.Trace) })
		if i >= 0 {
			a.turns[i].content.Input = p.Text
		} else if a != u.unowned && !a.sources.Has(event.FromSpan) {
			u.mergePrompt(event.Prompt{Agent: a.id(), At: old.Active.Start, Text: p.Text})
		}
	}
}

func (u *upgrade) chat(old v1Chat) {
	a, t := u.agent(old.Agent), u.turns[turnID(old.Turn)]
	if t != nil {
		a = t.agent
	}
	c := &chat{work: u.newWork(a, old.Interval), id: old.Place.ID, basis: chatBasis(old.Basis), model: event.Model{Name: old.Model}, tokens: old.Tokens}
	open := false
	switch c.basis {
	case bySum:
		// It cancels the spans of its time, and as many tokens of later logs.
		a.usage.logs.until, a.usage.unlogged = max(a.usage.logs.until, old.End), a.usage.unlogged.Plus(old.Tokens)
	case bySpan:
		if c.named, open = old.Turn, !old.Place.Told; old.Counted {
			a.usage.countSpan(newModelCall(old.Interval, old.Tokens))
		}
		if t != nil {
			t.noteOldCall(old)
		}
	case byLog:
		if old.Counted {
			a.usage.logs.add(newModelCall(event.Instant(old.End), old.Tokens))
		} else {
			c.Start, c.tokens = 0, a.usage.countLog(old.End, old.Tokens)
			open = c.tokens.Known() && a != u.unowned
		}
	}
	if open {
		u.addChat(c)
	} else {
		u.addTombstone(c.id)
	}
}

func (t *turn) noteOldCall(old v1Chat) {
	if old.Counted {
		t.spent = t.spent.Plus(old.Tokens)
	}
	if t.state == emitted {
		return
	}
	if t.progress.asked = max(t.progress.asked, old.Start); old.Tokens.Known() {
		t.progress.answered = max(t.progress.answered, old.End)
	}
}

// sum covers a turn whose sum had come, and had not been set against its model calls.
func (u *upgrade) sum(old v1Turn) {
	if t := u.turns[turnID(old.ID)]; old.Sum != nil && !old.Summed && !t.agent.sources.Has(event.FromLog) {
		c := &chat{work: u.newWork(t.agent, t.Interval), id: sumID(t.id), basis: bySum, tokens: *old.Sum}
		c.named = t.name
		u.addChat(c)
	}
}

func (u *upgrade) call(old v1Call) {
	a := u.agent(old.Agent)
	c := &call{
		work: u.newWork(a, old.Interval), id: old.Place.ID, state: confirmed, tool: old.Tool, resultSpan: old.Span, toolSpan: old.Outer, spawn: old.Spawn,
		callFacts: &callFacts{aborted: old.Aborted, above: u.oldNodes[old.Outer].Parent, cause: old.Cause, child: old.Child, content: old.Content},
	}
	if a == u.unowned || u.calls[c.id] != nil || (old.Basis == v1ByHook && old.Place.Told) {
		return
	}
	c.named, c.Trace = old.Turn, cmp.Or(old.Span.Trace, old.Outer.Trace)
	if !old.Outer.IsZero() {
		c.queued = max(old.Start, 1)
	}
	if strings.HasPrefix(old.Child.Name, event.RootName+"/") {
		c.returned = old.Child.Name
	}
	switch old.Basis {
	case v1ByHook:
		c.state, c.sources = provisional, event.FromHook
	case v1ByResult:
		if c.sources = event.FromSpan; old.Logged {
			c.sources = event.FromLog
		}
		u.addTombstone(hadResult(a.id(), c.tool.Call))
	default:
		u.addTombstone(lacksResult(a.id(), c.tool.Call))
	}
	if old.Key != c.id {
		u.addTombstone(old.Key)
	}
	if c.tool.Name == "followup_task" || c.tool.Name == "send_input" {
		c.tool.Kind = event.TaskTool
	}
	if !old.Place.Told {
		u.addCall(c)
		u.index(c)
		return
	}
	if c.turn = u.turnNamed(old.Turn, a); c.turn == nil || c.turn.to == nil {
		c.turn = u.emittedTurn(a, spanID("upgraded", string(a.id()), string(old.Place.Trace[:])), old.Place)
	}
	u.index(c)
	u.retire(c)
}

func (u *upgrade) node(old v1Node, calls []v1Call) {
	n := event.Node{Kind: event.LinkNode, Span: old.Span, Parent: old.Parent}
	parent, says := lineage.NewSpan(old.Span.Trace, old.Parent), old.Detail
	switch old.Kind {
	case "foreign":
		u.nodes.add(u.now, launcherKey(old.Span.Trace), node{kind: launcherNode})
		return
	case "request":
		u.mergeRequest(*says.Request.upgraded())
		return
	case "tool":
		if !old.Used {
			u.mergeToolSpan(event.ToolSpan{
				Span: old.Span, Parent: old.Parent, Agent: says.Agent, Turn: old.Turn, Tool: says.Tool, Interval: says.Interval, Aborted: says.Aborted,
			})
		}
		return
	case "usage":
		if stream, found := u.oldNodes[parent]; found {
			u.addChild(lineage.NewSpan(parent.Trace, stream.Parent), node{kind: event.StreamNode, next: parent.ID})
		}
		n.Kind, n.Detail = event.UsageNode, event.Detail{At: says.End, Tokens: says.Tokens}
	case "script":
		n.Kind, n.Detail = event.ScriptNode, event.Detail{Turn: old.Turn, Cell: says.Cell}
		if i := slices.IndexFunc(calls, func(c v1Call) bool { return c.Span == parent }); i >= 0 {
			n.Detail.Call = calls[i].Tool.Call
		}
	case "cell":
		n.Kind, n.Detail.Cell = event.CellNode, says.Cell
	case "guardian":
		n.Kind, n.Detail = event.GuardianNode, event.Detail{Agent: says.Agent, At: event.Time(old.Came.UnixNano())}
	case "turn", "work":
		if t := u.turns[turnID(old.Turn)]; t != nil {
			n.Kind, n.Detail = turnNode, event.Detail{Turn: old.Turn, Agent: t.agent.id()}
		}
	}
	u.mergeNode(n)
}

// UpgradeRecord converts a record of version 2, 3 or 4.
func UpgradeRecord(version int, value []byte) ([]byte, error) {
	unmarshal := json.Unmarshal
	if version == 4 {
		unmarshal = decoder.Unmarshal
	}
	var r storedRecord
	if err := unmarshal(value, &r); err != nil {
		return nil, err
	}
	// Before version 5, every turn counted as begun here, and its spans named it by its own ID.
	if r.Turn != nil {
		r.Turn.Opened = true
		r.Turn.SpanID = r.Turn.ID
	}
	return encoder.Marshal(r)
}

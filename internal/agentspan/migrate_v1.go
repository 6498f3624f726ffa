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

// MigrateV1 reads one tenant's entries of version 1 of the stored format. It returns an Assembler
// whose first Save gives all of them in today's format, and how many entries were unreadable.
func MigrateV1(now time.Time, entries map[string][]byte) (as *Assembler, unreadable int) {
	m := &v1Migration{
		Assembler: New(Options{Stored: true}),
		entries:   entries,
		oldNodes:  map[lineage.Span]v1Node{},
	}
	m.now = now
	ghosts := decodeV1[v1Ghost](m, "ghost")
	agents := decodeV1[v1Agent](m, "agent")
	turns := decodeV1[v1Turn](m, "turn")
	chats := decodeV1[v1Chat](m, "chat")
	calls := decodeV1[v1Call](m, "call")
	nodes := decodeV1[v1Node](m, "node")
	seeds := decodeV1[storedSeed](m, "seed")
	for _, n := range nodes {
		m.oldNodes[n.Span] = n
	}
	// Spans go before logs, which cancel the spans that were counted.
	slices.SortStableFunc(chats, func(b, c v1Chat) int {
		return cmp.Or(cmp.Compare(c.Basis, b.Basis), cmp.Compare(b.End, c.End))
	})

	// Each step relies on the steps before it.
	each(ghosts, m.convertGhost)
	each(agents, m.convertAgent)
	each(turns, m.convertTurn)
	each(agents, m.convertPrompts)
	each(chats, m.convertChat)
	m.shieldLogsFromSums()
	each(turns, m.convertSum)
	each(calls, m.convertCall)
	for _, n := range nodes {
		m.convertNode(n, calls)
	}
	for _, s := range seeds {
		m.tracker.update(m.restore(storedRecord{Seed: &s}))
	}
	// Every turn counted as begun here, and its spans named it by its own ID.
	for _, t := range m.turns {
		t.opened = true
		t.spanID = t.id
	}
	return m.Assembler, len(entries) - m.decoded
}

// v1Migration fills a new Assembler from one tenant's entries.
type v1Migration struct {
	*Assembler
	entries map[string][]byte
	// decoded counts the entries that were readable.
	decoded  int
	oldNodes map[lineage.Span]v1Node
}

// decodeV1 returns the readable entries of one kind, in the order of their keys.
func decodeV1[T any](m *v1Migration, kind string) (values []T) {
	for _, key := range slices.Sorted(maps.Keys(m.entries)) {
		if !strings.HasPrefix(key, kind+"/") {
			continue
		}
		var value T
		if json.Unmarshal(m.entries[key], &value) == nil {
			values = append(values, value)
			m.decoded++
		}
	}
	return values
}

func (m *v1Migration) describeAgent(who stamp.Emitter, traits event.Traits, source v1Source) *agent {
	// Version 1 kept the kind of a side thread as its role.
	side := event.Side(traits.Role)
	if who.Parent == "" && (side == event.Review || side == event.Guardian) {
		traits.Role = ""
		traits.Side = side
	}
	a := m.describe(who, traits)
	a.sources |= source.converted()
	return a
}

func (m *v1Migration) convertGhost(old v1Ghost) {
	if old.Lineage.Agent == "" {
		return
	}
	a := m.describeAgent(old.Lineage, event.Traits{Name: old.Name, Role: old.Role}, old.Source)
	a.hookLaunch = old.HookLaunch
	a.sharedServer = old.SharedServer
	a.usage.logs.until = old.LoggedUntil
	a.credit.tokens = old.Unlogged
	for _, oldTurn := range old.Turns {
		t := m.emittedTurn(a, oldTurn.Place.ID, oldTurn.Place)
		t.spent = oldTurn.Spent
		t.summed = oldTurn.Summed
	}
	for _, calls := range old.Calls {
		each(calls.IDs, m.addTombstone)
	}
	for _, alias := range old.Aliases {
		m.addTombstone(alias.Key)
	}
	each(old.Chats, m.addTombstone)
	for _, callDigest := range old.CallDigests {
		m.addTombstone(hadResultOf(a.id(), callDigest))
	}
	if spawn := old.Spawn; spawn != nil {
		m.convertCall(v1Call{
			Place: spawn.Place,
			Agent: spawn.Caller,
			Basis: v1ByResult,
			Tool:  event.Tool{Kind: event.SpawnTool, Call: spawn.Call},
			Span:  spawn.Span,
			Spawn: stamp.Spawn{Status: stamp.Linked, Child: a.id()},
		})
	}
}

// emittedTurn finds a turn, or makes one that has been emitted. A new one has no times, so no work finds it by time.
func (m *v1Migration) emittedTurn(a *agent, id lineage.SpanID, place v1Place) *turn {
	if t := m.turns[id]; t != nil {
		return t
	}
	return m.addTurn(&turn{
		id:          id,
		agent:       a,
		state:       emitted,
		destination: place.restore(),
		parent:      place.Parent,
	})
}

func (m *v1Migration) convertAgent(old v1Agent) {
	if old.Lineage.Agent == "" {
		return
	}
	if old.Traits.Title {
		old.Traits.Side = event.Title
	}
	a := m.describeAgent(old.Lineage, old.Traits.Traits, old.Source)
	a.launch = old.Origin.restore()
	a.hookLaunch = old.HookLaunch
	a.sharedServer = old.SharedServer
	a.unsampled = old.Unsampled
	a.active = old.Active
	for _, request := range old.Attempts {
		a.timeline.addAttempt(attempt{Interval: request.Interval, Logged: request.Logged, cause: request.Cause, kind: loggedRequest})
	}
}

func (m *v1Migration) convertTurn(old v1Turn) {
	a := m.agent(old.Agent)
	id := turnID(old.ID)
	m.dropTurns(a, func(t *turn) bool { return t.id == id }) // The agent's ghost may have had a copy.
	t := &turn{
		id:       id,
		name:     old.ID,
		agent:    a,
		state:    mentioned,
		Interval: old.Interval,
		trace:    old.Trace,
		spent:    old.SpentBefore,
	}
	if old.Place.Routed {
		t.destination = old.Place.restore()
	}
	t.useModel(old.Model)
	if old.Review {
		t.kind = event.ReviewTurn
	}
	if t.hasSpans() {
		a.sources |= event.FromSpan
	}
	if old.Resource != nil || t.isRouted() {
		t.launch = new(*a.launch)
		t.launch.Resource = cmp.Or(string(old.Resource), a.launch.Resource)
	}
	if old.Place.Emitted && t.isRouted() && a != m.unowned {
		t.state = emitted
		t.parent = old.Place.Parent
		if !old.Ended.IsZero() {
			t.outcome = cmp.Or(old.Outcome, event.Completed) // All that matters now is that the turn is over.
		}
	} else {
		m.fillOpenTurn(t, old)
	}
	m.addTurn(t)
}

func (m *v1Migration) fillOpenTurn(t *turn, old v1Turn) {
	t.sum = old.Sum
	t.turnFacts = &turnFacts{
		arrived:     m.now,
		content:     old.Content,
		claim:       byRecord,
		codexParent: old.Above,
		sentIn:      old.SentBy,
		initial:     old.Initial,
		progress:    progress{outcome: old.Outcome, cause: old.Cause},
	}
	if old.ByHook {
		t.claim = byHook
	}
	if old.Initial {
		t.Start = cmp.Or(t.Start, t.agent.active.Start)
	}
	for _, request := range old.Requests {
		if t.mayBeIn(request.Span.Trace) {
			t.request = request.converted()
			break
		}
	}
	if old.Needed || old.Initial || t.request != nil || t.isRouted() || t.hasSpans() {
		t.state = running
	}
	// Version 1 kept no time for a sign.
	signedAt := max(t.End, t.agent.active.End)
	if old.Stopped {
		t.progress.sign(event.Stopping, signedAt)
	}
	if old.Interrupt {
		t.progress.sign(event.Interrupt, signedAt)
	}
	if old.Outcome != "" {
		t.progress.sign(event.Stated, signedAt)
	}
	if !old.Ended.IsZero() {
		t.progress.spanEnd = max(old.End, unknownTime)
	}
}

// convertPrompts gives each prompt to an open turn in its trace, or else puts it before the agent's work. Prompts had no times.
func (m *v1Migration) convertPrompts(old v1Agent) {
	a := m.agent(old.Lineage.Agent)
	for _, p := range old.Prompts {
		i := slices.IndexFunc(a.turns, func(t *turn) bool {
			return t.state == running && t.content.Input == "" && t.mayBeIn(p.Within.Trace)
		})
		if i >= 0 {
			a.turns[i].content.Input = p.Text
		} else if a != m.unowned && !a.sources.Has(event.FromSpan) {
			m.mergePrompt(event.Prompt{Agent: a.id(), At: old.Active.Start, Text: p.Text})
		}
	}
}

func (m *v1Migration) convertChat(old v1Chat) {
	a := m.agent(old.Agent)
	t := m.turns[turnID(old.Turn)]
	if t != nil {
		a = t.agent
	}
	c := &chat{
		work:   m.newWork(a, old.Interval),
		id:     old.Place.ID,
		basis:  chatBasis(old.Basis),
		model:  event.Model{Name: old.Model},
		tokens: old.Tokens,
	}
	isOpen := false
	switch c.basis {
	case bySum:
		// A sum cancels the spans of its time, and as many tokens of later logs.
		a.usage.logs.until = max(a.usage.logs.until, old.End)
		a.credit.tokens = a.credit.tokens.Plus(old.Tokens)
	case bySpan:
		c.named = old.Turn
		isOpen = !old.Place.Emitted
		if old.Counted {
			a.usage.countSpan(newModelCall(old.Interval, old.Tokens))
		}
		if t != nil {
			old.addTo(t)
		}
	case byLog:
		if old.Counted {
			a.usage.logs.add(newModelCall(event.Instant(old.End), old.Tokens))
		} else {
			c.Start = 0
			c.tokens = a.credit.spend(a.usage.countLog(old.End, old.Tokens))
			isOpen = c.tokens.Known() && a != m.unowned
		}
	}
	if isOpen {
		m.addChat(c)
	} else {
		m.addTombstone(c.id)
	}
}

// addTo adds a model call's span to the usage and the progress of its turn.
func (old v1Chat) addTo(t *turn) {
	if old.Counted {
		t.spent = t.spent.Plus(old.Tokens)
	}
	if t.state == emitted {
		return
	}
	t.progress.lastCallStart = max(t.progress.lastCallStart, old.Start)
	if old.Tokens.Known() {
		t.progress.lastAnswer = max(t.progress.lastAnswer, old.End)
	}
}

// shieldLogsFromSums marks the logs so far as those of a forgotten agent, so that no sum counts their usage again.
// Version 1 did not add logs up by turn, so no sum can be set against them.
func (m *v1Migration) shieldLogsFromSums() {
	for _, a := range m.agents {
		if until := a.usage.logs.last(); until != 0 {
			m.forgotten.put(m.now, agentKey(a.id()), countedUntil{Logs: until})
		}
	}
}

// convertSum is for a turn whose sum had come, and had not been set against its model calls.
func (m *v1Migration) convertSum(old v1Turn) {
	t := m.turns[turnID(old.ID)]
	if old.Sum == nil || old.Summed || t.agent.sources.Has(event.FromLog) {
		return
	}
	c := &chat{work: m.newWork(t.agent, t.Interval), id: sumID(t.id), basis: bySum, tokens: *old.Sum}
	c.named = t.name
	m.addChat(c)
}

func (m *v1Migration) convertCall(old v1Call) {
	a := m.agent(old.Agent)
	isRepeat := m.calls[old.Place.ID] != nil
	isEmittedHook := old.Basis == v1ByHook && old.Place.Emitted
	if a == m.unowned || isRepeat || isEmittedHook {
		return
	}
	c := m.newCall(a, old)
	switch old.Basis {
	case v1ByHook:
		c.state = provisional
		c.sources = event.FromHook
	case v1ByResult:
		c.sources = event.FromSpan
		if old.Logged {
			c.sources = event.FromLog
		}
		m.addTombstone(hadResult(a.id(), c.tool.Call))
	default:
		m.addTombstone(lacksResult(a.id(), c.tool.Call))
	}
	if old.Key != c.id {
		m.addTombstone(old.Key)
	}
	if !old.Place.Emitted {
		m.addCall(c)
		m.index(c)
		return
	}
	c.turn = m.turnNamed(old.Turn, a)
	if c.turn == nil || !c.turn.isRouted() {
		standInID := spanID("upgraded", string(a.id()), string(old.Place.Trace[:]))
		c.turn = m.emittedTurn(a, standInID, old.Place)
	}
	m.index(c)
	m.retire(c)
}

func (m *v1Migration) newCall(a *agent, old v1Call) *call {
	c := &call{
		work:       m.newWork(a, old.Interval),
		id:         old.Place.ID,
		state:      confirmed,
		tool:       old.Tool,
		resultSpan: old.Span,
		toolSpan:   old.Outer,
		spawn:      old.Spawn,
		callFacts: &callFacts{
			aborted:     old.Aborted,
			codexParent: m.oldNodes[old.Outer].Parent,
			cause:       old.Cause,
			child:       old.Child,
			content:     old.Content,
		},
	}
	c.named = old.Turn
	c.Trace = cmp.Or(old.Span.Trace, old.Outer.Trace)
	if !old.Outer.IsZero() {
		c.queued = max(old.Start, unknownTime)
	}
	if strings.HasPrefix(old.Child.Name, event.RootName+"/") {
		c.returned = old.Child.Name
	}
	if c.tool.Name == "followup_task" || c.tool.Name == "send_input" {
		c.tool.Kind = event.TaskTool
	}
	return c
}

// convertNode merges the event that today's reader would have made of the node's span.
func (m *v1Migration) convertNode(old v1Node, calls []v1Call) {
	n := event.Node{Kind: event.LinkNode, Span: old.Span, Parent: old.Parent}
	parent := lineage.NewSpan(old.Span.Trace, old.Parent)
	detail := old.Detail
	switch old.Kind {
	case "foreign":
		m.nodes.add(m.now, launcherKey(old.Span.Trace), node{kind: launcherNode})
		return
	case "request":
		m.mergeRequest(*detail.Request.converted())
		return
	case "tool":
		if !old.Used {
			m.mergeToolSpan(event.ToolSpan{
				Span:     old.Span,
				Parent:   old.Parent,
				Agent:    detail.Agent,
				Turn:     old.Turn,
				Tool:     detail.Tool,
				Interval: detail.Interval,
				Aborted:  detail.Aborted,
			})
		}
		return
	case "usage":
		if stream, found := m.oldNodes[parent]; found {
			m.addChild(lineage.NewSpan(parent.Trace, stream.Parent), node{kind: event.StreamNode, next: parent.ID})
		}
		n.Kind = event.UsageNode
		n.Detail = event.Detail{At: detail.End, Tokens: detail.Tokens}
	case "script":
		n.Kind = event.ScriptNode
		n.Detail = event.Detail{Turn: old.Turn, Cell: detail.Cell}
		if i := slices.IndexFunc(calls, func(c v1Call) bool { return c.Span == parent }); i >= 0 {
			n.Detail.Call = calls[i].Tool.Call
		}
	case "cell":
		n.Kind = event.CellNode
		n.Detail = event.Detail{Cell: detail.Cell}
	case "guardian":
		n.Kind = event.GuardianNode
		n.Detail = event.Detail{Agent: detail.Agent, At: event.Time(old.Came.UnixNano())}
	case "turn", "work":
		if t := m.turns[turnID(old.Turn)]; t != nil {
			n.Kind = turnNode
			n.Detail = event.Detail{Turn: old.Turn, Agent: t.agent.id()}
		}
	}
	m.mergeNode(n)
}

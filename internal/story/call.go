package story

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// basis is what a call or a chat is known from.
type basis string

const (
	byResult basis = "result"
	// byHook only lends its turn and its content to a call that is known otherwise.
	byHook basis = "hook"
	// byStandIn is a call's own span, or its hook, when no result came.
	byStandIn      basis = "stand_in"
	bySpan         basis = "span"
	byLog          basis = "log"
	byUnsampledLog basis = "unsampled_log"
	byWarmup       basis = "warmup"
	bySum          basis = "sum"
)

type call struct {
	bookkeeping
	Place place `json:"place"`
	// Key is Place.ID, unless the call has taken a stand-in's place.
	Key   lineage.SpanID  `json:"key"`
	Agent lineage.AgentID `json:"agent"`
	Basis basis           `json:"basis"`
	Tool  Tool            `json:"tool"`
	// Span bears the result, and Outer is the call's own span above it.
	Span  lineage.Span `json:"span,omitzero"`
	Outer lineage.Span `json:"outer,omitzero"`
	Turn  TurnID       `json:"turn,omitzero"`
	// Script is the span that bears the result of the script that made the call.
	Script lineage.Span `json:"script,omitzero"`
	Interval
	Logged bool `json:"logged,omitzero"`
	// Aborted is Codex's word that no result will come.
	Aborted bool `json:"aborted,omitzero"`
	// Repeated marks a hook that stands for more than one call.
	Repeated bool        `json:"repeated,omitzero"`
	Cause    Cause       `json:"cause,omitzero"`
	Spawn    stamp.Spawn `json:"spawn,omitzero"`
	Child    Traits      `json:"child,omitzero"`
	Content  Content     `json:"content,omitzero"`
	Came     time.Time   `json:"came"`
}

// trace returns Codex's trace of the call, if known.
func (c *call) trace() lineage.TraceID { return cmp.Or(c.Span.Trace, c.Outer.Trace) }

func (e *Returned) key() lineage.SpanID {
	identity := spanText(e.Span)
	if e.Source == FromHook {
		identity = "hook " + string(e.Turn) + " " + string(e.Spawn.Child)
	} else if e.Span.IsZero() {
		identity = e.Serial
	}
	return spanID("call", string(e.Agent), string(e.Tool.Call), identity)
}

func (e *Returned) apply(s *Story) {
	a := s.agent(e.Agent)
	key := e.key()
	c := s.calls[key]
	if c == nil {
		c = &call{Key: key, Place: place{ID: key}, Agent: e.Agent, Basis: byResult, Tool: e.Tool, Span: e.Span, Turn: e.Turn, Came: s.now}
		if e.Source == FromHook {
			c.Basis = byHook
		} else if i := slices.IndexFunc(a.calls[e.Tool.Call], e.answers); i >= 0 {
			s.succeed(c, a.calls[e.Tool.Call][i])
		} else {
			s.recallCall(c, key)
		}
		s.indexCall(a, c)
		s.change(c)
	} else if e.Source == FromHook && c.Content != e.Content {
		set(s, c, &c.Repeated, true)
	}
	set(s, c, &c.Logged, e.Source == FromLog)
	if c.Outer.IsZero() && (e.Source == FromSpan || c.End == 0) {
		set(s, c, &c.Interval, e.Interval)
	}
	fill(s, c, &c.Cause, e.Cause)
	fill(s, c, &c.Cause.Refusal, e.Cause.Refusal) // only the log has it
	set(s, c, &c.Child, e.Child)
	if c.Spawn.Status != stamp.Linked {
		set(s, c, &c.Spawn, e.Spawn)
	}
	if !c.Place.Told {
		fill(s, c, &c.Content, e.Content)
	}
	if child := e.Spawn.Child; child != "" {
		s.adopt(a, child, c)
	}
	if e.Started != "" && !e.Span.IsZero() {
		TurnNote{Turn: e.Started, SentBy: e.Span}.apply(s)
	}
}

// adopt takes a child's lineage from the stamp on its spawn's result.
func (s *Story) adopt(parent *agent, id lineage.AgentID, c *call) {
	verdict := lineage.Verdict{
		Agent: id, Session: parent.Lineage.Session, Parent: parent.id(), Call: c.Tool.Call,
		SpawnSpan: c.Span, Scope: lineage.ScopeSpawn, Depth: parent.Lineage.Depth,
	}
	if verdict.Depth != lineage.UnknownDepth {
		verdict.Depth++
	}
	child := s.describe(stamp.Emitter{Verdict: verdict})
	s.learnTraits(child, c.Child)
	if c.Basis != byHook && child.Lineage.Parent == parent.id() && child.Lineage.Call == c.Tool.Call {
		child.spawn = c
	}
}

func (s *Story) indexCall(a *agent, c *call) {
	s.calls[c.Key], s.places[c.Place.ID] = c, &c.Place
	if a.calls == nil {
		a.calls = map[lineage.CallID][]*call{}
	}
	a.calls[c.Tool.Call] = append(a.calls[c.Tool.Call], c)
	s.indexCallAt(c, c.Span)
	s.indexCallAt(c, c.Outer)
	if !c.Place.Told {
		s.openCalls = append(s.openCalls, c)
	}
}

func (s *Story) indexCallAt(c *call, span lineage.Span) {
	if !span.IsZero() && !slices.Contains(s.callsAt[span], c) {
		s.callsAt[span] = append(s.callsAt[span], c)
	}
}

// callAt returns the one call that a span belongs to.
func (s *Story) callAt(span lineage.Span) *call {
	if calls := s.callsAt[span]; len(calls) == 1 {
		return calls[0]
	}
	return nil
}

// locate climbs from a call's result to its own span, its script and its turn.
func (s *Story) locate(c *call) {
	if c.gone || (c.Turn != "" && !c.Outer.IsZero() && (!c.Tool.Scripted || !c.Script.IsZero())) {
		return
	}
	for n := range s.ancestry(cmp.Or(c.Outer, c.Span)) {
		switch n.Kind {
		case ToolNode:
			owner := s.callAt(n.Span)
			taken := owner != nil && owner != c && owner.Basis != byStandIn
			if taken || n.Detail.Tool.Call != c.Tool.Call || (!c.Outer.IsZero() && c.Outer != n.Span) {
				return
			}
			s.claim(c, n)
		case CellNode:
			set(s, c, &c.Tool.Scripted, true)
			if script := s.scripts[scriptKey{c.Turn, n.Detail.Cell}]; script != nil && c.Turn != "" && n.Detail.Cell != "" {
				fill(s, c, &c.Script, script.above())
			}
		case ScriptNode:
			set(s, c, &c.Script, n.above())
			s.putInTurn(c, n.Turn)
			return
		case WorkNode:
		default:
			return
		}
		if s.putInTurn(c, n.Turn); n.Turn != "" && !c.Tool.Scripted {
			return
		}
	}
}

// claim makes a tool node a call's own span.
func (s *Story) claim(c *call, n *node) {
	if other := s.callAt(n.Span); other != nil && other != c && other.Basis == byStandIn && !c.Place.Fixed {
		s.succeed(c, other)
	}
	set(s, n, &n.Used, true)
	set(s, c, &c.Outer, n.Span)
	set(s, c, &c.Interval, n.Detail.Interval)
	set(s, c, &c.Tool.Scripted, n.Detail.Tool.Scripted)
	s.indexCallAt(c, n.Span)
}

// putInTurn also tells whose the turn is, which some releases say only when it ends.
func (s *Story) putInTurn(c *call, id TurnID) {
	if id != "" && c.Turn == "" {
		set(s, c, &c.Turn, id)
		s.assign(s.turn(id), c.Agent, false)
	}
}

// results returns the agent's calls with an ID, hooks aside.
func (a *agent) results(id lineage.CallID) []*call {
	return slices.DeleteFunc(slices.Clone(a.calls[id]), func(c *call) bool { return c.Basis == byHook })
}

// hookOf returns the hook that is about a call, if the call's ID leaves no doubt.
func (a *agent) hookOf(c *call) *call {
	same := a.calls[c.Tool.Call]
	if len(same) != 2 {
		return nil
	}
	hook := same[0]
	if hook == c {
		hook = same[1]
	}
	if hook.Basis != byHook || hook.Repeated {
		return nil
	}
	return hook
}

// useHooks runs when an agent's session closes. A hook stands in for a call
// only where nothing else could show it, since a review's hooks name the wrong agent.
func (s *Story) useHooks(a *agent) {
	toldBefore := s.ledgerOf(a.id()).CallDigests
	for id, same := range a.calls {
		onlyHooks := !slices.ContainsFunc(same, func(c *call) bool { return c.Basis != byHook }) && !hasID(toldBefore, callDigest(id))
		for _, c := range same {
			if c.Basis != byHook {
				if hook := a.hookOf(c); hook != nil {
					fill(s, c, &c.Turn, hook.Turn)
				}
			} else if onlyHooks && !c.Place.Told && !a.Unsampled && (s.bestSource(a) == FromHook || c.Spawn.Child != "") {
				set(s, c, &c.Basis, byStandIn)
			}
		}
	}
}

// retire ends a hook that has nothing more to lend.
func (s *Story) retire(hook *call) {
	hook.Place.Told, hook.Content = true, Content{}
	s.change(hook)
}

// turnOf returns a call's turn, if that is known to be its agent's.
func (s *Story) turnOf(c *call) *turn {
	if t := s.turns[c.Turn]; t != nil && t.Agent == c.Agent {
		return t
	}
	return nil
}

func (s *Story) tellCall(c *call, a *agent, m mood) {
	if c.Basis == byHook {
		return
	}
	if !s.routeCall(c, m) {
		return
	}
	if !c.Place.Dropped {
		detailed := s.described(a) && (c.Logged || c.Basis == byStandIn)
		if (m == patient && !detailed && !s.settled(c.Came)) || !s.attachCall(c, a, m) {
			return
		}
	}
	span := s.spanOf(ExecuteTool, a, s.turnOf(c))
	span.Interval, span.Tool, span.Cause, span.Spawn, span.Content = c.Interval, c.Tool, c.Cause, c.Spawn, c.Content
	if hook := a.hookOf(c); hook != nil {
		span.Content = Content{cmp.Or(c.Content.Input, hook.Content.Input), cmp.Or(c.Content.Output, hook.Content.Output)}
		s.retire(hook)
	}
	if c.Tool.Kind == SpawnTool && a.Lineage.Scope != "" {
		span.Spawn.Status = cmp.Or(span.Spawn.Status, stamp.Unlinked)
	}
	c.Content = Content{}
	s.emit(c, &c.Place, a, span)
}

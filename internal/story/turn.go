package story

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxRequests bounds the requests that are remembered of a turn. All but one only steer it.
const maxRequests = 8

type turn struct {
	bookkeeping
	Place place           `json:"place"`
	ID    TurnID          `json:"id"`
	Agent lineage.AgentID `json:"agent,omitzero"`
	// ByHook means that only a hook has named the agent.
	ByHook bool `json:"by_hook,omitzero"`
	// Trace is Codex's.
	Trace lineage.TraceID `json:"trace,omitzero"`
	// What may have started the turn.
	Above    lineage.SpanID `json:"above,omitzero"`
	SentBy   lineage.Span   `json:"sent_by,omitzero"`
	Requests []Request      `json:"requests,omitzero"`
	Initial  bool           `json:"initial,omitzero"`
	// Top means that the turn's parent, if any, is a launcher's span.
	Top bool `json:"top,omitzero"`
	// Past means that the session has closed since the turn began.
	Past bool `json:"past,omitzero"`
	// Review marks a turn that runs a review thread.
	Review bool `json:"review,omitzero"`
	// Needed means that some span has the turn as its parent.
	Needed bool `json:"needed,omitzero"`

	// Ended is when Codex's span came. Until then Interval spans what is known of the turn.
	Ended time.Time `json:"ended,omitzero"`
	Interval
	Model    string  `json:"model,omitzero"`
	Resource []byte  `json:"resource,omitzero"`
	Sum      *Tokens `json:"sum,omitzero"`
	// SpentBefore is the usage of its model calls that have been forgotten.
	SpentBefore Tokens `json:"spent_before,omitzero"`
	// Summed means that all of Sum is accounted for.
	Summed bool `json:"summed,omitzero"`

	Outcome   Outcome   `json:"outcome,omitzero"`
	Cause     Cause     `json:"cause,omitzero"`
	Stopped   bool      `json:"stopped,omitzero"`
	Interrupt bool      `json:"interrupt,omitzero"`
	Content   Content   `json:"content,omitzero"`
	Came      time.Time `json:"came"`

	chats []*chat
	open  bool
}

// turn returns a turn, which it creates if need be, and has Tell look at it again.
func (s *Story) turn(id TurnID) *turn {
	t := s.turns[id]
	if t == nil {
		t = &turn{ID: id, Place: place{ID: spanID("turn", string(id))}, Came: s.now}
		s.change(t)
	}
	s.indexTurn(t)
	return t
}

func (s *Story) indexTurn(t *turn) {
	s.turns[t.ID], s.places[t.Place.ID] = t, &t.Place
	if !t.open {
		t.open = true
		s.openTurns = append(s.openTurns, t)
	}
}

// assign gives a turn its agent. Only a hook's word is ever overruled.
func (s *Story) assign(t *turn, id lineage.AgentID, byHook bool) {
	if id != "" && (t.Agent == "" || (t.ByHook && !byHook && !t.Place.Fixed)) {
		if old := s.agents[t.Agent]; old != nil {
			old.turns = slices.DeleteFunc(old.turns, func(u *turn) bool { return u == t })
			maps.DeleteFunc(old.turnIn, func(_ lineage.TraceID, u *turn) bool { return u == t })
		}
		t.Agent, t.ByHook = id, byHook
		s.recallTurn(t)
		s.change(t)
		if s.agents[id] == nil {
			s.agent(id)
		}
		s.agents[id].turns = append(s.agents[id].turns, t)
	}
	if a := s.agents[t.Agent]; a != nil {
		a.noteTrace(t)
	}
}

func (a *agent) noteTrace(t *turn) {
	if t.Trace == (lineage.TraceID{}) || a.turnIn[t.Trace] != nil {
		return
	}
	if a.turnIn == nil {
		a.turnIn = map[lineage.TraceID]*turn{}
	}
	a.turnIn[t.Trace] = t
}

func (e TurnNote) apply(s *Story) {
	t := s.turn(e.Turn)
	fill(s, t, &t.Trace, e.Trace)
	if s.assign(t, e.Agent, e.ByHook); t.Agent != "" {
		s.agent(t.Agent)
	}
	fill(s, t, &t.SentBy, e.SentBy)
	fill(s, t, &t.Outcome, e.Outcome)
	fill(s, t, &t.Cause, e.Cause)
	set(s, t, &t.Initial, e.Initial)
	set(s, t, &t.Stopped, e.Stopped)
	set(s, t, &t.Interrupt, e.Interrupt)
	s.addContent(t, e.Content)
	s.stretch(t, e.During)
}

// addContent keeps the first prompt, since later ones only steer, and the last answer.
func (s *Story) addContent(t *turn, content Content) {
	if !t.Place.Told {
		fill(s, t, &t.Content.Input, content.Input)
		set(s, t, &t.Content.Output, content.Output)
	}
}

func (s *Story) stretch(t *turn, over Interval) {
	if known := t.Interval; t.Ended.IsZero() {
		known.Cover(over)
		set(s, t, &t.Interval, known)
	}
}

func (e TurnEnded) apply(s *Story) {
	Node{Kind: turnNode, Span: e.Span, Turn: e.Turn}.apply(s)
	TurnNote{Turn: e.Turn, Agent: e.Agent, Trace: e.Span.Trace}.apply(s)
	t := s.turns[e.Turn]
	if !t.Ended.IsZero() {
		return
	}
	t.Ended, t.Interval, t.Trace, t.Above = s.now, e.Interval, e.Span.Trace, e.Above
	t.Model, t.Sum, t.Resource, t.Review = e.Model, e.Sum, e.Origin.Resource, e.Review
	s.change(t)
}

func (e Requested) apply(s *Story) {
	if e.Parent != (lineage.SpanID{}) {
		Node{Kind: foreignNode, Span: lineage.Span{Trace: e.Span.Trace}}.apply(s)
	}
	if e.Turn == "" {
		// A review's request does not name the turn that it starts.
		Node{Kind: requestNode, Span: e.Span, Detail: &Detail{Request: &e.Request}}.apply(s)
		return
	}
	if t := s.turn(e.Turn); len(t.Requests) < maxRequests && !slices.Contains(t.Requests, e.Request) {
		t.Requests = append(t.Requests, e.Request)
		s.change(t)
	}
}

// real reports whether a turn is worth a span. A message or a hook can name
// one that never ran, or of which nothing else will come.
func (s *Story) real(t *turn, a *agent) bool {
	return t.Needed || t.Trace != (lineage.TraceID{}) || (t.ByHook && s.bestSource(a) == FromHook)
}

func (t *turn) outcome(a *agent) (Outcome, Cause) {
	last := a.lastAttempt(t.Interval).Cause
	switch {
	case t.Outcome == Failed:
		// Codex's own word is coarse (a 401 is a failed connection), except for these two.
		if last.Type == "" || t.Cause.Type != "" {
			last.Type = cmp.Or(t.Cause.Type, OtherError)
		}
		return Failed, last
	case t.Outcome != "":
		return t.Outcome, Cause{}
	case t.Sum == nil && (t.Interrupt || !t.Ended.IsZero()):
		return Interrupted, Cause{}
	case t.Ended.IsZero() && !t.Stopped:
		return Incomplete, Cause{}
	case t.Ended.IsZero():
		return Completed, Cause{}
	case last.Type != "":
		return Failed, last
	case a.Source != FromLog && t.endsUnanswered():
		return Failed, Cause{Type: StreamFailed}
	}
	return Completed, Cause{}
}

// endsUnanswered reports whether the turn's last model call has no usage,
// although the provider reports usage and none is missing from the sum. It is
// the only sign on spans of a stream that failed.
func (t *turn) endsUnanswered() bool {
	spent := t.spent()
	return len(t.chats) > 0 && !spent.none() && spent.core() == t.Sum.core() &&
		slices.MaxFunc(t.chats, func(b, c *chat) int { return cmp.Compare(b.Start, c.Start) }).Tokens == nil
}

// awaitsDetails reports whether the other signal may still add to a turn that has ended.
func (s *Story) awaitsDetails(t *turn, a *agent) bool {
	unexplained := t.Outcome == Failed && a.lastAttempt(t.Interval).Cause == Cause{}
	return t.Outcome == "" || unexplained || s.options.Content || !s.described(a)
}

// tellTurn reports whether nothing is left to do for the turn.
func (s *Story) tellTurn(t *turn, a *agent, m mood) bool {
	settled := m == final || s.settled(t.Ended)
	if !t.Place.Told {
		if !s.real(t, a) {
			return m == final
		}
		if !s.routeTurn(t, m) {
			return false
		}
		if !t.Place.Dropped {
			if (!settled && (t.Ended.IsZero() || s.awaitsDetails(t, a))) || !s.attachTurn(t, m) {
				return false
			}
		}
		s.emitTurn(t, a)
	}
	if t.Sum != nil && !t.Summed && settled {
		s.tellRestOfSum(t, a)
	}
	return t.Sum == nil || t.Summed
}

func (s *Story) emitTurn(t *turn, a *agent) {
	s.placePrompts(a)
	spawn := s.spawnCall(a, patient)
	span := s.spanOf(InvokeAgent, a, t)
	span.Interval, span.Content, span.Tokens = t.Interval, t.Content, cmp.Or(t.Sum, new(t.spent()))
	span.Outcome, span.Cause = t.outcome(a)
	if spawn != nil && spawn.Place.ID != t.Place.Parent && s.routeCall(spawn, patient) && !spawn.Place.Dropped {
		span.Link = lineage.Span{Trace: spawn.Place.Trace, ID: spawn.Place.ID}
	}
	t.Content = Content{}
	s.emit(t, &t.Place, a, span)
}

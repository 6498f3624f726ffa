package agentspan

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file finds what IDs prove to have started a turn, or to have made an agent.

// starter is what started a turn. At most one of call, turn and request is set, and the zero starter is none.
type starter struct {
	call    *call
	turn    *turn
	request *event.Request
	// side and serves are set if Codex started the turn for another agent.
	side   event.Side
	serves *agent
}

// startingTurn returns the turn whose trace a started turn shares. It is nil at the top, and for a call that has no turn yet.
func (by starter) startingTurn() *turn {
	if by.call != nil {
		return by.call.turn
	}
	return by.turn
}

// starterOf follows Codex's span of a turn upwards. While that span is held back, it uses the request or the message that names the turn.
func (as *Assembler) starterOf(t *turn) starter {
	bySpan := as.starterAt(t, lineage.NewSpan(t.trace, t.codexParent))
	if bySpan != (starter{}) {
		return bySpan
	}
	if t.claim == contested {
		return starter{} // A request or a message that names the turn may be for the other agent.
	}
	if t.wasStartedByItsRequest() {
		return starter{request: t.request}
	}
	if byMessage := as.starterAt(t, t.sentIn); byMessage.call != nil {
		return byMessage
	}
	return starter{}
}

// wasStartedByItsRequest reports whether the earliest request that names an open turn started it, and did not only steer it.
func (t *turn) wasStartedByItsRequest() bool {
	r := t.request
	return r != nil && r.Start <= t.Start && t.mayBeIn(r.Span.Trace)
}

// starterAt climbs from one of Codex's spans to the first call, request or turn, and returns that if it can have started a turn.
func (as *Assembler) starterAt(t *turn, from lineage.Span) starter {
	for span, n := range as.climb(from) {
		if c := as.callsIn[span]; c != nil {
			return starterFromCall(t, c)
		}
		switch n.kind {
		case requestNode:
			return starter{request: n.detail.request}
		case event.GuardianNode:
			return as.starterFromGuardian(n.details())
		case turnNode:
			return as.starterFromTurn(t, n.details())
		}
	}
	return starter{}
}

func starterFromCall(t *turn, c *call) starter {
	if c.state == provisional {
		return starter{}
	}
	// That one span is above another does not prove a spawn. Only lineage does.
	needsProof := c.tool.Kind == event.SpawnTool || t.initial
	if needsProof && !hasSpawned(c, t.agent) {
		return starter{}
	}
	return starter{call: c}
}

func (as *Assembler) starterFromGuardian(review event.Detail) starter {
	by := starter{side: event.Guardian, serves: as.agents[review.Agent]}
	if by.serves != nil {
		by.turn, _ = by.serves.turnAt(review.At, lineage.TraceID{})
	}
	return by
}

func (as *Assembler) starterFromTurn(t *turn, above event.Detail) starter {
	other := as.turnNamed(above.Turn, cmp.Or(as.agents[above.Agent], as.unowned))
	if other == nil || other == t || other.agent == as.unowned {
		return starter{}
	}
	if other.agent != t.agent && other.kind == event.ReviewTurn {
		return starter{turn: other, side: event.Review, serves: other.agent}
	}
	return starter{turn: other}
}

// hasSpawned reports whether a call has the IDs that lineage has proven of the child's spawn.
func hasSpawned(c *call, child *agent) bool {
	hasProvenIDs := child.lineage.Parent == c.agent.id() && child.lineage.Call == c.tool.Call
	namesOtherChild := c.spawn.Child != "" && c.spawn.Child != child.id()
	return hasProvenIDs && !namesOtherChild
}

// spawnOf returns the call that made an agent, or nil. The call ID in the agent's lineage
// may repeat, so the call must also have returned this child, or bear the spawn's span.
func (as *Assembler) spawnOf(a *agent) *call {
	if a.lineage.Scope != lineage.ScopeSpawn {
		return nil
	}
	byID := as.spawns[spawnKey{caller: a.lineage.Parent, child: string(a.id())}]
	byPath := as.spawns[spawnKey{caller: a.lineage.Parent, child: a.traits.Name}]
	anyFirstTurn := &turn{agent: a, turnFacts: &turnFacts{initial: true}}
	bySpan := as.starterAt(anyFirstTurn, a.lineage.SpawnSpan).call
	for _, c := range [...]*call{byID, byPath, bySpan} {
		if c != nil && hasSpawned(c, a) {
			return c
		}
	}
	return nil
}

// lacksSpawnCall reports whether a child's first task was sent in a span that no known call claims.
func (as *Assembler) lacksSpawnCall(t *turn) bool {
	if !t.initial || t.sentIn.IsZero() {
		return false
	}
	for span := range as.climb(t.sentIn) {
		if _, claimed := as.callsIn[span]; claimed {
			return false
		}
	}
	return as.spawnOf(t.agent) == nil
}

package history

import (
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file writes the table `model_call`.

// callRow is a row of the table, without its agent and number.
type callRow struct {
	callKind
	ended  micros
	tokens event.Tokens
}

// writeCalls replaces the agent's calls from the first that differs, and returns those that are not final.
func (w *rowWriter) writeCalls(
	id int64, existing existingAgent, session *agenttree.Session, agent *agenttree.Agent, p *agentProgress,
) []callRow {
	placeOf := p.locator(session, agent)
	finalSteps := chargedSteps(p.pending)
	// calls[i] has the number p.finalCalls+i. The calls that have just become final come first.
	calls := w.callRows(slices.Concat(finalSteps, chargedSteps(agent.Steps)), placeOf)
	finalCalls := calls[:len(finalSteps)]
	openCalls := calls[len(finalSteps):]

	unchanged := p.countWrittenCalls(calls)
	mayHaveStaleCalls := p.lastWrite == nil || unchanged < len(p.lastWrite.calls)
	if existing.exists() && mayHaveStaleCalls {
		w.t.exec(`DELETE FROM model_call WHERE agent = ? AND number >= ?`, id, p.finalCalls+unchanged)
	}
	for i := unchanged; i < len(calls); i++ {
		w.addCall(id, p.finalCalls+i, &calls[i])
	}

	if existing.exists() && existing.sessionPartial != session.Partial {
		w.t.exec(`UPDATE call_run SET partial = ? WHERE agent = ?`, session.Partial, id)
	}
	hasNewCalls := unchanged < len(calls)
	if mayHaveStaleCalls || hasNewCalls || len(finalCalls) > 0 {
		w.t.exec(`DELETE FROM call_run WHERE agent = ? AND number >= ?`, id, p.finalCalls)
		// No run has both final and open calls, so that the next write can replace the open ones.
		w.writeRuns(id, p.finalCalls, finalCalls, session.Partial)
		w.writeRuns(id, p.finalCalls+len(finalCalls), openCalls, session.Partial)
	}

	if len(finalSteps) > 0 {
		p.finalCalls += len(finalSteps)
		p.lastTurn = finalSteps[len(finalSteps)-1].Turn()
		p.lastPlace = placeOf(p.lastTurn)
	}
	return slices.Clone(openCalls)
}

func (w *rowWriter) callRows(steps []*agenttree.Step, placeOf func(agenttree.TurnKey) place) []callRow {
	calls := make([]callRow, len(steps))
	for i, step := range steps {
		kind := callKind{
			place:      w.places.id(w.t, placeOf(step.Turn())),
			model:      step.ChargedTo(),
			tier:       step.Tier,
			effort:     step.Effort,
			background: step.Background,
			estimated:  step.Estimated,
			summed:     step.Summed,
		}
		calls[i] = callRow{callKind: kind, ended: toMicros(step.End), tokens: step.Tokens}
	}
	return calls
}

// chargedSteps returns the steps that cost money, in the order in which they ended.
func chargedSteps(steps []agenttree.Step) (charged []*agenttree.Step) {
	for i := range steps {
		if steps[i].IsCharged() {
			charged = append(charged, &steps[i])
		}
	}
	slices.SortStableFunc(charged, func(a, b *agenttree.Step) int { return a.End.Compare(b.End) })
	return charged
}

const (
	// callsAtOnce is how many calls one statement inserts, since a statement costs more than a row.
	callsAtOnce = 32
	// callValues is the number of the table's columns.
	callValues = 15
)

var (
	insertCall  = `INSERT INTO model_call VALUES ` + placeholders(callValues)
	insertCalls = insertCall + strings.Repeat(", "+placeholders(callValues), callsAtOnce-1)
)

// addCall passes only the types that database/sql needs no reflection for.
func (w *rowWriter) addCall(agent int64, number int, c *callRow) {
	w.calls = append(w.calls, agent, int64(number), int64(c.place), int64(c.ended), c.model, c.tier, c.effort,
		c.background, c.estimated, c.summed,
		c.tokens.Input, c.tokens.Cached, c.tokens.CacheWrite, c.tokens.Output, c.tokens.Reasoning)
	if len(w.calls) == callsAtOnce*callValues {
		w.t.exec(insertCalls, w.calls...)
		w.calls = w.calls[:0]
	}
}

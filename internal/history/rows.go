package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file turns a bundle's tree into rows of the index.

// progress is how far a bundle's agents are written, by their IDs. With an empty one, all rows are replaced.
type progress map[string]*agentProgress

// agentProgress is how far one agent is written. The index has its calls below
// the number final for good, and the tree no longer has their steps.
type agentProgress struct {
	// begun is set by the first write, which replaces all that the index had of the agent.
	begun bool
	final int
	// lastTurn and lastPlace are those of the last final call. The turn may go on, or have a straggler.
	lastTurn  agenttree.TurnKey
	lastPlace place

	// pending are the steps that have become final since the last write.
	pending []agenttree.Step
	// written is what the last write left beyond the final calls, so that the next can skip what is the same. It may be nil.
	written *openRows
}

// openRows are the rows of an agent that can still change.
type openRows struct {
	agent agentRow
	steps packedSteps
	calls []callRow
}

func (p progress) of(agent string) *agentProgress {
	if p[agent] == nil {
		p[agent] = &agentProgress{}
	}
	return p[agent]
}

type agentRow struct {
	session                                              int64
	parent, spawnCall, name, role, model, outcome, cause string
	started, ended                                       micros
	uncounted, lacking                                   bool
	client                                               string
	opening                                              agenttree.Opening
}

type callRow struct {
	callKind
	ended  micros
	tokens event.Tokens
}

// rowWriter writes trees in one transaction. The rows are complete after finish.
type rowWriter struct {
	t        *transaction
	revision Revision
	places   places
	// calls has the values of the calls that wait for a full batch.
	calls []any
}

func newRowWriter(t *transaction) *rowWriter {
	return &rowWriter{t: t, revision: t.nextRevision(), places: places{ids: map[place]placeID{}}}
}

func (w *rowWriter) finish() {
	for call := range slices.Chunk(w.calls, callValues) {
		w.t.exec(insertCall, call...)
	}
	w.places.rename(w.t, w.revision)
}

// storedAgent is an agent's row from before a write, and whether its session was partial.
type storedAgent struct {
	id      int64
	partial bool
}

// writeTree makes the bundle's rows those of the tree and of the steps that its progress has, which it brings up to date.
func (w *rowWriter) writeTree(bundle bundleID, packed packedTree) {
	sessions, agents := w.stored(bundle)
	for _, session := range packed.tree.Sessions {
		id := w.writeSession(sessions[session.Key()], bundle, session, w.t.homesOf(session))
		delete(sessions, session.Key())
		for agent := range session.Agents() {
			w.writeAgent(agents[agent.ID], id, session, agent, packed.agents[agent], packed.progress.of(agent.ID))
			delete(agents, agent.ID)
		}
		w.places.noteRemotes(w.t, session.Catalog)
	}
	// The rest is gone, as when a thread proves to be part of another session.
	for _, agent := range agents {
		w.t.exec(`DELETE FROM agent WHERE id = ?`, agent.id)
	}
	for _, id := range sessions {
		w.t.exec(`DELETE FROM session WHERE id = ?`, id)
	}
}

// stored returns the bundle's sessions by their keys, and its agents by their IDs.
func (w *rowWriter) stored(bundle bundleID) (map[string]int64, map[string]storedAgent) {
	sessions := map[string]int64{}
	agents := map[string]storedAgent{}
	for scan := range w.t.rows(`
		SELECT session.id, key, agent.id, thread, partial FROM session JOIN agent ON agent.session = session.id
		WHERE bundle = ? AND whole IS NULL`, bundle) {
		var session int64
		var key, thread string
		var agent storedAgent
		if scan(&session, &key, &agent.id, &thread, &agent.partial) {
			sessions[key] = session
			agents[thread] = agent
		}
	}
	return sessions, agents
}

const (
	sessionFields = `bundle, revision, key, place, started, ended, heard, outcome, side, partial,
		agents, failed, failed_calls, unlinked, active, homes`
	agentFields = `session, thread, parent, spawn_call, name, role, model, outcome, cause, started, ended, uncounted,
		client, opening, lacking`
)

// put updates the row with an ID or, with 0, inserts one. It returns the ID.
func (w *rowWriter) put(table, fields string, id int64, values ...any) int64 {
	if id == 0 {
		return w.t.exec(`INSERT INTO `+table+` (`+fields+`) VALUES `+placeholders(len(values)), values...)
	}
	w.t.exec(`UPDATE `+table+` SET (`+fields+`) = `+placeholders(len(values))+` WHERE id = ?`, append(values, id)...)
	return id
}

func placeholders(count int) string { return "(?" + strings.Repeat(", ?", count-1) + ")" }

func (w *rowWriter) writeSession(id int64, bundle bundleID, session *agenttree.Session, homes homeSet) int64 {
	s := session.Summary()
	first := w.places.id(w.t, place{project: session.FirstProject})
	id = w.put("session", sessionFields, id,
		bundle, w.revision, s.Key, first, toMicros(s.Start), toMicros(s.End), toMicros(session.LastHeard),
		s.State, s.Side, s.Partial, s.Agents, s.Failed, s.FailedCalls, s.Unlinked, s.Active, homes.text())
	w.t.writePlans(id, plansOf(session))
	return id
}

func (w *rowWriter) writeAgent(
	stored storedAgent, sessionID int64, session *agenttree.Session, agent *agenttree.Agent, packed packedAgent, p *agentProgress,
) {
	row := agentRow{
		session: sessionID, parent: agent.ParentID, spawnCall: agent.SpawnCallID, name: agent.Name, role: role(agent),
		model: agent.Model, outcome: agent.Outcome, cause: string(agent.Cause.Type),
		started: toMicros(agent.Start), ended: toMicros(agent.End), uncounted: agent.UsageUnknown,
		client: agent.Client, opening: agent.Opening, lacking: agent.Lacking,
	}
	if stored.id == 0 {
		p.written = nil
	}
	id := stored.id
	if p.written == nil || p.written.agent != row {
		id = w.put("agent", agentFields, id, row.session, agent.ID, row.parent, row.spawnCall, row.name, row.role,
			row.model, row.outcome, row.cause, row.started, row.ended, row.uncounted, row.client, row.opening, row.lacking)
	}
	w.writeWords(id, stored, packed, p)
	w.writeSteps(id, stored, packed, p)
	openCalls := w.writeCalls(id, stored, session, agent, p)
	p.begun = true
	p.pending = nil
	p.written = &openRows{agent: row, steps: packed.open, calls: openCalls}
}

// role tells an agent's place where Codex gave it no role.
func role(agent *agenttree.Agent) string {
	place := ""
	switch {
	case agent.ID == agent.SessionID:
		place = "root"
	case agent.SessionID != "" || agent.ParentID != "":
		place = "subagent"
	}
	return cmp.Or(string(agent.Side), agent.Role, place)
}

func (w *rowWriter) writeWords(agent int64, stored storedAgent, packed packedAgent, p *agentProgress) {
	open := packed.open.words
	if p.written == nil || p.written.steps.words != open {
		if stored.id != 0 {
			w.t.exec(`DELETE FROM words WHERE agent = ? AND final <= ?`, agent, !p.begun)
		}
		w.t.exec(`INSERT INTO words VALUES (?, false, ?, ?)`, agent, open.names, open.ids)
	}
	if packed.final != nil {
		final := packed.final.words
		w.t.exec(`INSERT INTO words VALUES (?, true, ?, ?)`, agent, final.names, final.ids)
	}
}

// writeCalls replaces the agent's calls from the first that differs, and returns those that are not final.
func (w *rowWriter) writeCalls(
	id int64, stored storedAgent, session *agenttree.Session, agent *agenttree.Agent, p *agentProgress,
) []callRow {
	placeOf := p.locator(session, agent)
	final := chargedSteps(p.pending)
	steps := slices.Concat(final, chargedSteps(agent.Steps))
	calls := make([]callRow, len(steps))
	for i, step := range steps {
		kind := callKind{
			place: w.places.id(w.t, placeOf(step.Turn())), model: step.ChargedTo(), tier: step.Tier, effort: step.Effort,
			background: step.Background, estimated: step.Estimated, summed: step.Summed,
		}
		calls[i] = callRow{callKind: kind, ended: toMicros(step.End), tokens: step.Tokens}
	}

	same := 0
	for p.written != nil && same < min(len(calls), len(p.written.calls)) && calls[same] == p.written.calls[same] {
		same++
	}
	if stored.id != 0 && (p.written == nil || same < len(p.written.calls)) {
		w.t.exec(`DELETE FROM model_call WHERE agent = ? AND number >= ?`, id, p.final+same)
	}
	if stored.id != 0 && stored.partial != session.Partial {
		w.t.exec(`UPDATE call_run SET partial = ? WHERE agent = ?`, session.Partial, id)
	}
	for i := same; i < len(calls); i++ {
		w.addCall(id, p.final+i, &calls[i])
	}
	if p.written == nil || len(final) > 0 || !slices.Equal(calls, p.written.calls) {
		w.t.exec(`DELETE FROM call_run WHERE agent = ? AND number >= ?`, id, p.final)
		// No run has both final calls and others, so that the next write can replace the others.
		w.writeRuns(id, p.final, calls[:len(final)], session.Partial)
		w.writeRuns(id, p.final+len(final), calls[len(final):], session.Partial)
	}

	if len(final) > 0 {
		last := final[len(final)-1]
		p.final += len(final)
		p.lastTurn = last.Turn()
		p.lastPlace = placeOf(last.Turn())
	}
	return slices.Clone(calls[len(final):])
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

// locator returns what tells where the calls of one of the agent's turns ran. If no record says, it is where the agent began.
func (p *agentProgress) locator(session *agenttree.Session, agent *agenttree.Agent) func(agenttree.TurnKey) place {
	turns := map[agenttree.TurnKey]place{p.lastTurn: p.lastPlace}
	for _, steps := range [][]agenttree.Step{p.pending, agent.Steps} {
		for i := range steps {
			if step := &steps[i]; step.Kind == agenttree.StepTurn {
				turns[step.Turn()] = place{step.Project, step.Branch}
			}
		}
	}
	elsewhere := place{project: cmp.Or(agent.Project, session.FirstProject)}
	return func(turn agenttree.TurnKey) place {
		if where := turns[turn]; where.project != "" {
			return where
		}
		return elsewhere
	}
}

// Calls are inserted so many at once, since a statement costs more than a row.
const (
	callsAtOnce = 32
	callValues  = 15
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

package history

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// This file turns a bundle's tree into rows of the index.

// agentRow is a row of the table `agent`, without its IDs.
type agentRow struct {
	session   int64
	parent    string
	spawnCall string
	name      string
	role      string
	model     string
	outcome   string
	cause     string
	started   micros
	ended     micros
	uncounted bool
	client    string
	opening   agenttree.Opening
	lacking   bool
}

func newAgentRow(session int64, agent *agenttree.Agent) agentRow {
	return agentRow{
		session:   session,
		parent:    agent.ParentID,
		spawnCall: agent.SpawnCallID,
		name:      agent.Name,
		role:      role(agent),
		model:     agent.Model,
		outcome:   agent.Outcome,
		cause:     string(agent.Cause.Type),
		started:   toMicros(agent.Start),
		ended:     toMicros(agent.End),
		uncounted: agent.UsageUnknown,
		client:    agent.Client,
		opening:   agent.Opening,
		lacking:   agent.Lacking,
	}
}

// rowWriter writes trees in one transaction, all under one new revision. The rows are complete only after finish.
type rowWriter struct {
	t        *transaction
	revision Revision
	places   places
	// calls has the column values of the calls that are not yet inserted. They are always fewer than callsAtOnce.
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

// existingAgent is what the index had of an agent before a write. It is zero for a new agent.
type existingAgent struct {
	id             int64
	sessionPartial bool
}

func (a existingAgent) exists() bool { return a.id != 0 }

// writeTree replaces the bundle's rows with those of the tree, and brings the tree's progress up to date.
func (w *rowWriter) writeTree(bundle bundleID, encoded encodedTree) {
	sessions, agents := w.existingRows(bundle)
	for _, session := range encoded.tree.Sessions {
		id := w.writeSession(sessions[session.Key()], bundle, session, w.t.homesOf(session))
		delete(sessions, session.Key())
		for agent := range session.Agents() {
			w.writeAgent(agents[agent.ID], id, session, agent, encoded.agents[agent], encoded.progress.of(agent.ID))
			delete(agents, agent.ID)
		}
		w.places.noteRemotes(w.t, session.Catalog)
	}
	// The rows that remain are no longer in the tree, as when a thread proves to be part of another session.
	for _, agent := range agents {
		w.t.exec(`DELETE FROM agent WHERE id = ?`, agent.id)
	}
	for _, id := range sessions {
		w.t.exec(`DELETE FROM session WHERE id = ?`, id)
	}
}

// existingRows returns the rows of the bundle's sessions by their keys, and those of its agents by their IDs.
func (w *rowWriter) existingRows(bundle bundleID) (map[string]int64, map[string]existingAgent) {
	sessions := map[string]int64{}
	agents := map[string]existingAgent{}
	for scan := range w.t.rows(`
		SELECT session.id, key, agent.id, thread, partial FROM session JOIN agent ON agent.session = session.id
		WHERE bundle = ? AND whole IS NULL`, bundle) {
		var session int64
		var key, thread string
		var agent existingAgent
		if scan(&session, &key, &agent.id, &thread, &agent.sessionPartial) {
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

// put updates the row that has the ID, or inserts a row if the ID is 0. It returns the row's ID.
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
		bundle, w.revision, s.Key, first, toMicros(s.Start), toMicros(s.End), toMicros(session.LastSeen),
		s.State, s.Side, s.Partial, s.Agents, s.Failed, s.FailedCalls, s.Unlinked, s.Active, homes.text())
	w.t.writePlans(id, plansOf(session))
	return id
}

func (w *rowWriter) writeAgent(
	existing existingAgent, sessionID int64, session *agenttree.Session, agent *agenttree.Agent, encoded encodedAgent, p *agentProgress,
) {
	if !existing.exists() {
		p.lastWrite = nil
	}
	row := newAgentRow(sessionID, agent)
	id := existing.id
	if !p.hasWrittenAgent(row) {
		id = w.put("agent", agentFields, id, row.session, agent.ID, row.parent, row.spawnCall, row.name, row.role,
			row.model, row.outcome, row.cause, row.started, row.ended, row.uncounted, row.client, row.opening, row.lacking)
	}
	w.writeWords(id, existing, encoded, p)
	w.writeSteps(id, existing, encoded, p)
	openCalls := w.writeCalls(id, existing, session, agent, p)
	p.begun = true
	p.pending = nil
	p.lastWrite = &openRows{agent: row, steps: encoded.open, calls: openCalls}
}

// role returns the agent's position in its session where Codex gave it no role.
func role(agent *agenttree.Agent) string {
	position := ""
	switch {
	case agent.ID == agent.SessionID:
		position = "root"
	case agent.SessionID != "" || agent.ParentID != "":
		position = "subagent"
	}
	return cmp.Or(string(agent.Side), agent.Role, position)
}

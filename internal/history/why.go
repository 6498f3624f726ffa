package history

import (
	"context"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Why is the breakdown of the calls that a UsageQuery chooses.
type Why struct {
	// Usage is of the same calls at the same moment. The parts add up to its Total, which has the marks.
	Usage Usage
	*breakdown.Report
}

// Why splits the cost of some calls into its parts. It keeps so many of the dearest sessions, turns and outputs, or with 0 all.
func (s *Store) Why(ctx context.Context, query UsageQuery, prices price.Table, limit int) (why Why, err error) {
	err = s.query(ctx, func(t *transaction) {
		why = Why{Usage: s.usage(t, query, prices), Report: breakdown.NewReport(prices, limit)}
		selection := t.selectCalls(query, s.scope(t))
		counts := selection.counts(t)
		for _, id := range selection.sessions(t) {
			if !t.ok(ctx.Err()) {
				return
			}
			session := t.sketch(id)
			session.Partial = session.Partial || why.Usage.Unread
			why.AddSession(session, counts)
		}
	})
	return why, err
}

// sessions returns the rows of the sessions that may have a selected call.
func (c callSelection) sessions(t *transaction) []int64 {
	return column[int64](t, `SELECT DISTINCT session.id FROM `+c.tables(true)+` WHERE `+c.ofRuns(true)+` ORDER BY 1`, c.args()...)
}

// counts returns the same selection as a test on the steps of a sketch.
func (c callSelection) counts(t *transaction) breakdown.Counts {
	projects := map[project.Key]bool{}
	if c.places != "" {
		for _, key := range column[project.Key](t, `SELECT project FROM place WHERE id IN (SELECT value FROM json_each(?))`, c.places) {
			projects[key] = true
		}
	}
	return func(call *agenttree.Step) bool {
		isInPlace := c.places == "" || projects[call.Project]
		return isInPlace && c.within.has(toMicros(call.End))
	}
}

// sketch returns a session with only what the index has for a breakdown. All of its agents are at the top, and it has no figures.
func (t *transaction) sketch(id int64) *agenttree.Session {
	session := &agenttree.Session{}
	var last *agenttree.Agent
	for scan := range t.rows(`
		SELECT key, place.name, session.started, partial, thread, iif(agent.name = '', role, agent.name), opening, lacking, steps
		FROM session CROSS JOIN place ON place.id = session.place CROSS JOIN agent ON agent.session = session.id
		CROSS JOIN steps ON steps.agent = agent.id
		WHERE session.id = ? ORDER BY agent.id, final DESC, steps.id`, id) {
		var start micros
		var steps []byte
		agent := &agenttree.Agent{}
		ok := scan(&session.ID, &session.Project, &start, &session.Partial, &agent.ID, &agent.Name, &agent.Opening, &agent.Lacking, &steps)
		if !ok {
			break
		}
		session.Start = start.time()
		// An agent can have several rows of steps, which come one after the other.
		isNextAgent := last == nil || last.ID != agent.ID
		if isNextAgent {
			last = agent
			session.Tops = append(session.Tops, agent)
		}
		var err error
		last.Steps, err = appendSteps(last.Steps, steps)
		t.ok(err)
	}
	return session
}

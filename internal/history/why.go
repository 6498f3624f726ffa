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
		choice := t.choose(query, s.scope(t))
		counts := choice.counts(t)
		for _, id := range choice.sessions(t) {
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

// sessions returns the rows of those that may have a chosen call.
func (c callChoice) sessions(t *transaction) []int64 {
	return column[int64](t, `SELECT DISTINCT session.id FROM `+c.tables(true)+` WHERE `+c.ofRuns(true)+` ORDER BY 1`, c.args()...)
}

// counts is the same choice, for the steps of a sketch.
func (c callChoice) counts(t *transaction) breakdown.Counts {
	projects := map[project.Key]bool{}
	if c.places != "" {
		for _, key := range column[project.Key](t, `SELECT project FROM place WHERE id IN (SELECT value FROM json_each(?))`, c.places) {
			projects[key] = true
		}
	}
	return func(call *agenttree.Step) bool {
		return c.within.has(toMicros(call.End)) && (c.places == "" || projects[call.Project])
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
		var packed []byte
		agent := &agenttree.Agent{}
		if !scan(&session.ID, &session.Project, &start, &session.Partial, &agent.ID, &agent.Name, &agent.Opening, &agent.Lacking, &packed) {
			break
		}
		session.Start = start.time()
		if last == nil || last.ID != agent.ID {
			last = agent
			session.Tops = append(session.Tops, agent)
		}
		var err error
		last.Steps, err = appendSteps(last.Steps, packed)
		t.ok(err)
	}
	return session
}

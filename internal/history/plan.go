package history

import (
	"cmp"
	"context"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Plans has the latest reading of each limit of a ChatGPT plan, the general one first.
type Plans []rollout.Plan

// With adds a session's readings, where they are later.
func (p Plans) With(session *agenttree.Session) Plans {
	all := slices.Clone(p)
	for agent := range session.Agents() {
		if agent.Plan.At != 0 {
			all = append(all, agent.Plan)
		}
	}
	return all.Latest()
}

// Latest keeps one reading of each limit, in place.
func (p Plans) Latest() Plans {
	slices.SortFunc(p, func(a, b rollout.Plan) int { return cmp.Or(cmp.Compare(a.Limit, b.Limit), cmp.Compare(b.At, a.At)) })
	return slices.CompactFunc(p, func(a, b rollout.Plan) bool { return a.Limit == b.Limit })
}

// Plans returns the latest readings in any session.
func (s *Store) Plans(ctx context.Context) (plans Plans, err error) {
	err = s.query(ctx, func(t *transaction) { plans = t.plans() })
	return plans, err
}

func (t *transaction) plans() (plans Plans) {
	for _, stored := range column[[]byte](t, `SELECT reading FROM plan ORDER BY name`) {
		var plan rollout.Plan
		if t.ok(cbor.Unmarshal(stored, &plan)) {
			plans = append(plans, plan)
		}
	}
	return plans
}

func (t *transaction) notePlans(session *agenttree.Session) {
	for _, plan := range (Plans{}).With(session) {
		reading, _ := cbor.Marshal(plan) // Its types cannot fail.
		t.exec(`INSERT INTO plan VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET at = excluded.at, reading = excluded.reading WHERE excluded.at > at`,
			plan.Limit, int64(plan.At), reading)
	}
}

package history

import (
	"context"
	"time"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Plans returns the latest readings of a ChatGPT plan's limits. Each home
// has its own, since it has its own login. With several homes, a reading names its home.
func (s *Store) Plans(ctx context.Context) (plans []rollout.Plan, err error) {
	err = s.query(ctx, func(t *transaction) { plans = s.plans(t, nil) })
	return plans, err
}

// account is the sessions whose readings are of one plan.
type account struct {
	// home is its path, where there is more than one to tell apart.
	home  string
	scope *scope
}

// accounts returns one account for each of a view's homes, or one for the whole history.
func (s *Store) accounts(t *transaction) (accounts []account) {
	if !s.isView || len(s.homes) == 1 {
		return []account{{scope: s.scope(t)}}
	}
	for _, path := range s.homes {
		accounts = append(accounts, account{home: path, scope: t.scopeOf(path)})
	}
	return accounts
}

// plans returns each account's newest plans, among those in the index and some more, which are keyed by account.home.
func (s *Store) plans(t *transaction, more map[string]rollout.Plans) (plans []rollout.Plan) {
	for _, account := range s.accounts(t) {
		sessions := t.visibleIn(account.scope)
		if account.scope != nil {
			// A reading from a home that is unknown may be of any account.
			sessions += ` AND session.homes != '[]'`
		}
		for _, plan := range t.plans(sessions).With(more[account.home]) {
			plan.Home = account.home
			plans = append(plans, plan)
		}
	}
	return plans
}

func plansOf(session *agenttree.Session) rollout.Plans {
	alone := agenttree.Tree{Sessions: []*agenttree.Session{session}}
	return alone.Plans()
}

// planCandidates is how many of the latest sessions are searched for the newest
// reading of a limit. It need not be the very latest, which may only repeat an old one.
const planCandidates = 64

func (t *transaction) plans(sessions visibility) (plans rollout.Plans) {
	now := time.Now().UnixNano()
	for _, limit := range column[string](t, `SELECT DISTINCT name FROM plan`) {
		// Readings from the future must not crowd out the true ones.
		for _, when := range []string{`at <= ?`, `at > ?`} {
			for _, stored := range column[[]byte](t, `
				SELECT reading FROM plan CROSS JOIN session ON session.id = plan.session
				WHERE name = ? AND `+when+` AND `+string(sessions)+` ORDER BY at DESC LIMIT ?`, limit, now, planCandidates) {
				var plan rollout.Plan
				t.ok(cbor.Unmarshal(stored, &plan))
				plans = plans.With(rollout.Plans{plan})
			}
		}
	}
	return plans
}

// writePlans replaces the plans of a session, given by the ID of its row.
func (t *transaction) writePlans(session int64, plans rollout.Plans) {
	t.exec(`DELETE FROM plan WHERE session = ?`, session)
	for _, plan := range plans {
		reading, _ := cbor.Marshal(plan) // Its types cannot fail.
		t.exec(`INSERT INTO plan VALUES (?, ?, ?, ?)`, session, plan.Limit, int64(plan.At), reading)
	}
}

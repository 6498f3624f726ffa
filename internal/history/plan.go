package history

import (
	"context"

	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Plans returns the latest readings of a ChatGPT plan's limits in any session.
func (s *Store) Plans(ctx context.Context) (plans rollout.Plans, err error) {
	err = s.query(ctx, func(t *transaction) { plans = t.plans() })
	return plans, err
}

func (t *transaction) plans() (plans rollout.Plans) {
	for _, stored := range column[[]byte](t, `SELECT readings FROM plan`) {
		t.ok(cbor.Unmarshal(stored, &plans))
	}
	return plans
}

func (t *transaction) notePlans(more rollout.Plans) {
	if len(more) > 0 {
		readings, _ := cbor.Marshal(t.plans().With(more)) // Its types cannot fail.
		t.exec(`INSERT OR REPLACE INTO plan VALUES (1, ?)`, readings)
	}
}

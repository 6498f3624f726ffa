package guard

import (
	"slices"
	"sync"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// askInterval is the least time between two questions about the plan, each of which is a request to the service.
const askInterval = 10 * time.Second

// account has the readings of the plan that the server gives when it is asked. The zero account has not asked yet.
type account struct {
	mu       sync.Mutex
	readings rollout.Plans
	askedAt  time.Time
	// hasFailed is about the last question that has ended.
	isAsking, hasFailed bool
}

// complete adds to the readings in some work's transcripts. Where the service reports a model's own limit, Codex
// may write only that one, so the server is asked. That never waits: isAsking means that newer readings can be expected.
func (a *account) complete(written rollout.Plans, from server, now time.Time) (readings rollout.Plans, isAsking bool) {
	hasSecondLimit := slices.ContainsFunc(written, func(reading rollout.Plan) bool { return !reading.IsGeneral() })
	if !hasSecondLimit {
		return written, false
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.isAsking && now.Sub(a.askedAt) >= askInterval {
		a.askedAt = now
		a.isAsking = true
		go a.ask(from)
	}
	return written.With(a.readings), a.isAsking && !a.hasFailed
}

func (a *account) ask(from server) {
	at := time.Now()
	result, _ := from.RateLimits() // With no answer there is no reading, which is a gap.
	a.mu.Lock()
	defer a.mu.Unlock()
	a.readings = rollout.ServerPlans(result, at)
	a.hasFailed = len(a.readings) == 0
	a.isAsking = false
}

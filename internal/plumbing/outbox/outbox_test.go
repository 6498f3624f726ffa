package outbox

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

var errBusy = errors.New("busy")

// rig is an Outbox and its next consumer, which takes a second over each request.
type rig struct {
	*Outbox[request]
	host codextest.StatusLog

	mu              sync.Mutex
	answers         map[string]error
	delivered, lost []string
}

type request struct {
	rig  *rig
	name string
}

func (p request) Send(context.Context) error {
	time.Sleep(time.Second)
	p.rig.mu.Lock()
	defer p.rig.mu.Unlock()
	return p.rig.answers[p.name]
}

func (p request) Finish(_ context.Context, refusal error) {
	p.rig.mu.Lock()
	defer p.rig.mu.Unlock()
	if refusal == nil {
		p.rig.delivered = append(p.rig.delivered, p.name)
	} else {
		p.rig.lost = append(p.rig.lost, p.name)
	}
}

func start(t *testing.T, answers map[string]error, names ...string) *rig {
	r, status := &rig{answers: answers}, new(health.Status)
	status.Attach(pipeline.SignalLogs, &r.host)
	r.Outbox = New[request](zap.NewNop(), status)
	for _, name := range names {
		r.Add(request{r, name})
	}
	r.Start()
	t.Cleanup(func() { r.Close() })
	return r
}

func (r *rig) acceptAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	clear(r.answers)
}

func (r *rig) deliveredAfter(wait time.Duration) []string {
	time.Sleep(wait)
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.delivered)
}

func TestARefusedRequestBlocksNoOtherAndIsRetried(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, map[string]error{"a": errBusy, "b": consumererror.NewPermanent(errBusy)}, "a", "b", "c", "d")
		assert.Equal(t, []string{"c", "d"}, r.deliveredAfter(time.Hour))
		r.acceptAll()
		assert.Equal(t, []string{"c", "d", "a"}, r.deliveredAfter(maxRetry+time.Second))
		assert.Empty(t, r.Close())
		assert.Equal(t, []string{"b"}, r.lost)
	})
}

func TestAnOutageIsReportedOnceAndSoIsItsEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, map[string]error{"a": errBusy}, "a")
		time.Sleep(time.Hour)
		assert.True(t, r.Failing())
		r.acceptAll()
		r.Hurry()
		assert.Equal(t, []string{"a"}, r.deliveredAfter(time.Second))
		assert.Equal(t, codextest.TroubleAndRecovery, r.host.Statuses())
	})
}

func TestAdvanceWaitsOnlyWhileThatCanFreeSomething(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, map[string]error{"refused": errBusy}, "a")
		assert.True(t, r.Advance(t.Context()))
		assert.False(t, r.Advance(t.Context()), "it is empty")
		r.Add(request{r, "refused"})
		assert.True(t, r.Advance(t.Context()))
		assert.False(t, r.Advance(t.Context()), "the next consumer refuses")
	})
}

func TestDrain(t *testing.T) {
	for name, test := range map[string]struct {
		answer error
		stored bool
		takes  time.Duration
		left   int
	}{
		"outlasts its timeout while requests are delivered": {nil, false, 20 * time.Second, 0},
		"gives up on a consumer that refuses":               {errBusy, false, DrainTimeout, 20},
		"gives up at once if requests are stored":           {errBusy, true, time.Second, 20},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, began := start(t, map[string]error{"a": test.answer}, slices.Repeat([]string{"a"}, 20)...), time.Now()
				r.Drain(t.Context(), test.stored)
				assert.Equal(t, test.takes, time.Since(began))
				assert.Len(t, r.Close(), test.left)
			})
		})
	}
}

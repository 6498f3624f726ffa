// Package outbox delivers data that has already been acknowledged, and so has
// no sender left to hand an error to. It keeps what the next consumer refuses
// and tries again. Its owner bounds how much is added.
package outbox

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

const (
	firstRetry = 200 * time.Millisecond
	// maxRetry is the longest pause, with its jitter.
	maxRetry = 10 * time.Second
	jitter   = 0.25
	// DrainTimeout is how long Drain goes on with nothing delivered.
	DrainTimeout = 8 * time.Second
)

// Request is one call to the next consumer.
type Request interface {
	// Send must be repeatable, whatever the consumer does to what it is given.
	Send(ctx context.Context) error
	// Finish is called once, with nil or with a permanent refusal. It is not
	// called for a request that Close returns.
	Finish(ctx context.Context, refusal error)
}

// Outbox sends requests one at a time, from a goroutine of its own and under no lock.
type Outbox[R Request] struct {
	logger  *zap.Logger
	trouble health.Condition
	cancel  context.CancelFunc
	done    chan struct{}
	added   chan struct{}
	hurry   chan struct{}

	mu sync.Mutex
	// queue starts with the request that is being sent.
	queue   []R
	failing bool
	// attempted is closed and replaced after each attempt.
	attempted chan struct{}
}

// New returns an Outbox that collects requests until Start.
func New[R Request](logger *zap.Logger, status *health.Status) *Outbox[R] {
	return &Outbox[R]{
		logger:    logger,
		trouble:   status.NewCondition(),
		added:     make(chan struct{}, 1),
		hurry:     make(chan struct{}, 1),
		attempted: make(chan struct{}),
	}
}

// Start begins delivery.
func (o *Outbox[R]) Start() {
	var ctx context.Context
	ctx, o.cancel = context.WithCancel(context.Background())
	o.done = make(chan struct{})
	go o.run(ctx)
}

// Add queues a request, and never blocks.
func (o *Outbox[R]) Add(request R) {
	o.mu.Lock()
	o.queue = append(o.queue, request)
	o.mu.Unlock()
	signal(o.added)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (o *Outbox[R]) status() (queued int, failing bool, attempted <-chan struct{}) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.queue), o.failing, o.attempted
}

// Advance waits for one more attempt. It returns false, at once, if waiting
// cannot free anything: the outbox is empty or the next consumer refuses.
func (o *Outbox[R]) Advance(ctx context.Context) bool {
	queued, failing, attempted := o.status()
	if queued == 0 || failing {
		return false
	}
	select {
	case <-attempted:
		return true
	case <-ctx.Done():
		return false
	}
}

// Failing reports whether the last attempt was refused.
func (o *Outbox[R]) Failing() bool {
	_, failing, _ := o.status()
	return failing
}

// Hurry ends a pause between retries, for when the next consumer is seen to work again.
func (o *Outbox[R]) Hurry() {
	if o.Failing() {
		signal(o.hurry)
	}
}

func (o *Outbox[R]) run(ctx context.Context) {
	defer close(o.done)
	pauses := backoff.ExponentialBackOff{
		InitialInterval:     firstRetry,
		RandomizationFactor: jitter,
		Multiplier:          2,
		MaxInterval:         time.Duration(float64(maxRetry) / (1 + jitter)),
	}
	for ctx.Err() == nil {
		if queued, _, _ := o.status(); queued == 0 {
			select {
			case <-o.added:
			case <-ctx.Done():
			}
		} else if o.attempt(ctx) {
			pauses.Reset()
		} else {
			select {
			case <-time.After(pauses.NextBackOff()):
			case <-o.hurry:
				pauses.Reset()
			case <-ctx.Done():
			}
		}
	}
}

// attempt sends the first request, and reports whether that is the end of it.
func (o *Outbox[R]) attempt(ctx context.Context) bool {
	o.mu.Lock()
	request := o.queue[0]
	o.mu.Unlock()

	err := request.Send(ctx)
	finished := err == nil || consumererror.IsPermanent(err)
	if finished {
		request.Finish(ctx, err)
		o.trouble.Set(nil)
	} else if o.trouble.Set(fmt.Errorf("the next consumer refuses data: %w", err)) {
		o.logger.Warn("The next consumer refuses data. Keeping it and retrying.", zap.Error(err))
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	clear(o.queue[:1])
	o.queue = o.queue[1:]
	o.failing = !finished
	if !finished {
		o.queue = append(o.queue, request) // to the back, so that one bad request blocks no other
	}
	close(o.attempted)
	o.attempted = make(chan struct{})
	return finished
}

// Close stops delivery and returns what is left.
func (o *Outbox[R]) Close() []R {
	if o.cancel != nil {
		o.cancel()
		<-o.done
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	left := o.queue
	o.queue = nil
	return left
}

// Drain waits until all is delivered. It gives up after DrainTimeout with nothing
// delivered or, if the requests are stored, at the first refusal.
func (o *Outbox[R]) Drain(ctx context.Context, stored bool) {
	if o.cancel == nil {
		return
	}
	timeout := time.NewTimer(DrainTimeout)
	defer timeout.Stop()
	queued, _, attempted := o.status()
	o.Hurry()
	for queued > 0 {
		select {
		case <-attempted:
		case <-timeout.C:
			return
		case <-ctx.Done():
			return
		}
		var failing bool
		queued, failing, attempted = o.status()
		if !failing {
			timeout.Reset(DrainTimeout)
		} else if stored {
			return
		}
	}
}

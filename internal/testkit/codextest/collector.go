package codextest

import (
	"context"
	"errors"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// ErrDiscard is the answer by which a Backend accepts a request and does not keep it.
var ErrDiscard = errors.New("accepted and discarded")

// Backend is a next consumer of logs and traces that can be told to misbehave.
type Backend struct {
	mu       sync.Mutex
	answer   func(context.Context, capture.Request) error
	received []Received
}

// Received is a request that a Backend accepted.
type Received struct {
	capture.Request
	Client client.Info
}

// Answer sets the function that decides on later requests. With nil, all are accepted.
func (b *Backend) Answer(answer func(context.Context, capture.Request) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = answer
}

// Refuse answers later requests with an error, or accepts them if that is nil.
func (b *Backend) Refuse(err error) {
	b.Answer(func(context.Context, capture.Request) error { return err })
}

// Received returns what was accepted so far.
func (b *Backend) Received() []Received {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.received)
}

// Capabilities implements consumer.Logs and consumer.Traces.
func (*Backend) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// ConsumeLogs implements consumer.Logs.
func (b *Backend) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return b.consume(ctx, capture.OfLogs(logs))
}

// ConsumeTraces implements consumer.Traces.
func (b *Backend) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return b.consume(ctx, capture.OfTraces(traces))
}

func (b *Backend) consume(ctx context.Context, request capture.Request) error {
	b.mu.Lock()
	answer := b.answer
	b.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, request); errors.Is(err, ErrDiscard) {
			return nil
		} else if err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.received = append(b.received, Received{request, client.FromContext(ctx)})
	return nil
}

// Send gives a request to the consumer of its signal.
func Send(ctx context.Context, request capture.Request, logs consumer.Logs, traces consumer.Traces) error {
	if request.IsLogs() {
		return logs.ConsumeLogs(ctx, request.Logs)
	}
	return traces.ConsumeTraces(ctx, request.Traces)
}

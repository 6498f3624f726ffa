package wrap

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
)

const (
	maxQueuedSpans  = 200_000
	maxRequestSpans = 1000
)

var backendType = component.MustNewType("backend")

// backend forwards agent spans through the stock queue, retry and exporter.
// It outlives the pipeline, whose shutdown would end the retries just as the
// last spans arrive, and counts spans so that a loss can be reported.
type backend struct {
	host          string
	queue, client exporter.Traces
	// copies has the spans, in case the backend does not take them all.
	copies spanCopies
	// Spans that are received end up delivered or given up, or are still queued.
	received, delivered, givenUp atomic.Int64
	lastErr                      atomic.Pointer[error]
	abandoned                    context.Context
	abandon                      context.CancelFunc
}

func startBackend(ctx context.Context, log *heldLog) (*backend, error) {
	destination, err := otelenv.Traces.Destination(nil)
	if err != nil {
		return nil, err
	}
	b := &backend{host: destination.Host}
	// The client warns of spans rejected within a success. Its errors are
	// attempts, which a retry may yet make good.
	warnings := zap.LevelEnablerFunc(func(level zapcore.Level) bool { return level == zap.WarnLevel })
	b.client, err = destination.Traces(ctx, zap.New(log.core(warnings)))
	if err != nil {
		return nil, err
	}
	b.abandoned, b.abandon = context.WithCancel(context.Background())

	queue := exporterhelper.NewDefaultQueueConfig()
	queue.Sizer = exporterhelper.RequestSizerTypeItems
	queue.QueueSize = maxQueuedSpans
	queue.Batch = configoptional.Some(exporterhelper.BatchConfig{
		Sizer:        exporterhelper.RequestSizerTypeItems,
		MinSize:      maxRequestSpans,
		MaxSize:      maxRequestSpans,
		FlushTimeout: 100 * time.Millisecond,
	})
	retry := configretry.NewDefaultBackOffConfig()
	retry.InitialInterval = 250 * time.Millisecond
	retry.MaxInterval = 3 * time.Second
	retry.MaxElapsedTime = 0
	b.queue, err = exporterhelper.NewTraces(ctx, destination.Settings(zap.NewNop()), struct{}{}, b.attempt,
		exporterhelper.WithQueue(configoptional.Some(queue)), exporterhelper.WithRetry(retry),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}))
	if err != nil {
		return nil, err
	}
	return b, b.queue.Start(ctx, otelenv.NoHost{})
}

// factory makes the backend an exporter that a pipeline neither starts nor stops.
func (b *backend) factory() exporter.Factory {
	return exporter.NewFactory(backendType, func() component.Config { return &struct{}{} },
		exporter.WithTraces(func(context.Context, exporter.Settings, component.Config) (exporter.Traces, error) {
			traces, err := consumer.NewTraces(b.enqueue, consumer.WithCapabilities(b.queue.Capabilities()))
			return struct {
				component.StartFunc
				component.ShutdownFunc
				consumer.Traces
			}{Traces: traces}, err
		}, component.StabilityLevelBeta))
}

// enqueue never waits or fails, because either would reach Codex.
func (b *backend) enqueue(ctx context.Context, traces ptrace.Traces) error {
	spans := int64(traces.SpanCount())
	b.received.Add(spans)
	b.copies.add(traces)
	if err := b.queue.ConsumeTraces(context.WithoutCancel(ctx), traces); err != nil {
		b.lastErr.Store(&err)
		b.givenUp.Add(spans)
	}
	return nil
}

func (b *backend) attempt(_ context.Context, traces ptrace.Traces) error {
	spans := int64(traces.SpanCount())
	err := b.client.ConsumeTraces(b.abandoned, traces)
	if err == nil {
		b.delivered.Add(spans)
		return nil
	}
	if b.abandoned.Err() == nil {
		b.lastErr.Store(&err)
	}
	if consumererror.IsPermanent(err) {
		b.givenUp.Add(spans)
	}
	return err
}

// finish waits for the queue to empty until ctx ends, and reports what was not delivered.
func (b *backend) finish(ctx context.Context) error {
	for b.delivered.Load()+b.givenUp.Load() < b.received.Load() && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	b.abandon()
	ctx = context.WithoutCancel(ctx)
	err := errors.Join(b.queue.Shutdown(ctx), b.client.Shutdown(ctx))
	missing := b.received.Load() - b.delivered.Load()
	if missing == 0 {
		return err
	}
	cause := "it did not answer in time"
	if last := b.lastErr.Load(); last != nil {
		cause = (*last).Error()
	}
	return fmt.Errorf("%d of %d agent spans did not reach %s: %s", missing, b.received.Load(), b.host, cause)
}

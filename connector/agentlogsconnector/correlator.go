package agentlogsconnector

import (
	"cmp"
	"context"
	"strings"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/queue"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// The queue stores a batch with its request metadata, which has only these keys.
const (
	keyTenant  = "tenant"
	keyArrival = "arrival"
)

// correlator is the state that the two input signals share.
type correlator struct {
	config   *Config
	next     consumer.Logs
	spans    *spanIndex
	waiting  exporter.Logs
	stopping chan struct{}
}

func newCorrelator(ctx context.Context, set connector.Settings, config *Config, next consumer.Logs) (*correlator, error) {
	spans, err := newSpanIndex()
	if err != nil {
		return nil, err
	}
	c := &correlator{config: config, next: next, spans: spans, stopping: make(chan struct{})}
	c.waiting, err = exporterhelper.NewLogs(ctx, queue.Settings(set.ID, set.TelemetrySettings), config, c.release,
		queue.Options(config.MaxHeldMiB, config.Storage)...)
	return c, err
}

func (c *correlator) Start(ctx context.Context, host component.Host) error {
	return c.waiting.Start(ctx, host)
}

// Shutdown ends the wait. Logs that are not stored leave at once.
func (c *correlator) Shutdown(ctx context.Context) error {
	close(c.stopping)
	return c.waiting.Shutdown(ctx)
}

func (c *correlator) learn(ctx context.Context, traces ptrace.Traces) error {
	who, err := tenant.Keys(c.config.MetadataKeys).Of(ctx)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				c.spans.add(who, span)
			}
		}
	}
	return nil
}

func (c *correlator) hold(ctx context.Context, logs plog.Logs) error {
	who, err := tenant.Keys(c.config.MetadataKeys).Of(ctx)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	stored := client.NewMetadata(map[string][]string{keyTenant: {string(who)}, keyArrival: {time.Now().Format(time.RFC3339Nano)}})
	return c.waiting.ConsumeLogs(client.NewContext(ctx, client.Info{Metadata: stored}), logs)
}

// release is called for each batch in turn, and again if the next consumer refuses it.
func (c *correlator) release(ctx context.Context, held plog.Logs) error {
	stored := func(key string) string { return strings.Join(client.FromContext(ctx).Metadata.Get(key), "") }
	arrival, err := time.Parse(time.RFC3339Nano, stored(keyArrival))
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	select {
	case <-time.After(c.config.Delay - max(0, time.Since(arrival))):
	case <-c.stopping:
	}

	who := lineage.Tenant(stored(keyTenant))
	logs := plog.NewLogs()
	held.CopyTo(logs)
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				header := codex.ReadLogHeader(record)
				header.At = cmp.Or(header.At, pcommon.NewTimestampFromTime(arrival))
				rewrite(record, header, c.spans.find(who, header))
			}
		}
	}
	return c.next.ConsumeLogs(tenant.Context(ctx, who), logs)
}

// rewrite fills in the fields that a log backend shows. Codex leaves the time
// at 0, and puts a source location in the event name.
func rewrite(record plog.LogRecord, header codex.LogHeader, to target) {
	record.SetTimestamp(header.At)
	record.SetEventName(header.Name)
	if record.Body().AsString() == "" {
		record.Body().SetStr(header.Name)
	}
	record.SetTraceID(to.trace)
	record.SetSpanID(to.span)
	record.SetFlags(plog.DefaultLogRecordFlags.WithIsSampled(!to.span.IsEmpty()))
}

package agenttraceconnector

import (
	"context"
	"errors"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
)

// maxLoggedBytes bounds a value from the data in a log line.
const maxLoggedBytes = 128

func (c *traceConnector) observeGauges() error {
	return errors.Join(
		c.metrics.RegisterConnectorAgentTraceHeldBytesCallback(c.observeHeldBytes),
		c.metrics.RegisterConnectorAgentTraceOpenSessionsCallback(c.observeOpenSessions),
	)
}

func (c *traceConnector) observeHeldBytes(_ context.Context, observer metric.Int64Observer) error {
	assembling, undelivered := c.held()
	observer.Observe(assembling + undelivered)
	return nil
}

func (c *traceConnector) observeOpenSessions(_ context.Context, observer metric.Int64Observer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	open := 0
	for _, as := range c.assemblers {
		open += as.OpenSessions()
	}
	observer.Observe(int64(open))
	return nil
}

func count[T ~string](counter metric.Int64Counter, n int64, key string, value T) {
	counter.Add(context.Background(), n, metric.WithAttributes(attribute.String(key, string(value))))
}

// notice counts an irregularity that an assembler has met. It is called under the lock.
func (c *traceConnector) notice(kind agentspan.Notice, value string) {
	value = value[:min(len(value), maxLoggedBytes)]
	switch kind {
	case agentspan.Overflow:
		c.metrics.ConnectorAgentTraceOverflows.Add(context.Background(), 1)
		c.overflow.last = time.Now()
	case agentspan.TurnConflict:
		c.metrics.ConnectorAgentTraceTurnConflicts.Add(context.Background(), 1)
		c.logger.Debug("Two agents have a turn with one ID.", zap.String("turn_id", value))
	case agentspan.InvalidParent:
		c.metrics.ConnectorAgentTraceInvalidParents.Add(context.Background(), 1)
		if c.config.FailOnError {
			c.logger.Error("Omitted a turn whose traceparent is invalid.", zap.String("traceparent", value))
		} else {
			c.logger.Debug("Skipped an invalid traceparent.", zap.String("traceparent", value))
		}
	case agentspan.UnknownShape:
		c.logger.Debug("Skipped a span of an unknown shape.", zap.String("name", value))
		fallthrough
	default:
		count(c.metrics.ConnectorAgentTraceSkipped, 1, "reason", kind)
	}
}

func (c *traceConnector) countSpans(spans []pricedSpan) {
	byOperation := map[agentspan.Operation]int64{}
	for i := range spans {
		byOperation[spans[i].Operation]++
	}
	for operation, total := range byOperation {
		count(c.metrics.ConnectorAgentTraceSpans, total, "operation", operation)
	}
}

func (c *traceConnector) countFault(fault journal.Fault) {
	count(c.metrics.ConnectorAgentTraceStorageErrors, 1, "fault", fault)
}

func (c *traceConnector) countLoss(spans int, cause error) {
	c.metrics.ConnectorAgentTraceRefusedSpans.Add(context.Background(), int64(spans))
	c.logger.Error("Agent spans are lost: the next consumer refused them.", zap.Int("spans", spans), zap.Error(cause))
}

func (c *traceConnector) countSeriesOverflow(team string, first bool) {
	c.metrics.ConnectorAgentTraceSeriesOverflows.Add(context.Background(), 1)
	if first {
		c.logger.Warn("There is no room for more series of metrics. "+
			"The team's totals stay right, and new series are added up under otel.metric.overflow.",
			zap.String("team", team))
	}
}

package agenttraceconnector

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

// maxLoggedBytes bounds a value from the data in a log line.
const maxLoggedBytes = 128

func (n *narrator) observeGauges() error {
	return errors.Join(
		n.metrics.RegisterConnectorAgentTraceHeldBytesCallback(func(_ context.Context, observer metric.Int64Observer) error {
			stories, leaving := n.held()
			observer.Observe(stories + leaving)
			return nil
		}),
		n.metrics.RegisterConnectorAgentTraceOpenSessionsCallback(func(_ context.Context, observer metric.Int64Observer) error {
			n.mu.Lock()
			defer n.mu.Unlock()
			open := 0
			for _, s := range n.stories {
				open += s.OpenSessions()
			}
			observer.Observe(int64(open))
			return nil
		}),
	)
}

func count[T ~string](counter metric.Int64Counter, n int64, key string, value T) {
	counter.Add(context.Background(), n, metric.WithAttributes(attribute.String(key, string(value))))
}

func (n *narrator) notice(kind story.Notice, value string) {
	value = value[:min(len(value), maxLoggedBytes)]
	if kind != story.InvalidParent {
		count(n.metrics.ConnectorAgentTraceSkipped, 1, "reason", kind)
		if kind == story.UnknownShape {
			n.logger.Debug("Skipped a span of an unknown shape.", zap.String("name", value))
		}
		return
	}
	n.metrics.ConnectorAgentTraceInvalidParents.Add(context.Background(), 1)
	if n.config.FailOnError {
		n.logger.Error("Omitted a turn whose traceparent is invalid.", zap.String("traceparent", value))
	} else {
		n.logger.Debug("Skipped an invalid traceparent.", zap.String("traceparent", value))
	}
}

func (n *narrator) countSpans(spans []story.Span) {
	byOperation := map[story.Operation]int64{}
	for i := range spans {
		byOperation[spans[i].Operation]++
	}
	for operation, total := range byOperation {
		count(n.metrics.ConnectorAgentTraceSpans, total, "operation", operation)
	}
}

func (n *narrator) countFault(fault journal.Fault) {
	count(n.metrics.ConnectorAgentTraceStorageErrors, 1, "fault", fault)
}

func (n *narrator) countLoss(spans int, cause error) {
	n.metrics.ConnectorAgentTraceRefusedSpans.Add(context.Background(), int64(spans))
	n.logger.Error("Agent spans are lost: the next consumer refused them.", zap.Int("spans", spans), zap.Error(cause))
}

package requestlimitextension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	otelattribute "go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// minItemBytes is the size of an empty item.
const minItemBytes = 2

type middleware struct {
	component.StartFunc
	config  *Config
	budget  budget
	logger  *zap.Logger
	metrics *metadata.TelemetryBuilder
}

var (
	_ extensionmiddleware.HTTPServer = (*middleware)(nil)
	_ extensionmiddleware.GRPCServer = (*middleware)(nil)
)

func (m *middleware) Shutdown(context.Context) error {
	m.metrics.Shutdown()
	return nil
}

// rootOf returns the request of the signal that a URL path or a gRPC method names. Those of others are opaque.
func rootOf(name string) message {
	switch name = strings.ToLower(name); {
	case strings.Contains(name, "logs"):
		return logsRequest
	case strings.Contains(name, "trace"):
		return tracesRequest
	}
	return opaque
}

var signals = map[message]Signal{logsRequest: Logs, tracesRequest: Traces}

// admit returns what the receiver is to decode of a request, once there is room for that. It may rewrite the request.
func (m *middleware) admit(ctx context.Context, root message, isJSON bool, request []byte) ([]byte, *claim, error) {
	s := newScanner(m.config.MaxItems, !isJSON && slices.Contains(m.config.SkipUnused, signals[root]))
	defer scanners.Put(s)
	var err error
	if isJSON {
		err = s.json(request)
	} else {
		err = s.protobuf(root, request, 0)
	}
	switch most := int64(len(request) / minItemBytes); {
	case errors.Is(err, errMalformed) && most <= s.maxItems:
		s.items, s.unusedItems = most, 0 // The receiver will say what is wrong with it.
	case errors.Is(err, errTooMany):
		return nil, nil, m.refuse(fmt.Errorf("the request holds more than %d records, attributes and other list items: "+
			"send smaller batches, or raise max_items of the request_limit extension", s.maxItems))
	case err != nil:
		return nil, nil, m.refuse(err)
	case s.judging:
		var skipped int64
		request, skipped = s.skipUnused(root, request)
		m.metrics.ExtensionRequestLimitSkippedRecords.Add(ctx, skipped, metric.WithAttributes(otelattribute.String("signal", string(signals[root]))))
	}
	room, err := m.budget.admit(ctx, int64(len(request)), s.items-s.unusedItems)
	return request, room, m.refuse(err)
}

// refuse counts and logs an error, as Codex does not show its user one.
func (m *middleware) refuse(err error) error {
	if err == nil {
		return nil
	}
	reason := "invalid"
	if errors.Is(err, errBusy) {
		reason = "busy"
	}
	m.metrics.ExtensionRequestLimitRefusedRequests.Add(context.Background(), 1, metric.WithAttributes(otelattribute.String("reason", reason)))
	m.logger.Warn("Refused a request", zap.Error(err))
	return err
}

package requestlimitextension

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/extensioncapabilities"
	"go.opentelemetry.io/collector/extension/extensionmiddleware"
	otelattribute "go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/otlphttp"
)

const (
	// minItemBytes is the size of an empty item.
	minItemBytes = 2
	// copies is how many times a request's bytes are in memory while it is decoded, and itemBytes what an item adds.
	copies    = 3
	itemBytes = 128
)

// middleware has two budgets, so that senders have no hold on the memory for requests that have come whole.
// A request that has a part of decoding never waits for a part of arriving, or for its sender.
type middleware struct {
	component.StartFunc
	config *Config
	// arriving is for HTTP bodies as they are read. decoding is for all requests as they are decoded and passed on.
	arriving, decoding *budget
	logger             *zap.Logger
	metrics            *metadata.TelemetryBuilder
}

var (
	_ extensionmiddleware.HTTPServer        = (*middleware)(nil)
	_ extensionmiddleware.GRPCServer        = (*middleware)(nil)
	_ extensioncapabilities.PipelineWatcher = (*middleware)(nil)
)

// Ready is called once the receivers have started.
func (m *middleware) Ready() error {
	m.arriving.setStopping(false)
	return nil
}

// NotReady is called before the receivers stop.
func (m *middleware) NotReady() error {
	m.arriving.setStopping(true)
	return nil
}

func (m *middleware) Shutdown(context.Context) error {
	m.metrics.Shutdown()
	return nil
}

// rootOf returns the request of the signal that a URL path or a gRPC method names. Those of others are opaque.
func rootOf(name string) message {
	name = strings.ToLower(name)
	switch {
	case strings.Contains(name, "logs"):
		return logsRequest
	case strings.Contains(name, "trace"):
		return tracesRequest
	}
	return opaque
}

var signals = map[message]Signal{logsRequest: Logs, tracesRequest: Traces}

// admit leaves in the body what the receiver is to decode, and returns once the claim has room for that.
func (m *middleware) admit(ctx context.Context, room *claim, root message, encoding otlphttp.Encoding, body *buffer) error {
	items, err := m.screen(ctx, root, encoding, body)
	if err != nil {
		return err
	}
	return room.growTo(ctx, copies*int64(len(body.bytes))+itemBytes*items)
}

// screen takes the unused records out of a body, and returns the number of items that are left.
func (m *middleware) screen(ctx context.Context, root message, encoding otlphttp.Encoding, body *buffer) (items int64, err error) {
	skips := encoding == otlphttp.Protobuf && slices.Contains(m.config.SkipUnused, signals[root])
	s := newScanner(m.config.MaxItems, skips)
	defer scanners.Put(s)
	if encoding == otlphttp.JSON {
		err = s.json(body.bytes)
	} else {
		err = s.protobuf(root, body.bytes, 0)
	}
	mostItems := int64(len(body.bytes) / minItemBytes)
	switch {
	case errors.Is(err, errMalformed) && mostItems <= s.maxItems:
		return mostItems, nil // The receiver's decoder will say what is wrong with it.
	case errors.Is(err, errTooMany):
		return 0, fmt.Errorf("the request holds more than %d records, attributes and other list items: "+
			"send smaller batches, or raise max_items of the request_limit extension", s.maxItems)
	case err != nil:
		return 0, err
	}
	if skips {
		rest, skipped := s.skipUnused(root, body.bytes)
		body.bytes = rest
		m.metrics.ExtensionRequestLimitSkippedRecords.Add(ctx, skipped, signalLabels[root]...)
	}
	return s.items - s.unusedItems, nil
}

// signalLabels are made once, as every request needs one.
var signalLabels = map[message][]metric.AddOption{
	logsRequest:   {metric.WithAttributes(otelattribute.String("signal", string(Logs)))},
	tracesRequest: {metric.WithAttributes(otelattribute.String("signal", string(Traces)))},
}

// refuse counts and logs an error, as Codex does not show its user one. An error that is no refusal is the request's own fault.
func (m *middleware) refuse(err error) *refusal {
	why, isRefusal := errors.AsType[*refusal](err)
	if !isRefusal {
		why = invalid(err)
	}
	reason := metric.WithAttributes(otelattribute.String("reason", why.reason))
	m.metrics.ExtensionRequestLimitRefusedRequests.Add(context.Background(), 1, reason)
	m.logger.Warn("Refused a request", zap.Error(err))
	return why
}

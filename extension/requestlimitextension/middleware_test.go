package requestlimitextension

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	testLimit = 100
	tooMany   = "more than 100 records"
)

type host map[component.ID]component.Component

func (h host) GetExtensions() map[component.ID]component.Component { return h }

// server is the stock receiver with the extension on both protocols.
type server struct {
	url    string
	grpc   *grpc.ClientConn
	logs   consumertest.LogsSink
	traces consumertest.TracesSink
}

func serve(t *testing.T) *server {
	t.Helper()
	id := component.NewID(NewFactory().Type())
	limit, err := NewFactory().Create(t.Context(), extensiontest.NewNopSettings(id.Type()), &Config{MaxItems: testLimit, MaxInFlightMiB: 256})
	require.NoError(t, err)
	httpAddress, grpcAddress := collectortest.FreeAddress(t), collectortest.FreeAddress(t)
	middlewares := []any{map[string]any{"id": id.String()}}
	factory := otlpreceiver.NewFactory()
	config, settings := factory.CreateDefaultConfig(), receivertest.NewNopSettings(factory.Type())
	require.NoError(t, confmap.NewFromStringMap(map[string]any{
		"protocols::http": map[string]any{"endpoint": httpAddress, "middlewares": middlewares},
		"protocols::grpc": map[string]any{"endpoint": grpcAddress, "middlewares": middlewares},
	}).Unmarshal(config))

	s := &server{url: "http://" + httpAddress}
	_, err = factory.CreateLogs(t.Context(), settings, config, &s.logs)
	require.NoError(t, err)
	receiver, err := factory.CreateTraces(t.Context(), settings, config, &s.traces)
	require.NoError(t, err)
	require.NoError(t, receiver.Start(t.Context(), host{id: limit}))
	s.grpc, err = grpc.NewClient(grpcAddress, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, s.grpc.Close())
		assert.NoError(t, receiver.Shutdown(context.WithoutCancel(t.Context())))
	})
	return s
}

// post sends a compressed body, and returns the answer unless it is a success.
func (s *server) post(t *testing.T, signal, contentType string, body []byte) string {
	t.Helper()
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write(body)
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/v1/"+signal, &packed)
	require.NoError(t, err)
	request.Header = http.Header{"Content-Type": {contentType}, "Content-Encoding": {"gzip"}}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	if response.StatusCode == http.StatusOK {
		return ""
	}
	return response.Status + " " + string(answer)
}

type export interface {
	MarshalProto() ([]byte, error)
	MarshalJSON() ([]byte, error)
}

// sendEachWay returns the refusal, or "", for each protocol and encoding.
func (s *server) sendEachWay(t *testing.T, request export) map[string]string {
	t.Helper()
	var signal string
	var err error
	switch request := request.(type) {
	case plogotlp.ExportRequest:
		signal = "logs"
		_, err = plogotlp.NewGRPCClient(s.grpc).Export(t.Context(), request)
	case ptraceotlp.ExportRequest:
		signal = "traces"
		_, err = ptraceotlp.NewGRPCClient(s.grpc).Export(t.Context(), request)
	}
	answers := map[string]string{"grpc": ""}
	if err != nil {
		answers["grpc"] = err.Error()
	}
	for contentType, marshal := range map[string]func() ([]byte, error){"application/x-protobuf": request.MarshalProto, "application/json": request.MarshalJSON} {
		body, err := marshal()
		require.NoError(t, err)
		answers[contentType] = s.post(t, signal, contentType, body)
	}
	return answers
}

func logsWith(fill func(plog.ResourceLogs, plog.ScopeLogs, plog.LogRecord)) plogotlp.ExportRequest {
	request := plogotlp.NewExportRequest()
	group := request.Logs().ResourceLogs().AppendEmpty()
	scope := group.ScopeLogs().AppendEmpty()
	fill(group, scope, scope.LogRecords().AppendEmpty())
	return request
}

func tracesWith(fill func(ptrace.ResourceSpans, ptrace.ScopeSpans, ptrace.Span)) ptraceotlp.ExportRequest {
	request := ptraceotlp.NewExportRequest()
	group := request.Traces().ResourceSpans().AppendEmpty()
	scope := group.ScopeSpans().AppendEmpty()
	fill(group, scope, scope.Spans().AppendEmpty())
	return request
}

func overfill[T any](list interface{ AppendEmpty() T }) {
	for range 2 * testLimit {
		list.AppendEmpty()
	}
}

func overfillMap(attributes pcommon.Map) {
	overfill(attributes.PutEmptyMap("map").PutEmptySlice("list").AppendEmpty().SetEmptySlice())
}

func TestTooManyItemsAreRefusedWhereverTheyAre(t *testing.T) {
	s := serve(t)
	for name, request := range map[string]export{
		"log scopes":     logsWith(func(r plog.ResourceLogs, _ plog.ScopeLogs, _ plog.LogRecord) { overfill(r.ScopeLogs()) }),
		"log resource":   logsWith(func(r plog.ResourceLogs, _ plog.ScopeLogs, _ plog.LogRecord) { overfillMap(r.Resource().Attributes()) }),
		"logs":           logsWith(func(_ plog.ResourceLogs, s plog.ScopeLogs, _ plog.LogRecord) { overfill(s.LogRecords()) }),
		"log scope":      logsWith(func(_ plog.ResourceLogs, s plog.ScopeLogs, _ plog.LogRecord) { overfillMap(s.Scope().Attributes()) }),
		"log body":       logsWith(func(_ plog.ResourceLogs, _ plog.ScopeLogs, l plog.LogRecord) { overfill(l.Body().SetEmptySlice()) }),
		"log attributes": logsWith(func(_ plog.ResourceLogs, _ plog.ScopeLogs, l plog.LogRecord) { overfillMap(l.Attributes()) }),
		"span scopes":    tracesWith(func(r ptrace.ResourceSpans, _ ptrace.ScopeSpans, _ ptrace.Span) { overfill(r.ScopeSpans()) }),
		"span resource": tracesWith(func(r ptrace.ResourceSpans, _ ptrace.ScopeSpans, _ ptrace.Span) {
			overfillMap(r.Resource().Attributes())
		}),
		"spans":           tracesWith(func(_ ptrace.ResourceSpans, s ptrace.ScopeSpans, _ ptrace.Span) { overfill(s.Spans()) }),
		"span scope":      tracesWith(func(_ ptrace.ResourceSpans, s ptrace.ScopeSpans, _ ptrace.Span) { overfillMap(s.Scope().Attributes()) }),
		"span attributes": tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) { overfillMap(s.Attributes()) }),
		"events":          tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) { overfill(s.Events()) }),
		"links":           tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) { overfill(s.Links()) }),
		"an event's": tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) {
			overfillMap(s.Events().AppendEmpty().Attributes())
		}),
		"a link's": tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) {
			overfillMap(s.Links().AppendEmpty().Attributes())
		}),
	} {
		for way, answer := range s.sendEachWay(t, request) {
			assert.Contains(t, answer, tooMany, "%s by %s", name, way)
		}
	}
	assert.Zero(t, s.logs.LogRecordCount()+s.traces.SpanCount())
}

func TestLargeRecordsArriveWholeWhateverTheirTextLooksLike(t *testing.T) {
	s := serve(t)
	text := strings.Repeat("\x12\x00\n\x00[{},\\\",", 20_000)
	logs := logsWith(func(_ plog.ResourceLogs, _ plog.ScopeLogs, l plog.LogRecord) {
		l.Body().SetStr(text)
		l.SetTimestamp(1)
		l.SetFlags(1)
		for i := range testLimit - 10 {
			l.Attributes().PutInt(strings.Repeat("k", i+1), int64(i))
		}
	})
	traces := tracesWith(func(_ ptrace.ResourceSpans, _ ptrace.ScopeSpans, s ptrace.Span) { s.SetName(text) })
	for _, request := range []export{logs, traces} {
		for way, answer := range s.sendEachWay(t, request) {
			assert.Empty(t, answer, way)
		}
	}
	assert.Equal(t, []plog.Logs{logs.Logs(), logs.Logs(), logs.Logs()}, s.logs.AllLogs())
	assert.Equal(t, 3, s.traces.SpanCount())
}

func TestBodiesThatNoSDKWritesAreRefusedWithTheCause(t *testing.T) {
	s := serve(t)
	nest := func(number protowire.Number, inner []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), inner)
	}
	records := bytes.Repeat(nest(2, nil), 2*testLimit)
	for want, bodies := range map[string][]string{
		tooMany: {
			string(nest(1, nest(1000, records))),
			`{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + strings.Repeat("null,", 2*testLimit) + `null]}]}]}`,
		},
		"levels deep":        {strings.Repeat(`{"a":`, 2*maxDepth)},
		"not valid protobuf": {string(nest(1, nest(2, records))[:300]), "\x0b" + string(records)},
	} {
		for _, body := range bodies {
			contentType := "application/x-protobuf"
			if body[0] == '{' {
				contentType = "application/json; charset=utf-8"
			}
			assert.Regexp(t, "(?s)^400 .*"+want, s.post(t, "logs", contentType, []byte(body)))
		}
	}
}

func TestMaxItemsMustBePositive(t *testing.T) {
	require.EqualError(t, new(Config).Validate(), "max_items must be positive, not 0")
}

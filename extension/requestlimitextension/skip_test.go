package requestlimitextension

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func encode(tb testing.TB, request capture.Request) (root message, data []byte) {
	tb.Helper()
	data, err := new(ptrace.ProtoMarshaler).MarshalTraces(request.Traces)
	if root = tracesRequest; request.IsLogs() {
		root = logsRequest
		data, err = new(plog.ProtoMarshaler).MarshalLogs(request.Logs)
	}
	require.NoError(tb, err)
	return root, data
}

// redact decodes a request as the receiver does, and returns what codex_redact leaves of it, and the numbers of records before and after.
func redact(root message, data []byte, keep codex.Class) (left []byte, before, after int, err error) {
	redactor := codex.Redactor{DropUnused: true, Keep: keep}
	if root == logsRequest {
		logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(data)
		if err != nil {
			return nil, 0, 0, err
		}
		before = logs.LogRecordCount()
		redactor.Logs(logs)
		left, err = new(plog.ProtoMarshaler).MarshalLogs(logs)
		return left, before, logs.LogRecordCount(), err
	}
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(data)
	if err != nil {
		return nil, 0, 0, err
	}
	before = traces.SpanCount()
	redactor.Traces(traces)
	left, err = new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	return left, before, traces.SpanCount(), err
}

// requireSame returns how many records were decoded that codex_redact then dropped.
func requireSame(t *testing.T, root message, data []byte) (missed int) {
	t.Helper()
	s := newScanner(math.MaxInt64, true)
	defer scanners.Put(s)
	if s.protobuf(root, data, 0) != nil {
		return 0 // The receiver gets it as it is.
	}
	rest, skipped := s.skipUnused(root, bytes.Clone(data))
	for _, keep := range []codex.Class{0, codex.Content | codex.User | codex.Project} {
		want, arrived, _, err := redact(root, data, keep)
		require.NoError(t, err, "a fault would have been skipped")
		got, decoded, used, err := redact(root, rest, keep)
		require.NoError(t, err)
		require.Equal(t, want, got)
		require.Equal(t, arrived, decoded+int(skipped))
		missed = decoded - used
	}
	return missed
}

func TestEveryCaptureLosesWhatRedactionDropsAndNoMore(t *testing.T) {
	for _, name := range slices.Concat(capture.Names(t), capture.ServiceNames(t)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := capture.Load(t, name)
			for _, request := range append(run.Requests, capture.Request{Logs: run.Hooks, Traces: ptrace.NewTraces()}) {
				root, data := encode(t, request)
				assert.Zero(t, requireSame(t, root, data))
			}
		})
	}
}

// Each record takes some attributes, its name or its IDs from others, so that every key is tried on records that do not have it.
func TestMixedRecordsAreJudgedAsRedactionJudgesThem(t *testing.T) {
	random := rand.New(rand.NewPCG(20, 1))
	var requests []capture.Request
	for _, name := range []string{"0.177.4/service-errors-v2", "0.177.4/service-auto-review-v2", "0.153.4/nested-v1"} {
		run := capture.Load(t, name)
		requests = append(append(requests, run.Requests...), capture.Request{Logs: run.Hooks, Traces: ptrace.NewTraces()})
	}
	var maps []pcommon.Map
	for _, request := range requests {
		for record := range collectortest.LogRecords(request.Logs) {
			maps = append(maps, record.Attributes())
		}
		for span := range collectortest.Spans(request.Traces) {
			maps = append(maps, span.Attributes())
			for _, event := range span.Events().All() {
				maps = append(maps, event.Attributes())
			}
		}
	}
	values, keys := map[string][]pcommon.Value{}, []string(nil)
	for _, attributes := range maps {
		for key, value := range attributes.All() {
			if values[key] == nil {
				keys = append(keys, key)
			}
			values[key] = append(values[key], pcommon.NewValueEmpty())
			value.CopyTo(values[key][len(values[key])-1])
		}
	}
	for _, attributes := range maps {
		attributes.RemoveIf(func(string, pcommon.Value) bool { return random.IntN(5) == 0 })
		for range random.IntN(12) {
			key := keys[random.IntN(len(keys))]
			from := values[[]string{key, key, keys[random.IntN(len(keys))]}[random.IntN(3)]]
			from[random.IntN(len(from))].CopyTo(attributes.PutEmpty(key))
		}
	}
	for _, request := range requests {
		for record := range collectortest.LogRecords(request.Logs) {
			switch random.IntN(8) {
			case 0:
				record.Attributes().MoveTo(record.Body().SetEmptyMap())
			case 1:
				record.SetSpanID(pcommon.SpanID{})
			case 2:
				record.Attributes().Remove("event.name")
				record.SetEventName("codex.tool_result")
			}
		}
		root, data := encode(t, request)
		requireSame(t, root, data)
	}
}

func FuzzSkip(f *testing.F) {
	for _, request := range capture.Case(f, "ultrafast") {
		seen := map[string]bool{}
		isRepeat := func(name string) bool {
			defer func() { seen[name] = true }()
			return seen[name] || len(seen) > 12
		}
		for _, group := range request.Traces.ResourceSpans().All() {
			for _, scope := range group.ScopeSpans().All() {
				scope.Spans().RemoveIf(func(span ptrace.Span) bool { return isRepeat(span.Name()) })
			}
		}
		for _, group := range request.Logs.ResourceLogs().All() {
			for _, scope := range group.ScopeLogs().All() {
				scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool {
					return isRepeat(collectortest.Text(record.Attributes(), "event.name"))
				})
			}
		}
		root, data := encode(f, request)
		f.Add(root == logsRequest, data)
	}
	f.Fuzz(func(t *testing.T, isLogs bool, data []byte) {
		requireSame(t, map[bool]message{true: logsRequest, false: tracesRequest}[isLogs], data)
	})
}

// BenchmarkSkip compares checking and skipping a session's requests, and decoding the rest, with decoding them whole.
func BenchmarkSkip(b *testing.B) {
	run := capture.Load(b, "0.177.4/service-nested-v2")
	for name, prepare := range map[string]func(message, []byte) []byte{
		"decode": func(_ message, data []byte) []byte { return data },
		"skip": func(root message, data []byte) []byte {
			s := newScanner(math.MaxInt64, true)
			defer scanners.Put(s)
			require.NoError(b, s.protobuf(root, data, 0))
			data, _ = s.skipUnused(root, data)
			return data
		},
	} {
		b.Run(name, func(b *testing.B) {
			var roots []message
			var bodies [][]byte
			for _, request := range run.Requests {
				root, data := encode(b, request)
				roots, bodies = append(roots, root), append(bodies, data)
			}
			var buffer []byte
			for b.Loop() {
				for i, root := range roots {
					buffer = append(buffer[:0], bodies[i]...)
					_, _, _, err := redact(root, prepare(root, buffer), 0)
					require.NoError(b, err)
				}
			}
		})
	}
}

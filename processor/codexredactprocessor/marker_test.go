package codexredactprocessor

import (
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const marker = "MARKER"

// hidings are the ways to put the marker in a field, other than as short text.
var hidings = map[string]any{
	"in a map":   map[string]any{marker: marker},
	"in a list":  []any{marker},
	"in bytes":   []byte(marker),
	"in 5 kB":    marker + strings.Repeat(".", 5000) + marker,
	"in 5 kB id": "codex." + marker + strings.Repeat("1", 5000),
}

// private are the attributes that must not keep even a short text.
var private = []string{
	"prompt", "response", "content", "last_assistant_message", "arguments", "output", "tool_input", "tool_response",
	"error.message", "cwd", "host.name", "user.email", "code.file.path", "mcp_servers", "novel",
	"duration_ms", "input_token_count", "success", "usage.estimated_usd",
}

// field is a place in a request with one record.
type field struct {
	name string
	set  func(value any)
	// isKept reports whether short text may stay there.
	isKept bool
}

func attributeFields(attributes pcommon.Map) (fields []field) {
	attributes.PutStr("novel", "")
	for key, value := range attributes.All() {
		fields = append(fields, field{key, func(v any) { _ = value.FromRaw(v) }, !slices.Contains(private, key)})
	}
	return fields
}

func textField(name string, set func(string), isKept bool) field {
	return field{name, func(v any) {
		if text, ok := v.(string); ok {
			set(text)
		}
	}, isKept}
}

func outerFields(resource pcommon.Resource, scope pcommon.InstrumentationScope, schemas ...func(string)) []field {
	fields := attributeFields(resource.Attributes())
	fields[len(fields)-1].isKept = true // a resource's own keys are the user's
	fields = append(fields, attributeFields(scope.Attributes())...)
	fields = append(fields, textField("scope", scope.SetName, false), textField("scope version", scope.SetVersion, false))
	for _, set := range schemas {
		fields = append(fields, textField("schema", set, false))
	}
	return fields
}

func fieldsOf(request capture.Request) []field {
	if request.IsLogs() {
		group := request.Logs.ResourceLogs().At(0)
		scope := group.ScopeLogs().At(0)
		record := scope.LogRecords().At(0)
		return slices.Concat(outerFields(group.Resource(), scope.Scope(), group.SetSchemaUrl, scope.SetSchemaUrl), attributeFields(record.Attributes()), []field{
			{name: "body", set: func(v any) { _ = record.Body().FromRaw(v) }},
			textField("event name", record.SetEventName, false), textField("severity", record.SetSeverityText, false),
		})
	}
	group := request.Traces.ResourceSpans().At(0)
	scope := group.ScopeSpans().At(0)
	span := scope.Spans().At(0)
	link := span.Links().AppendEmpty()
	fields := slices.Concat(outerFields(group.Resource(), scope.Scope(), group.SetSchemaUrl, scope.SetSchemaUrl),
		attributeFields(span.Attributes()), attributeFields(link.Attributes()), []field{
			textField("name", span.SetName, true), textField("status", span.Status().SetMessage, false),
			textField("trace state", span.TraceState().FromRaw, false), textField("link state", link.TraceState().FromRaw, false),
		})
	for _, event := range span.Events().All() {
		fields = append(append(fields, attributeFields(event.Attributes())...), textField("event name", event.SetName, false))
	}
	return fields
}

func shapeOf(attributes pcommon.Map) (shape []string) {
	for key, value := range attributes.All() {
		shape = append(shape, key)
		if slices.Contains([]string{"event.name", "hook_event_name", "tool_name", "tool_namespace", "success"}, key) {
			shape = append(shape, value.AsString())
		}
	}
	return shape
}

// records yields each record of a request as a request of its own, made on demand, with its shape.
func records(request capture.Request) iter.Seq2[string, func() capture.Request] {
	return func(yield func(string, func() capture.Request) bool) {
		for record := range collectortest.LogRecords(request.Logs) {
			if !yield(fmt.Sprint(shapeOf(record.Attributes())), func() capture.Request {
				logs := plog.NewLogs()
				group := logs.ResourceLogs().AppendEmpty()
				request.Logs.ResourceLogs().At(0).Resource().CopyTo(group.Resource())
				record.CopyTo(group.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty())
				return capture.OfLogs(logs)
			}) {
				return
			}
		}
		for span := range collectortest.Spans(request.Traces) {
			shape := append(shapeOf(span.Attributes()), span.Name())
			for _, event := range span.Events().All() {
				shape = append(shape, shapeOf(event.Attributes())...)
			}
			if !yield(fmt.Sprint(shape), func() capture.Request {
				traces := ptrace.NewTraces()
				group := traces.ResourceSpans().AppendEmpty()
				request.Traces.ResourceSpans().At(0).Resource().CopyTo(group.Resource())
				span.CopyTo(group.ScopeSpans().AppendEmpty().Spans().AppendEmpty())
				return capture.OfTraces(traces)
			}) {
				return
			}
		}
	}
}

func holdsMarker(t *testing.T, request capture.Request) bool {
	t.Helper()
	logs, err := new(plog.ProtoMarshaler).MarshalLogs(request.Logs)
	require.NoError(t, err)
	traces, err := new(ptrace.ProtoMarshaler).MarshalTraces(request.Traces)
	require.NoError(t, err)
	return strings.Contains(string(logs)+string(traces), marker)
}

// One field is marked at a time, so that the record still is what it was. The
// readers must also find the same before and after, or a bad value could make an edge.
func TestNoMarkerSurvivesInAnyFieldOfAnyCapture(t *testing.T) {
	shapes := map[string]func() capture.Request{}
	for _, name := range captureNames(t) {
		for _, request := range capture.Shared(t, name).WithHooks() {
			for shape, record := range records(request) {
				shapes[shape] = record
			}
		}
	}
	require.Greater(t, len(shapes), 300)
	redactor := new(Config).redactor()
	for shape, record := range shapes {
		for i, f := range fieldsOf(record()) {
			survives := func(how string, value any) bool {
				request := record()
				fieldsOf(request)[i].set(value)
				before := facts(request)
				redactor.Logs(request.Logs)
				redactor.Traces(request.Traces)
				if after := facts(request); f.name != "name" && !slices.Equal(before, after) {
					require.Equal(t, before, after, "%s %s of %s", how, f.name, shape)
				}
				return holdsMarker(t, request)
			}
			require.False(t, survives("as text", marker) && !f.isKept, "as text in %s of %s", f.name, shape)
			for how, value := range hidings {
				require.False(t, survives(how, value), "%s in %s of %s", how, f.name, shape)
			}
		}
	}
}

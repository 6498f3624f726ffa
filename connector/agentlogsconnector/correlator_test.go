package agentlogsconnector

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/connector/agentlogsconnector/internal/metadata"
)

var trace = pcommon.TraceID{1}

func asTenant(ctx context.Context, name string) context.Context {
	return client.NewContext(ctx, client.Info{Metadata: client.NewMetadata(map[string][]string{"team": {name}})})
}

// agentSpans returns the work of agent a: an ended turn (span 1) with two calls
// under one ID (2 and 3), and two model calls of a turn that is still open (4).
func agentSpans() ptrace.Traces {
	traces := ptrace.NewTraces()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	add := func(operation, turn string, id, parent byte, start, end pcommon.Timestamp) {
		span := spans.AppendEmpty()
		span.SetTraceID(trace)
		span.SetSpanID(pcommon.SpanID{id})
		span.SetParentSpanID(pcommon.SpanID{parent})
		span.SetStartTimestamp(start)
		span.SetEndTimestamp(end)
		span.Attributes().PutStr("gen_ai.operation.name", operation)
		span.Attributes().PutStr("codex.agent_id", "a")
		span.Attributes().PutStr("codex.turn_id", turn)
		if operation == "execute_tool" {
			span.Attributes().PutStr("gen_ai.tool.call.id", "call_1")
		}
	}
	add("execute_tool", "ended", 2, 1, 20, 40)
	add("execute_tool", "ended", 3, 1, 30, 50)
	add("invoke_agent", "ended", 1, 0, 10, 90)
	add("chat", "open", 5, 4, 110, 120)
	add("chat", "open", 6, 4, 150, 160)
	return traces
}

func TestALogGetsItsOwnSpanOrNone(t *testing.T) {
	for name, test := range map[string]struct {
		tenant, agent, key, id string
		at                     pcommon.Timestamp
		want                   byte
	}{
		"the first call with its ID":         {"ours", "a", "call_id", "call_1", 25, 2},
		"the second call with its ID":        {"ours", "a", "call_id", "call_1", 50, 3},
		"either call, so their turn":         {"ours", "a", "call_id", "call_1", 35, 1},
		"a call with no span, so its turn":   {"ours", "a", "call_id", "call_1", 70, 1},
		"between an open turn's model calls": {"ours", "a", "model", "m", 130, 4},
		"the turn that it names":             {"ours", "a", "turn.id", "ended", 130, 1},
		"a turn with no span":                {"ours", "a", "turn.id", "other", 130, 0},
		"between turns":                      {"ours", "a", "model", "m", 100, 0},
		"after all that is known":            {"ours", "a", "model", "m", 170, 0},
		"another agent":                      {"ours", "b", "call_id", "call_1", 25, 0},
		"another tenant":                     {"theirs", "a", "call_id", "call_1", 25, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				config, sink := createDefaultConfig().(*Config), new(consumertest.LogsSink)
				config.MetadataKeys = []string{"team"}
				c, err := newCorrelator(t.Context(), connectortest.NewNopSettings(metadata.Type), config, sink)
				require.NoError(t, err)
				require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))

				logs := plog.NewLogs()
				record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
				require.NoError(t, record.Attributes().FromRaw(map[string]any{"event.name": "codex.tool_result", "conversation.id": test.agent, test.key: test.id}))
				record.SetObservedTimestamp(test.at)
				record.SetTraceID(pcommon.TraceID{9})
				record.SetSpanID(pcommon.SpanID{9})
				logs.MarkReadOnly()
				require.NoError(t, c.hold(asTenant(t.Context(), test.tenant), logs))
				time.Sleep(config.Delay - time.Second)
				require.NoError(t, c.learn(asTenant(t.Context(), "ours"), agentSpans()))
				time.Sleep(2 * time.Second)

				require.Equal(t, 1, sink.LogRecordCount())
				got := sink.AllLogs()[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
				assert.Equal(t, pcommon.SpanID{test.want}, got.SpanID())
				assert.Equal(t, test.want != 0, got.TraceID() == trace)
				assert.Equal(t, test.want == 0, got.TraceID().IsEmpty())
				assert.Equal(t, test.at, got.Timestamp())
				require.NoError(t, c.Shutdown(t.Context()))
			})
		})
	}
}

package deploy_test

import (
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestLogsLeaveLinkedTimedNamedAndAnonymous(t *testing.T) {
	t.Parallel()
	run, sink := withIdentity(t), collectortest.NewSink(t)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: append(layers("logs.yaml"), promptLogs),
		Env:     []string{"LOGS_URL=" + sink.URL, "LOGS_AUTHORIZATION=Bearer logs-key"},
	})
	collector.Send(t, run.Requests...)
	eventually(t, func(c *assert.CollectT) { assert.Len(c, sink.Logs(), countLogs(run.Requests)) })

	names, calls := map[string]bool{}, map[string]string{}
	for _, record := range sink.Logs() {
		assert.NotZero(t, record.Timestamp())
		assert.Regexp(t, `^codex\.[\w.]+$`, record.EventName())
		names[record.EventName()] = true
		calls[text(record.Attributes(), "codex.agent_id")] = text(record.Attributes(), "codex.spawn_tool_use_id")
	}
	assert.Subset(t, slices.Collect(maps.Keys(names)), []string{"codex.tool_result", "codex.sse_event", "codex.hook.SubagentStart"})
	for _, agent := range run.Truth.Agents {
		assert.Equal(t, agent.SpawnCall, calls[agent.ID], agent.Label)
	}
	assertPrivate(t, "the exports", exported(sink))
	assert.NotContains(t, exported(sink), "host.name")
	assert.Equal(t, "/v1/logs", sink.Exports()[0].Path)
	assert.Equal(t, "Bearer logs-key", sink.Exports()[0].Header.Get("Authorization"))
}

func TestLogsLeadToTheirOwnSpanInTheBackend(t *testing.T) {
	t.Parallel()
	sink := collectortest.NewSink(t)
	collector := collectortest.Start(t, collectortest.Options{
		// With no storage, stopping sends every span and then every log, however slow the machine.
		Configs: append(layers("jaeger.yaml", "logs.yaml"), noLastingVolume, "yaml:connectors::agent_logs::delay: 1h"),
		Env:     []string{"JAEGER_URL=" + sink.URL, "LOGS_URL=" + sink.URL},
	})
	var sent int
	// In a launcher's trace, with repeated call IDs, with held spans, and with no spans.
	for _, name := range []string{"resource-parent-v2", "repeated-call-id-v2", "mcp-held-v2", "logs-only-v2"} {
		requests := capture.Load(t, "0.177.4/"+name).Requests
		collector.Send(t, requests...)
		sent += countLogs(requests)
	}
	collector.Stop()
	require.Len(t, sink.Logs(), sent)

	spans := indexSpans(sink.Spans()).byID
	for _, record := range sink.Logs() {
		attributes := record.Attributes()
		if record.SpanID().IsEmpty() {
			assert.True(t, record.TraceID().IsEmpty())
			assert.NotEqual(t, "codex.tool_result", record.EventName(), "%v", attributes.AsRaw())
			assert.Empty(t, text(attributes, "output_token_count"), "%v", attributes.AsRaw())
			continue
		}
		span, found := spans[record.SpanID()]
		require.True(t, found, "the span of %v", attributes.AsRaw())
		assert.Equal(t, span.TraceID(), record.TraceID())
		assert.Equal(t, cmp.Or(text(attributes, "codex.agent_id"), text(attributes, "sender_thread_id")), text(span.Attributes(), "codex.agent_id"))
		if record.EventName() == "codex.tool_result" {
			assert.Equal(t, text(attributes, "call_id"), text(span.Attributes(), "gen_ai.tool.call.id"))
			assert.Equal(t, text(attributes, "codex.spawned_agent_id"), text(span.Attributes(), "codex.spawned_agent_id"))
		}
	}
}

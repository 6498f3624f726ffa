package codexredactprocessor

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector"
	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor"
)

// agentSpans runs spawn_link and agent_trace, and returns each span as JSON.
func agentSpans(t *testing.T, withContent bool, requests []capture.Request) (spans []string) {
	t.Helper()
	backend := new(codextest.Backend)
	synctest.Test(t, func(t *testing.T) {
		var started []component.Component
		start := func(c component.Component, err error) {
			require.NoError(t, err)
			require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost()))
			started = append(started, c)
		}
		connector, linker := agenttraceconnector.NewFactory(), spawnlinkprocessor.NewFactory()
		config, linkConfig := connector.CreateDefaultConfig().(*agenttraceconnector.Config), linker.CreateDefaultConfig()
		config.CaptureContent = withContent
		settings, linkSettings := connectortest.NewNopSettings(connector.Type()), processortest.NewNopSettings(linker.Type())
		logs, err := connector.CreateLogsToTraces(t.Context(), settings, config, backend)
		start(logs, err)
		traces, err := connector.CreateTracesToTraces(t.Context(), settings, config, backend)
		start(traces, err)
		linkLogs, err := linker.CreateLogs(t.Context(), linkSettings, linkConfig, logs)
		start(linkLogs, err)
		linkTraces, err := linker.CreateTraces(t.Context(), linkSettings, linkConfig, traces)
		start(linkTraces, err)

		for _, request := range requests {
			require.NoError(t, codextest.Send(t.Context(), request.Clone(), linkLogs, linkTraces))
			synctest.Wait()
		}
		time.Sleep(time.Minute)
		for _, c := range slices.Backward(started) {
			require.NoError(t, c.Shutdown(t.Context()))
		}
	})
	for _, output := range backend.Outputs() {
		one := ptrace.NewTraces()
		output.Span.CopyTo(one.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty())
		spans = append(spans, text(t, capture.OfTraces(one)))
	}
	slices.Sort(spans)
	return spans
}

func tree(t *testing.T, requests []capture.Request) []*agenttree.Session {
	t.Helper()
	builder, err := agenttree.NewBuilder(nil)
	require.NoError(t, err)
	for _, request := range requests {
		builder.AddLogs(request.Logs)
		builder.AddTraces(request.Traces)
	}
	return builder.Build().Sessions
}

func TestEveryCaptureReadsTheSameAfterRedaction(t *testing.T) {
	for _, name := range captureNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			raw := capture.Shared(t, name).WithHooks()
			redacted := redact(t, Config{DropUnused: true, Keep: []Class{ClassProject}}, raw...)
			assert.NotContains(t, text(t, redacted...), "CANARY")
			assert.Equal(t, facts(raw...), facts(redacted...))
			assert.Equal(t, tree(t, raw), tree(t, redacted))

			want := agentSpans(t, false, raw)
			require.Equal(t, strings.Contains(name, "unsampled"), len(want) == 0)
			assert.Equal(t, want, agentSpans(t, false, redacted))
			assert.Equal(t, agentSpans(t, true, raw), agentSpans(t, true, redact(t, everything, raw...)), "with content")
			assert.Equal(t, text(t, redacted...), text(t, redact(t, Config{DropUnused: true, Keep: []Class{ClassProject}}, redacted...)...), "redacted twice")
		})
	}
}

func TestOnlyDropUnusedDropsRecords(t *testing.T) {
	raw := capture.Shared(t, "0.177.4/service-nested-v2").Requests
	count := func(requests []capture.Request) (records int) {
		for _, request := range requests {
			records += request.Records()
		}
		return records
	}
	assert.Equal(t, count(raw), count(redact(t, Config{}, raw...)))
	assert.Less(t, count(redact(t, shipped, raw...)), count(raw)/10)
}

package durability

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// orphanage makes logs of children whose spawns never come.
type orphanage struct {
	// agents is the truth so far: nothing is known of any of them.
	agents []capture.Agent
}

// batch has one tool result for each of that many new children.
func (o *orphanage) batch(children, outputBytes int) capture.Request {
	request := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
	records := request.Logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for range children {
		id := fmt.Sprintf("00000000-0000-7000-8000-%012x", len(o.agents))
		o.agents = append(o.agents, capture.Agent{ID: id, Label: id, Scope: "unlinked"})
		record := records.AppendEmpty()
		record.SetObservedTimestamp(pcommon.Timestamp(1_800_000_000e9 + len(o.agents)))
		for key, value := range map[string]string{
			"event.name": "codex.tool_result", "conversation.id": id, "call_id": "call_1",
			"tool_name": "exec_command", "success": "true", "output": strings.Repeat("x", outputBytes),
		} {
			record.Attributes().PutStr(key, value)
		}
	}
	return request
}

// requireStillLinks sends a real session, and stops the collector.
func (r *rig) requireStillLinks(flood []capture.Request, orphans orphanage) {
	r.t.Helper()
	run := capture.Load(r.t, nested)
	r.Send(r.t, run.Requests...)
	r.Stop()
	requireExactlyOnce(r.t, append(flood, run.Requests...), received(r.records))
	requireFullLineage(r.t, received(r.records), append(orphans.agents, run.Truth.Agents...))
}

func TestFloodOfTenTimesMaxAgents(t *testing.T) {
	t.Parallel()
	const maxAgents, perBatch = 500, 200
	r := start(t, fmt.Sprintf("processors: {spawn_link: {max_agents: %d}}", maxAgents))
	var orphans orphanage
	var flood []capture.Request
	for len(orphans.agents) < 10*maxAgents {
		flood = append(flood, orphans.batch(perBatch, 0))
		r.Send(t, flood[len(flood)-1])
		require.LessOrEqual(t, r.gauge(linkAgents), float64(maxAgents))
	}
	r.Restart()
	require.InDelta(t, maxAgents, r.gauge(linkAgents), 0, "the bound holds for what is restored")
	r.requireStillLinks(flood, orphans)
}

func TestFloodOfTenTimesMaxHeldMiB(t *testing.T) {
	t.Parallel()
	const maxHeldMiB, recordBytes = 2, 16 << 10
	for name, perBatch := range map[string]int{"small batches": 20, "batches larger than the bound": 200} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := start(t, fmt.Sprintf("processors: {spawn_link: {max_held_mib: %d}}", maxHeldMiB))
			var orphans orphanage
			var flood []capture.Request
			for len(orphans.agents)*recordBytes < 10*maxHeldMiB<<20 {
				flood = append(flood, orphans.batch(perBatch, recordBytes))
				r.Send(t, flood[len(flood)-1])
				require.LessOrEqual(t, r.gauge(linkHeldBytes), float64(maxHeldMiB<<20))
			}
			r.requireStillLinks(flood, orphans)
			require.GreaterOrEqual(t, reasons(received(r.records))[stamp.Overflow], len(orphans.agents)*9/10)
		})
	}
}

func TestFloodOfAgentTrace(t *testing.T) {
	t.Parallel()
	// An agent takes over 1 KiB, so these are over ten times the bound.
	const children, perBatch = 10 << 10, 128
	r := start(t, withAgentTrace, withoutStorage, "{processors: {spawn_link: {ttl: 1ms}}, connectors: {agent_trace: {max_held_mib: 1}}}")
	var orphans orphanage
	var oneBatch float64
	for len(orphans.agents) < children {
		r.Send(t, orphans.batch(perBatch, 0))
		r.awaitRelease()
		held := r.gauge(traceHeldBytes)
		if oneBatch == 0 {
			oneBatch = held
		}
		// Room is made before a batch is added, and closed sessions' spans have yet to leave.
		require.LessOrEqual(t, held, 1<<20+2*oneBatch)
	}
	r.Stop()
	require.Len(t, toolCalls(r.agents.Spans()), children)
	requireFullLineage(t, received(r.agents), orphans.agents)
}

package durability

import (
	"cmp"
	"iter"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// recordID is a span's ID, or a log's time, to the nanosecond, and thread.
type recordID struct {
	span     pcommon.SpanID
	observed pcommon.Timestamp
	thread   string
}

// eachRecord yields every log record and span, with its attributes.
func eachRecord(requests []capture.Request) iter.Seq2[recordID, pcommon.Map] {
	return func(yield func(recordID, pcommon.Map) bool) {
		for _, request := range requests {
			for record := range collectortest.LogRecords(request.Logs) {
				attributes := record.Attributes()
				thread := cmp.Or(collectortest.Text(attributes, "conversation.id"), collectortest.Text(attributes, "sender_thread_id"))
				if !yield(recordID{observed: record.ObservedTimestamp(), thread: thread}, attributes) {
					return
				}
			}
			for span := range collectortest.Spans(request.Traces) {
				if !yield(recordID{span: span.SpanID()}, span.Attributes()) {
					return
				}
			}
		}
	}
}

func received(sink *collectortest.Sink) (requests []capture.Request) {
	for _, export := range sink.Exports() {
		requests = append(requests, capture.Request{Logs: export.Logs, Traces: export.Traces})
	}
	return requests
}

// compare counts the records that did not arrive, and those that arrived too often.
func compare(sent, got []capture.Request) (lost, extra int) {
	balance := map[recordID]int{}
	for id := range eachRecord(sent) {
		balance[id]++
	}
	for id := range eachRecord(got) {
		balance[id]--
	}
	for _, n := range balance {
		lost, extra = lost+max(n, 0), extra+max(-n, 0)
	}
	return lost, extra
}

// requireAtLeastOnce is what holds after a crash.
func requireAtLeastOnce(t *testing.T, acknowledged, got []capture.Request) {
	t.Helper()
	require.NotEmpty(t, acknowledged)
	lost, _ := compare(acknowledged, got)
	require.Zero(t, lost, "acknowledged records were lost")
}

func requireExactlyOnce(t *testing.T, acknowledged, got []capture.Request) {
	t.Helper()
	requireAtLeastOnce(t, acknowledged, got)
	_, extra := compare(acknowledged, got)
	require.Zero(t, extra, "records arrived twice, or though they were refused")
}

// requireNoWrongEdge allows a record to say less than the truth, but nothing else.
func requireNoWrongEdge(t *testing.T, got []capture.Request, agents []capture.Agent) {
	t.Helper()
	truth := map[lineage.AgentID]capture.Agent{}
	for _, agent := range agents {
		truth[lineage.AgentID(agent.ID)] = agent
	}
	stamped := 0
	for _, attributes := range eachRecord(got) {
		emitter, spawn := stamp.Read(attributes)
		if emitter.Agent == "" {
			continue
		}
		stamped++
		agent, known := truth[emitter.Agent]
		require.True(t, known, "there is no agent %s", emitter.Agent)
		require.Contains(t, []string{"", agent.Session}, string(emitter.Session), "the session of %s", agent.Label)
		require.Contains(t, []string{"", agent.Parent}, string(emitter.Parent), "the parent of %s", agent.Label)
		require.Contains(t, []string{"", agent.SpawnCall}, string(emitter.Call), "the spawn call of %s", agent.Label)
		require.False(t, emitter.Conflict, "a conflict about %s", agent.Label)
		if spawn.Child != "" {
			require.Equal(t, agent.ID, truth[spawn.Child].Parent, "the child of a spawn by %s", agent.Label)
		}
	}
	require.Positive(t, stamped)
}

// requireFullLineage requires every agent to appear, with all that IDs prove of it on each record.
func requireFullLineage(t *testing.T, got []capture.Request, agents []capture.Agent) {
	t.Helper()
	requireNoWrongEdge(t, got, agents)
	type statement struct{ agent, session, parent, call, scope string }
	want, stated := map[statement]bool{}, map[statement]bool{}
	for _, a := range agents {
		if a.Scope != string(lineage.ScopeSpawn) {
			a.SpawnCall = ""
		}
		want[statement{a.ID, a.Session, a.Parent, a.SpawnCall, a.Scope}] = true
	}
	for _, attributes := range eachRecord(got) {
		if e, _ := stamp.Read(attributes); e.Agent != "" {
			stated[statement{string(e.Agent), string(e.Session), string(e.Parent), string(e.Call), string(e.Scope)}] = true
		}
	}
	require.Equal(t, want, stated)
}

// reasons counts the records that left with less than full lineage.
func reasons(got []capture.Request) map[stamp.Reason]int {
	counts := map[stamp.Reason]int{}
	for _, attributes := range eachRecord(got) {
		if reason := collectortest.Text(attributes, stamp.KeyReason); reason != "" {
			counts[stamp.Reason(reason)]++
		}
	}
	return counts
}

// strayChild returns the logs and tool spans of one child of the capture
// nested, which alone prove nothing about its parent.
func strayChild(run capture.Capture) []capture.Request {
	child := run.Truth.Agent("b").ID
	logs, traces := plog.NewLogs(), ptrace.NewTraces()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	spans := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for _, request := range run.Requests {
		for record := range collectortest.LogRecords(request.Logs) {
			if collectortest.Text(record.Attributes(), "conversation.id") == child {
				record.CopyTo(records.AppendEmpty())
			}
		}
		for span := range collectortest.Spans(request.Traces) {
			if collectortest.Text(span.Attributes(), "conversation.id") == child {
				span.CopyTo(spans.AppendEmpty())
			}
		}
	}
	return []capture.Request{{Logs: logs, Traces: ptrace.NewTraces()}, {Logs: plog.NewLogs(), Traces: traces}}
}

package spawnlinkprocessor

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/tree"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// These tests are of the proposed spawn_tool_use_id and spawned_agent_id, which
// no Codex release sends, with no other evidence accepted.

func declaredResult(caller, call, child string) codextest.Record {
	result := codextest.Hook("PostToolUse", "root", "turn_id", "T", "tool_name", "spawn_agent", "tool_use_id", call, "spawned_agent_id", child)
	if caller != "root" {
		return result.With("agent_id", caller)
	}
	return result
}

func lifecycle(event, child, call string) codextest.Record {
	return codextest.Hook("Subagent"+event, "root", "turn_id", "T", "agent_id", child, "spawn_tool_use_id", call)
}

func spawned(parent, call, depth string) edge { return edge{"spawn", parent, call, depth, ""} }

func TestHookPayloadsAreReadWithAndWithoutTheFields(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logs := plog.NewLogs()
		records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		for _, payload := range []string{
			`{"hook_event_name":"PostToolUse","session_id":"root","tool_name":"spawn_agent","tool_use_id":"S1","spawned_agent_id":"A"}`,
			`{"hook_event_name":"SubagentStart","session_id":"root","agent_id":"A","spawn_tool_use_id":"S1"}`,
			`{"hook_event_name":"PostToolUse","session_id":"root","tool_name":"spawn_agent","tool_use_id":"S2"}`,
			`{"hook_event_name":"SubagentStart","session_id":"root","agent_id":"B","spawn_tool_use_id":null}`,
		} {
			require.NoError(t, codex.HookAttributes([]byte(payload), codex.IDsOnly, records.AppendEmpty().Attributes()))
		}
		asBody := records.AppendEmpty().Body().SetEmptyMap()
		require.NoError(t, asBody.FromRaw(lifecycle("Stop", "A", "S1").Attributes))

		r := start(t, declaredOnly)
		r.sendRequests(capture.OfLogs(logs))
		time.Sleep(ttl)
		assert.Equal(t, []edge{spawned("root", "S1", "1"), spawned("root", "S1", "1")}, r.edges("A"))
		assert.Equal(t, []edge{{scope: "session", reason: "ttl"}}, r.edges("B"))
	})
}

func TestOneSpawnResultStartAndStopAgree(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, declaredOnly)
		r.each(declaredResult("root", "S1", "A"), lifecycle("Start", "A", "S1"), lifecycle("Stop", "A", "S1"))
		assert.Equal(t, []edge{spawned("root", "S1", "1"), spawned("root", "S1", "1")}, r.edges("A"))
		assert.Len(t, r.with(stamp.KeyEvidence, "declared"), 2)
		results := r.with(stamp.KeyStatus, "linked")
		require.Len(t, results, 1)
		assert.Equal(t, "A", results[0].Get(stamp.KeyChild))
		assert.Equal(t, edge{scope: "root", depth: "0"}, edgeOf(results[0]))
	})
}

func inManyOrders(t *testing.T, records []codextest.Record, check func(*testing.T, *rig)) {
	t.Helper()
	random := rand.New(rand.NewPCG(2, 2))
	for range 40 {
		random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		synctest.Test(t, func(t *testing.T) {
			r := start(t, declaredOnly)
			r.each(records...)
			check(t, r)
		})
	}
}

func TestSiblingsInOneTurnJoinInAnyOrder(t *testing.T) {
	inManyOrders(t, []codextest.Record{
		declaredResult("root", "S1", "A"), declaredResult("root", "S2", "B"), lifecycle("Start", "A", "S1"), lifecycle("Start", "B", "S2"),
	}, func(t *testing.T, r *rig) {
		assert.Equal(t, []edge{spawned("root", "S1", "1")}, r.edges("A"))
		assert.Equal(t, []edge{spawned("root", "S2", "1")}, r.edges("B"))
		assert.Equal(t, "B", r.with("tool_use_id", "S2")[0].Get(stamp.KeyChild))
	})
}

func TestNestedTreeGivesEachChildExactlyOneParent(t *testing.T) {
	inManyOrders(t, []codextest.Record{
		declaredResult("root", "S1", "A"), declaredResult("root", "S2", "B"), declaredResult("A", "S1", "A1"),
		lifecycle("Start", "A", "S1"), lifecycle("Start", "B", "S2"), lifecycle("Start", "A1", "S1"),
	}, func(t *testing.T, r *rig) {
		assert.Equal(t, []edge{spawned("root", "S1", "1"), spawned("root", "S1", "1")}, r.edges("A"))
		assert.Equal(t, []edge{spawned("root", "S2", "1")}, r.edges("B"))
		assert.Equal(t, []edge{spawned("A", "S1", "2")}, r.edges("A1"))
	})
}

func TestStartBeforeTheResultAndALateStopLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, declaredOnly)
		r.send(lifecycle("Start", "A", "S1"))
		time.Sleep(ttl - time.Second)
		require.Empty(t, r.out())
		r.send(declaredResult("root", "S1", "A"))
		require.Len(t, r.out(), 2)
		time.Sleep(time.Hour)
		r.send(lifecycle("Stop", "A", "S1"))
		assert.Equal(t, []edge{spawned("root", "S1", "1"), spawned("root", "S1", "1")}, r.edges("A"))
	})
}

func TestResumedChildWhoseSpawnWasNeverSeenGetsNoEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, declaredOnly)
		r.each(declaredResult("root", "S1", "B"), lifecycle("Start", "B", "S1"), lifecycle("Stop", "A", "S1"))
		time.Sleep(ttl)
		assert.Equal(t, []edge{{scope: "session", reason: "ttl"}}, r.edges("A"))
		assert.Equal(t, []edge{spawned("root", "S1", "1")}, r.edges("B"))
	})
}

func TestEdgeHoldsWhenTheResponseHidesTheChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, declaredOnly)
		r.each(declaredResult("root", "S1", "A").With("tool_response", `{"status":"started"}`), lifecycle("Start", "A", "S1"))
		assert.Equal(t, []edge{spawned("root", "S1", "1")}, r.edges("A"))
	})
}

func TestOTelRecordsGiveTheSameEdgeAsHooksWithNoContent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hooks, native := start(t, declaredOnly), start(t, declaredOnly)
		hooks.each(declaredResult("root", "S1", "A"), lifecycle("Start", "A", "S1"))
		result := codextest.SpawnResult("root", "S1", "").With("session_id", "root", "spawned_agent_id", "A")
		delete(result.Attributes, "output")
		native.each(result, codextest.Record{Attributes: codextest.Attributes{
			"event.name": "codex.subagent_start", "session_id": "root", "agent_id": "A", "spawn_tool_use_id": "S1",
		}})
		assert.Equal(t, []edge{spawned("root", "S1", "1")}, native.edges("A"))
		assert.Equal(t, hooks.edges("A"), native.edges("A"))
	})
}

func TestMissingOrConflictingKeyStaysUnlinkedAndVerifySaysSo(t *testing.T) {
	var linked []byte
	synctest.Test(t, func(t *testing.T) {
		r := start(t, declaredOnly)
		r.each(declaredResult("root", "S1", "torn-child"), lifecycle("Start", "torn-child", "S2"),
			codextest.Hook("SubagentStart", "root", "agent_id", "keyless-child"))
		time.Sleep(ttl)
		assert.Equal(t, []edge{{scope: "session", reason: "conflict"}}, r.edges("torn-child"))
		assert.Equal(t, []edge{{scope: "session", reason: "ttl"}}, r.edges("keyless-child"))
		assert.Equal(t, "conflict", r.with(stamp.KeyStatus, "unlinked")[0].Get(stamp.KeyReason))
		for _, request := range r.backend.Received() {
			line, err := new(plog.JSONMarshaler).MarshalLogs(request.Logs)
			require.NoError(t, err)
			linked = slices.Concat(linked, line, []byte("\n"))
		}
	})
	path := filepath.Join(t.TempDir(), "linked.jsonl")
	require.NoError(t, os.WriteFile(path, linked, 0o600))
	var report bytes.Buffer
	verify := tree.Verify()
	verify.SetArgs([]string{"--evidence", "declared", path})
	verify.SetOut(&report)
	verify.SetErr(&report)
	assert.Equal(t, 1, exit.Code(verify.Execute()))
	assert.Contains(t, report.String(), "torn-child")
	assert.Contains(t, report.String(), "keyless-child")
}

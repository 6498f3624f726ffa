package spawnlinkprocessor

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor/internal/metadata"
)

func TestEachKindOfEvidenceProvesAnEdgeOnlyWhenAccepted(t *testing.T) {
	child := codextest.Child{ID: "a", Parent: "root", Call: "c", Path: "/root/a"}
	for kind, proof := range codextest.Proofs {
		for _, accepted := range lineage.TelemetryEvidence.Names() {
			bubble(t, kind+" with "+accepted, func(t *testing.T) {
				r := start(t, func(c *Config) { c.Evidence = []string{accepted} })
				r.each(append(proof("root", child), codextest.Root("root"), codextest.Work("a"))...)
				require.NoError(t, r.stop())
				assert.Equal(t, kind == accepted, len(r.with(stamp.KeyCall, "c")) > 0)
				assert.Equal(t, kind == accepted, len(r.with(stamp.KeyEvidence, kind)) > 0)
				assert.Equal(t, kind == accepted, len(r.with(stamp.KeyChild, "a")) > 0)
			})
		}
	}
}

func TestAnAgentWaitsOutTheTTLOnceAndGainsALateEdge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.each(codextest.Root("root"), codextest.Work("a"))
		time.Sleep(ttl - time.Millisecond)
		r.send(codextest.Work("a"))
		require.Empty(t, r.edges("a"))
		assert.EqualValues(t, 2, r.metric("held_records"))

		time.Sleep(time.Millisecond)
		late := edge{scope: "unlinked", reason: "ttl"}
		require.Equal(t, []edge{late, late}, r.edges("a"))
		r.each(codextest.Work("a"), codextest.SpawnOf("root", "c", "a"), codextest.Work("a"))
		assert.Equal(t, []edge{late, late, late, spawned("root", "c", "1")}, r.edges("a"))
		assert.Zero(t, r.metric("held_records")+r.metric("held_bytes"))
		assert.EqualValues(t, 1, r.metric("unlinked", "reason", "ttl"))
		assert.EqualValues(t, 1, r.metric("edges", "evidence", "tool_output"))
	})
}

func TestWhatIsProvenIsExportedAtTheTTLOrAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Root("root"), codextest.Announcement("root", "a"), codextest.Work("a"),
			codextest.SpawnOf("stranger", "c", "b"), codextest.Work("b"))
		time.Sleep(ttl)
		assert.Equal(t, []edge{{"parent", "root", "", "1", "ttl"}}, r.edges("a"))
		assert.Equal(t, []edge{{"spawn", "stranger", "c", "", "ttl"}}, r.edges("b"))
		r.send(codextest.Work("d"), codextest.Turn("d", "t", ""))
		require.NoError(t, r.stop())
		assert.Equal(t, []edge{{scope: "unlinked", reason: "shutdown"}, {scope: "unlinked", reason: "shutdown"}}, r.edges("d"))
	})
}

func TestAFailedSpawnIsExportedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Root("root"), codextest.SpawnOf("root", "c", "a").With("success", "false"), codextest.Work("a"))
		require.Len(t, r.with(stamp.KeyStatus, "failed"), 1)
		assert.Empty(t, r.edges("a"))
	})
}

func TestARepeatedCallIDNeverPicksAChild(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Root("root"), codextest.SpawnResult("root", "call_0", "").In("one"), codextest.Announcement("root", "a").In("one"))
		r.send(codextest.SpawnResult("root", "call_0", "").In("two"), codextest.SpawnResult("root", "call_0", ""))
		time.Sleep(ttl)
		assert.Len(t, r.with(stamp.KeyChild, "a"), 1)
		assert.Len(t, r.with(stamp.KeyStatus, "unlinked"), 2)
	})
}

func TestATurnWaitsForTheSpanOfItsLink(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		hook := codextest.Hook("PostToolUse", "root", "tool_name", "spawn_agent", "tool_use_id", "c", "tool_response", `{"agent_id":"a"}`)
		r.each(hook, codextest.Turn("a", "t", ""))
		require.Empty(t, r.edges("a"))
		r.send(codextest.SpawnOf("root", "c", "a").In("spawn"))
		links := r.with("turn.id", "t")[0].Span.Links()
		require.Equal(t, 1, links.Len())
		assert.Equal(t, codextest.SpanID("spawn"), links.At(0).SpanID())
		assert.Equal(t, map[string]any{"codex.link_type": "spawn"}, links.At(0).Attributes().AsRaw())
	})
}

func TestBadInputProvesNothingAndGoesOn(t *testing.T) {
	typed := func(r codextest.Record, key string) codextest.Record {
		r.Attributes[key] = 7
		return r
	}
	long := strings.Repeat("x", lineage.MaxIDBytes+1)
	hook := codextest.Hook("PostToolUse", "root", "tool_name", "spawn_agent", "tool_use_id", "c", "tool_response", `{"agent_id":"a"}`)
	for name, bad := range map[string]codextest.Record{
		"cut-off output":           codextest.SpawnResult("root", "c", `{"agent_id":"a"`),
		"output with a tail":       codextest.SpawnResult("root", "c", `{"agent_id":"a"} and more`),
		"mistyped child":           codextest.SpawnResult("root", "c", `{"agent_id":["a"]}`),
		"empty call ID":            codextest.SpawnOf("root", "", "a"),
		"oversized call ID":        codextest.SpawnOf("root", long, "a"),
		"mistyped call ID":         typed(codextest.SpawnOf("root", "c", "a"), "call_id"),
		"empty caller":             codextest.SpawnOf("", "c", "a"),
		"mistyped caller":          typed(codextest.SpawnOf("root", "c", "a"), "conversation.id"),
		"a hook's oversized agent": hook.With("agent_id", long),
		"a hook's mistyped agent":  typed(hook.With(), "agent_id"),
		"an MCP tool":              codextest.SpawnOf("root", "c", "a").With("mcp_server", "crew"),
		"another namespace":        codextest.SpawnOf("root", "c", "a").With("tool_namespace", "crew"),
		"another service":          codextest.SpawnOf("root", "c", "a").With("event.name", "other.tool_result"),
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.each(codextest.Root("root"), bad, codextest.Work("a"))
			time.Sleep(ttl)
			assert.Len(t, r.out(), 3)
			assert.Equal(t, []edge{{scope: "unlinked", reason: "ttl"}}, r.edges("a"))
		})
	}
}

func TestAnAgentThatIsItsOwnAncestorIsAConflict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.each(codextest.SpawnOf("a", "c", "b"), codextest.SpawnOf("b", "c", "a"), codextest.SpawnOf("self", "c", "self"))
		for _, agent := range []string{"a", "b", "self"} {
			assert.Equal(t, []edge{{scope: "unlinked", reason: "conflict"}}, r.edges(agent))
		}
	})
}

func TestOtherServicesAndStampedRecordsGoOnUntouched(t *testing.T) {
	stampedResource := codextest.Work("b")
	stampedResource.Resource = codextest.Attributes{stamp.KeyAgent: "b", stamp.KeyScope: "unlinked"}
	requests := codextest.Requests(
		codextest.Log("shop.checkout", "a"), codextest.Span("session_task.turn", "s", "", "target", "shop", "conversation.id", "a"),
		codextest.Work("a").With(stamp.KeyAgent, "a", stamp.KeyScope, "unlinked"), stampedResource)
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.sendRequests(requests...)
		received := r.backend.Received()
		require.Len(t, received, 2)
		assert.Equal(t, requests[0].Logs, received[0].Logs)
		assert.Equal(t, requests[1].Traces, received[1].Traces)
	})
}

func TestSpansThatNameNoAgentCostNoAllocation(t *testing.T) {
	factory := NewFactory()
	p, err := factory.CreateTraces(t.Context(), processortest.NewNopSettings(metadata.Type), factory.CreateDefaultConfig(), consumertest.NewNop())
	require.NoError(t, err)
	defer func() { require.NoError(t, p.Shutdown(t.Context())) }()
	allocations := func(spans int) float64 {
		traces := ptrace.NewTraces()
		model := codextest.Requests(codextest.Span("append_items", "s", "p", "thread.name", "worker"))[0].Traces.ResourceSpans().At(0)
		to := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for range spans {
			model.ScopeSpans().At(0).Spans().At(0).CopyTo(to.AppendEmpty())
		}
		return testing.AllocsPerRun(10, func() { assert.NoError(t, p.ConsumeTraces(t.Context(), traces)) })
	}
	// Under the race detector a pool drops buffers at random, which costs one more.
	assert.InDelta(t, allocations(1), allocations(512), 1)
}

func bulky(agent string) codextest.Record {
	return codextest.Work(agent).With("padding", strings.Repeat("x", 100<<10))
}

func TestPastMaxHeldTheOldestAreReleasedAsOverflow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		for i := range 100 {
			r.send(bulky(fmt.Sprint(i)))
			require.LessOrEqual(t, r.metric("held_bytes"), int64(1<<20))
		}
		early := r.out()
		require.Greater(t, len(early), 89)
		for i, o := range early {
			require.Equal(t, edge{scope: "unlinked", reason: "overflow"}, edgeOf(o))
			require.Equal(t, fmt.Sprint(i), o.Get(stamp.KeyAgent))
		}
		r.send(codextest.Root("99"))
		assert.Len(t, r.with(stamp.KeyScope, "root"), 2)
		require.NoError(t, r.stop())
		assert.Len(t, r.out(), 101)
	})
}

func TestABatchLargerThanTheBoundIsNotRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB, toResource)
		var records []codextest.Record
		for i := range 30 {
			records = append(records, bulky(fmt.Sprint(i)))
		}
		r.send(records...)
		assert.Len(t, r.with(stamp.KeyReason, "overflow"), 20)
		require.NoError(t, r.stop())
		assert.Len(t, r.out(), 30)
	})
}

func TestTheLongestSilentSessionsAreForgotten(t *testing.T) {
	session := func(r *rig, root string) {
		r.send(codextest.Root(root), codextest.SpawnOf(root, "c", root+"a"), codextest.Work(root+"a"))
	}
	remembered := func(r *rig, root string) bool {
		before := len(r.out())
		r.send(codextest.Work(root + "a"))
		return len(r.out()) > before
	}
	bubble(t, "past max_agents", func(t *testing.T) {
		r := start(t, func(c *Config) { c.MaxAgents = 5 })
		session(r, "x")
		session(r, "y")
		r.send(codextest.Work("x"))
		session(r, "z")
		assert.EqualValues(t, 4, r.metric("agents"))
		assert.True(t, remembered(r, "x"))
		assert.False(t, remembered(r, "y"))
	})
	bubble(t, "past retention", func(t *testing.T) {
		r := start(t, func(c *Config) { c.Retention = 10 * time.Minute })
		session(r, "x")
		session(r, "y")
		time.Sleep(9 * time.Minute)
		r.send(codextest.Work("x"))
		time.Sleep(9 * time.Minute)
		assert.True(t, remembered(r, "x"))
		assert.False(t, remembered(r, "y"))
	})
}

func TestTenantsShareNoEvidenceAndKeepTheirMetadata(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(c *Config) { c.MetadataKeys = []string{"X-Team"} })
		sendAs := func(team string, records ...codextest.Record) {
			info := client.Info{Metadata: client.NewMetadata(map[string][]string{"x-team": {team}, "authorization": {"secret"}})}
			require.NoError(t, r.try(client.NewContext(t.Context(), info), codextest.Requests(records...)...))
		}
		sendAs("red", codextest.Work("a"))
		sendAs("blue", codextest.Root("root"), codextest.SpawnOf("root", "c", "a"), codextest.Work("a"))
		time.Sleep(ttl)
		assert.Equal(t, []edge{spawned("root", "c", "1"), {scope: "unlinked", reason: "ttl"}}, r.edges("a"))
		released := r.backend.Received()[1].Client.Metadata
		assert.Equal(t, []string{"red"}, released.Get("x-team"))
		assert.Empty(t, released.Get("authorization"))
	})
}

func TestAWeakSetupIsWarnedOfOnceWithItsCure(t *testing.T) {
	for name, warnings := range map[string]int{"0.177.4/logs-only-v2": 1, "0.153.4/logs-only-v1": 0, "0.177.4/nested-v2": 0} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.sendRequests(c.Requests...)
			time.Sleep(ttl)
			assert.Equal(t, warnings, r.logged.Len())
			assert.Equal(t, warnings, r.logged.FilterMessageSnippet("otel.trace_exporter").Len())
		})
	}
}

func TestTheVersionLabelIsBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for i := range maxVersions + 5 {
			work := codextest.Work(fmt.Sprint(i))
			work.Resource = codextest.Attributes{"service.version": fmt.Sprintf("0.%d.0-alpha.%d", i, i)}
			r.send(work)
		}
		time.Sleep(ttl)
		assert.EqualValues(t, 1, r.metric("unlinked", "codex_version", "0.3.0"))
		assert.EqualValues(t, 5, r.metric("unlinked", "codex_version", "other"))
	})
}

func TestTheOtherSignalsOlderRecordsMakeRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB)
		for i := range 10 {
			r.send(codextest.Turn(fmt.Sprint(i), "t", "").With("padding", strings.Repeat("x", 100<<10)))
		}
		r.send(bulky("newest"))
		assert.Len(t, r.edges("0"), 1)
		assert.Empty(t, r.edges("newest"))
	})
}

func TestAHooksBodyOutranksWhatARelayCopiedOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		request := codextest.Requests(codextest.Hook("SubagentStart", "root"))[0]
		body := request.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Body().SetEmptyMap()
		require.NoError(t, body.FromRaw(codextest.Hook("SubagentStart", "root", "agent_id", "a").Attributes))
		r.sendRequests(request)
		time.Sleep(ttl)
		assert.Equal(t, []edge{{scope: "session", reason: "ttl"}}, r.edges("a"))
	})
}

package agenttraceconnector

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// run is one root turn with a model call and a child, as a request started it.
type run struct {
	// turn also names the child, and Codex's trace unless there is a parent.
	turn string
	// transport is in-process if empty, and parent is the request's own, which names its trace too.
	transport, parent string
	// resource and hook are codex.traceparent in either place, and seed is on the resource.
	resource, hook, seed string
}

func (u run) records() []codextest.Record {
	child, spawn := "child of "+u.turn, "spawn in "+u.turn
	result := codextest.SpawnOf("root", "call", child).In(spawn)
	records := []codextest.Record{
		codextest.Root("root"), result, codextest.Work(child),
		codextest.Log("codex.sse_event", "root", "input_token_count", "7", "output_token_count", "1", "user.email", "Dev@example.com"),
		codextest.Span("turn/start", "request "+u.turn, u.parent, "rpc.method", "turn/start", "rpc.transport", cmp.Or(u.transport, "in-process"), "turn.id", u.turn),
		codextest.Span("op.dispatch.turn_input", "op "+u.turn, "request "+u.turn),
		codextest.Turn("root", u.turn, "op "+u.turn).With("codex.turn.token_usage.input_tokens", "7", "codex.turn.token_usage.output_tokens", "1"),
		codextest.Span("spawn_agent", "tool "+u.turn, "", "tool_name", "spawn_agent", "call_id", "call", "aborted", "false", "turn.id", u.turn),
		codextest.ResultSpan(result, spawn, "tool "+u.turn),
		codextest.Turn(child, "turn of "+child, spawn),
	}
	// A longer name makes a later turn, and the logs are written within it.
	for i := range records {
		r, began := &records[i], pcommon.Timestamp(len(u.turn))*10e9
		if r.Start, r.End = began, began+2e9; r.Name == "" {
			r.End = began + 1e9
		}
	}
	resource := codextest.Attributes{"codex.traceparent": u.resource, "codex.trace_seed": u.seed, "team": "payments"}
	if u.transport != "" {
		resource["service.name"] = "codex-app-server"
	}
	for i := range records {
		records[i].Trace, records[i].Resource = cmp.Or(u.parent, u.turn), resource
	}
	if u.hook != "" {
		records = slices.Insert(records, 0, codextest.Hook("SessionStart", "root", "codex.traceparent", u.hook))
	}
	return records
}

func sampled(name string) string { return codextest.Traceparent(name, name, true) }

func configured(traceparent string) option { return func(s *setup) { s.Traceparent = traceparent } }

func failOnError(s *setup) { s.FailOnError = true }

func withEmail(s *setup) { s.UserID = UserIDEmail }

// requireUnder requires that a run's four spans are in the trace of a launcher's span, and claim nothing.
func requireUnder(t *testing.T, spans exported, turn, parent string) {
	t.Helper()
	spans.requireSound(t)
	assert.Equal(t, codextest.SpanID(parent), spans.turn(turn).one(t).Span.ParentSpanID())
	for _, o := range spans {
		assert.Equal(t, codextest.TraceID(parent), o.Span.TraceID())
		assert.Empty(t, o.Get("session.id")+o.Get("gen_ai.conversation.id")+o.Get("user.id"))
		assert.Equal(t, "payments", o.Get("team"))
	}
}

func TestTheFirstSourceOfAParentWins(t *testing.T) {
	for name, test := range map[string]struct {
		run     run
		setting string
		want    string
	}{
		"1 the request":                   {run{transport: "stdio", parent: "request", resource: sampled("resource"), hook: sampled("hook")}, sampled("setting"), "request"},
		"2 the resource":                  {run{parent: "environment", resource: sampled("resource")}, sampled("setting"), "resource"},
		"2 a hook":                        {run{parent: "environment", hook: sampled("hook")}, sampled("setting"), "hook"},
		"2 not on the shared server":      {run{transport: "unix_socket", resource: sampled("resource"), hook: sampled("hook")}, sampled("setting"), "setting"},
		"3 the setting":                   {run{parent: "environment"}, sampled("setting"), "setting"},
		"4 Codex's own TRACEPARENT":       {run{parent: "environment"}, "", "environment"},
		"a parent beside a seed":          {run{resource: sampled("resource"), seed: "s"}, "", "resource"},
		"an invalid value is skipped":     {run{resource: "00-oops", hook: sampled("hook")}, "", "hook"},
		"an invalid setting is skipped":   {run{parent: "environment"}, "00-oops", "environment"},
		"sampled over an unsampled later": {run{resource: sampled("resource")}, codextest.Traceparent("x", "x", false), "resource"},
	} {
		bubble(t, name, func(t *testing.T) {
			r := start(t, configured(test.setting), withEmail)
			test.run.turn = "t"
			r.send(test.run.records()...)
			spans := r.finish()
			require.Len(t, spans, 4)
			requireUnder(t, spans, "t", test.want)
		})
	}
}

func TestWithNoParentTheTurnIsARootInCodexsTrace(t *testing.T) {
	t.Setenv("TRACEPARENT", sampled("the collector's own"))
	for userID, want := range map[UserID]string{
		UserIDNone: "", UserIDEmail: "Dev@example.com", UserIDHashed: fmt.Sprintf("%x", sha256.Sum256([]byte("dev@example.com"))),
	} {
		bubble(t, string(userID), func(t *testing.T) {
			r := start(t, func(s *setup) { s.UserID = userID })
			r.send(run{turn: "t"}.records()...)
			spans := r.finish()
			turn := spans.turn("t").one(t)
			assert.True(t, turn.Span.ParentSpanID().IsEmpty())
			assert.Equal(t, codextest.TraceID("t"), turn.Span.TraceID())
			assert.Equal(t, want, turn.Get("user.id"))
			assert.Len(t, spans.with("session.id", "root").with("gen_ai.conversation.id", "root"), 4)
		})
	}
}

func seededTrace(seed string, turn int) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s:%d", seed, turn)))[:32]
}

func TestASeedCountsRootTurnsAcrossRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		for n, turn := range []string{"t", "tt"} {
			r := start(t, func(s *setup) { s.disk = disk })
			r.send(run{turn: turn, seed: "job-7"}.records()...)
			time.Sleep(settle)
			spans := r.finish()
			require.Len(t, spans, 4)
			want := seededTrace("job-7", n+1)
			for _, o := range spans {
				assert.Equal(t, want, o.Span.TraceID().String())
			}
		}
	})
}

func TestSeveralTurnsWithSubagentsShareOneParent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t", resource: sampled("app")}.records()...)
		time.Sleep(time.Minute)
		r.send(run{turn: "tt", resource: sampled("app")}.records()...)
		spans := r.finish()
		require.Len(t, spans, 8)
		for _, turn := range []string{"t", "tt"} {
			requireUnder(t, spans, turn, "app")
			call := spans.above(spans.turn("turn of child of " + turn).one(t)).one(t)
			assert.Equal(t, turn, spans.above(call).one(t).Get("codex.turn_id"))
		}
	})
}

func TestATurnOncePlacedIsNeverMoved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t"}.records()...)
		time.Sleep(time.Second)
		r.send(codextest.Hook("Stop", "root", "codex.traceparent", sampled("late")))
		spans := r.finish()
		spans.requireSound(t)
		assert.Equal(t, codextest.TraceID("t"), spans.turn("t").one(t).Span.TraceID())
	})
}

func TestNothingLeavesUnderAnUnsampledParent(t *testing.T) {
	bubble(t, "scoped", func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t", resource: codextest.Traceparent("app", "app", false)}.records()...)
		time.Sleep(turnTimeout)
		assert.Empty(t, r.exported())
		assert.Positive(t, r.metric("skipped", "reason", "unsampled"))
		r.send(run{turn: "tt", resource: sampled("app")}.records()...)
		assert.Len(t, r.finish(), 4, "the session's next turn is sampled")
	})
	for _, name := range []string{"0.153.4/unsampled-v2", "0.177.4/unsampled-v2"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			r := start(t)
			r.sendRequests(capture.Reversed(c.WithHooks())...)
			assert.Empty(t, r.finish())
		})
	}
}

func TestAnInvalidParentIsCountedAndNeverRefusesABatch(t *testing.T) {
	bubble(t, "skipped", func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t", resource: "00-" + strings.Repeat("0", 32) + "-00f067aa0ba902b7-01"}.records()...)
		assert.Len(t, r.finish().with("session.id", "root"), 4)
		assert.EqualValues(t, 1, r.metric("invalid_parents"))
		assert.Equal(t, 1, r.logged.FilterLevelExact(zap.DebugLevel).Len())
		assert.Equal(t, 1, r.logged.Len())
	})
	bubble(t, "with fail_on_error", func(t *testing.T) {
		r := start(t, failOnError)
		r.send(run{turn: "t", resource: "oops"}.records()...)
		assert.Empty(t, r.finish())
		assert.Equal(t, 1, r.logged.FilterLevelExact(zap.ErrorLevel).Len())
	})
}

func TestCapturedRequestsKeepTheirOwnParents(t *testing.T) {
	const first, second = "00f067aa0ba902b7", "b7ad6b7169203331"
	for name, want := range map[string]map[string][]string{
		"0.177.4/app-server-v2":      {"xroot": {first, second}, "yroot": {""}},
		"0.177.4/steer-v2":           {"root": {first, ""}},
		"0.177.4/traceparent-v2":     {"root": {first}},
		"0.177.4/resource-parent-v2": {"root": {first}},
		"0.177.4/tui-daemon-v2":      {"p": {""}, "r": {second}},
	} {
		replay(t, name, func(t *testing.T, truth capture.Truth, spans exported) {
			for label, parents := range want {
				for i, parent := range parents {
					assert.Equal(t, parent, spans.turn(truth.Agent(label).Turns[i]).one(t).Span.ParentSpanID().String())
				}
			}
		})
	}
}

func usage(tokens string, at pcommon.Timestamp) codextest.Record {
	log := codextest.Log("codex.sse_event", "root", "input_token_count", tokens, "output_token_count", "1")
	log.End = at
	return log
}

func TestWithLogsAloneEachLaunchKeepsItsOwnWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for i, traceparent := range []string{sampled("first"), codextest.Traceparent("second", "second", false), sampled("third")} {
			for _, log := range []codextest.Record{codextest.Root("root"), usage(fmt.Sprint(i+1), pcommon.Timestamp(i+1))} {
				log.Resource = codextest.Attributes{"codex.traceparent": traceparent}
				r.send(log)
			}
		}
		spans := r.finish()
		require.Len(t, spans.doing("chat"), 2)
		assert.Equal(t, codextest.TraceID("first"), spans.with("gen_ai.usage.input_tokens", "1").one(t).Span.TraceID())
		assert.Equal(t, codextest.TraceID("third"), spans.with("gen_ai.usage.input_tokens", "3").one(t).Span.TraceID())
	})
}

func TestAnUnsampledTurnTakesNothingFromASampledOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, withContent)
		request := func(at pcommon.Timestamp, unsampled bool) codextest.Record {
			log := codextest.Log("codex.api_request", "root").In("request")
			log.End, log.Unsampled = at, unsampled
			return log
		}
		r.send(codextest.Root("root"), codextest.Hook("UserPromptSubmit", "root", "turn_id", "t", "prompt", "CANARY"),
			request(10, true), usage("7", 11), request(20, false), usage("50", 21))
		spans := r.finish()
		assert.EqualValues(t, 50, spans.sum("gen_ai.usage.input_tokens"))
		assert.NotContains(t, encode(t, spans), "CANARY")
	})
}

func TestUsageGoesToTheTurnInWhichItWasLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for _, u := range []run{{turn: "tt", transport: "stdio", parent: "second"}, {turn: "t", transport: "stdio", parent: "first"}} {
			r.send(u.records()...)
		}
		r.send(usage("100", 15e9))
		spans := r.finish()
		assert.Equal(t, codextest.TraceID("first"), spans.doing("chat").with("codex.turn_id", "t").one(t).Span.TraceID())
		assert.Equal(t, codextest.TraceID("second"), spans.doing("chat").with("codex.turn_id", "tt").one(t).Span.TraceID())
		between := spans.with("gen_ai.usage.input_tokens", "100").one(t)
		assert.NotContains(t, []pcommon.TraceID{codextest.TraceID("first"), codextest.TraceID("second")}, between.Span.TraceID())
	})
}

func TestAHooksParentEndsWithItsLaunch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t", hook: sampled("first")}.records()...)
		time.Sleep(time.Minute)
		r.send(codextest.Hook("SessionStart", "root"))
		r.send(run{turn: "tt", parent: "second"}.records()...)
		assert.Equal(t, codextest.SpanID("second"), r.finish().turn("tt").one(t).Span.ParentSpanID())
	})
}

func TestAGuardianIsNotExportedForAnUnsampledSession(t *testing.T) {
	c := capture.Shared(t, "0.177.4/guardian-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Hook("SessionStart", c.Truth.Agent("root").ID, "codex.traceparent", codextest.Traceparent("app", "app", false)))
		r.pace(c, func(int) {})
		time.Sleep(time.Minute)
		assert.Empty(t, r.finish())
	})
}

func TestATurnWhoseRequestIsLostLeavesAfterSettle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(slices.DeleteFunc(run{turn: "t"}.records(), func(r codextest.Record) bool { return r.Name == "turn/start" })...)
		time.Sleep(settle)
		assert.Len(t, r.exported(), 4)
	})
}

func TestALooseCallDoesNotGoUnderTheOnlyRequestThatHasNoSum(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(run{turn: "t", transport: "stdio", parent: "first"}.records()...)
		interrupted := run{turn: "tt", transport: "stdio", parent: "second"}.records()
		for _, record := range interrupted {
			delete(record.Attributes, "codex.turn.token_usage.input_tokens")
		}
		r.send(interrupted...)
		loose := codextest.Log("codex.tool_result", "root", "tool_name", "exec_command", "call_id", "exec-1").In("own trace")
		loose.Resource = interrupted[0].Resource
		r.send(loose)
		call := r.finish().with("gen_ai.tool.call.id", "exec-1").one(t)
		assert.NotContains(t, []pcommon.TraceID{codextest.TraceID("first"), codextest.TraceID("second")}, call.Span.TraceID())
	})
}

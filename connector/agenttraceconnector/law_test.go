package agenttraceconnector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// world is a made-up session in which every call has a second of its own, so a span's time tells which call it is.
type world struct {
	random *rand.Rand
	// withSpans is false if Codex exports logs alone, which then have no span IDs.
	withSpans bool
	clock     pcommon.Timestamp
	records   []codextest.Record
	children  []codextest.Child
	spawnedAt map[string]pcommon.Timestamp
	// tokens counts each agent's model calls by their input.
	tokens map[[2]string]int
}

func (w *world) add(from, to pcommon.Timestamp, records ...codextest.Record) {
	for _, r := range records {
		if r.Start, r.End = from, to; r.Name == "" && !w.withSpans {
			r.Span = ""
		}
		if r.Name == "" || w.withSpans {
			w.records = append(w.records, r)
		}
	}
}

func (w *world) next() pcommon.Timestamp {
	w.clock += 1e9
	return w.clock
}

// turn runs an agent's one turn, within which its children run theirs.
func (w *world) turn(agent, above string) {
	name, began := "turn of "+agent, w.next()
	w.add(began, began, codextest.Log("codex.user_prompt", agent), codextest.Hook("UserPromptSubmit", "root", "agent_id", agent, "turn_id", name))
	sum := w.modelCall(agent, name)
	for _, child := range w.children {
		if child.Parent == agent {
			w.spawn(child, name)
			sum += w.modelCall(agent, name)
		}
	}
	ended := w.next()
	w.add(ended, ended, codextest.Span("run_legacy_after_agent_hook", "done "+name, "loop "+name))
	w.add(began, ended, codextest.Turn(agent, name, "op "+name).With("codex.turn.token_usage.input_tokens", strconv.Itoa(sum)),
		codextest.Span("op.dispatch.turn_input", "op "+name, above))
}

// modelCall often has the same usage as another.
func (w *world) modelCall(agent, turn string) int {
	at, input := w.next(), 100<<w.random.IntN(3)
	id, text := fmt.Sprint("model ", at), strconv.Itoa(input)
	w.tokens[[2]string{agent, text}]++
	w.add(at+1e8, at+1e8, codextest.Log("codex.sse_event", agent, "input_token_count", text, "output_token_count", "0", "model_reasoning_effort", "low"))
	w.add(at, at+2e8,
		codextest.Span("handle_responses", "usage "+id, "stream "+id, "gen_ai.usage.input_tokens", text),
		codextest.Span("receiving_stream", "stream "+id, id),
		codextest.Span("codex.sampling", "phase "+id, id, "conversation.id", agent, "turn.id", turn),
		codextest.Span("try_run_sampling_request", id, "round "+id, "turn_id", turn),
		codextest.Span("run_sampling_request", "round "+id, "loop "+turn, "turn_id", turn))
	return input
}

func (w *world) spawn(c codextest.Child, turn string) {
	at, v1 := w.next(), fmt.Sprintf(`{"agent_id":%q}`, c.ID)
	w.spawnedAt[c.ID] = at
	output := [...]string{"", v1, fmt.Sprintf(`{"task_name":%q}`, c.Path)}[w.random.IntN(3)]
	result := codextest.SpawnResult(c.Parent, c.Call, output).In(c.SpawnSpan())
	w.add(at, at+1e8, result,
		codextest.Hook("PostToolUse", "root", "agent_id", c.Parent, "turn_id", turn, "tool_name", "spawn_agent", "tool_use_id", c.Call, "tool_response", v1),
		codextest.ResultSpan(result, c.SpawnSpan(), "tool "+c.ID),
		codextest.Span("spawn_agent", "tool "+c.ID, "", "tool_name", "spawn_agent", "call_id", c.Call, "aborted", "false", "conversation.id", c.Parent, "turn.id", turn))
	if output != v1 {
		w.add(at, at, codextest.Announcement(c.Parent, c.ID).With("communication_id", "turn of "+c.ID).In(c.SpawnSpan()))
	}
	w.turn(c.ID, c.SpawnSpan())
	at = w.next()
	w.add(at, at, codextest.Log("codex.tool_result", c.ID, "tool_name", "exec_command", "call_id", "call_0", "agent_name", c.Path).In("exec "+c.ID))
}

func newWorld(random *rand.Rand) *world {
	w := &world{
		random: random, withSpans: random.IntN(4) > 0, children: codextest.RandomTree(random, "root", 1+random.IntN(6)),
		spawnedAt: map[string]pcommon.Timestamp{}, tokens: map[[2]string]int{},
	}
	w.add(w.next(), w.clock, codextest.Root("root"), codextest.Span("turn/start", "request", "", "rpc.method", "turn/start", "turn.id", "turn of root"))
	w.turn("root", "request")
	return w
}

func (w *world) requireLaw(t *testing.T, spans exported) (edges int) {
	t.Helper()
	spans.requireSound(t)
	for _, child := range w.children {
		for _, turn := range spans.of(child.ID).doing("invoke_agent") {
			for _, above := range spans.above(turn) {
				require.Equal(t, child.Parent, above.Get(stamp.KeyAgent))
				if above.Get("gen_ai.operation.name") == "execute_tool" {
					edges++
					require.Equal(t, w.spawnedAt[child.ID]/1e9, above.Span.StartTimestamp()/1e9, "%s is under another call", child.ID)
				}
			}
		}
		for _, call := range spans.with(stamp.KeyChild, child.ID) {
			require.Equal(t, w.spawnedAt[child.ID]/1e9, call.Span.StartTimestamp()/1e9, "another call names %s", child.ID)
		}
		require.LessOrEqual(t, spans.of(child.ID).sum("gen_ai.usage.input_tokens"), w.spentBy(child.ID))
	}
	require.LessOrEqual(t, spans.of("root").sum("gen_ai.usage.input_tokens"), w.spentBy("root"))
	return edges
}

func (w *world) spentBy(agent string) (total int64) {
	for call, count := range w.tokens {
		if input, _ := strconv.ParseInt(call[1], 10, 64); call[0] == agent {
			total += input * int64(count)
		}
	}
	return total
}

func TestLosingOrDelayingAnyRecordsGivesNoWrongParentAndNoTokenTwice(t *testing.T) {
	edges := 0
	for seed := range uint64(300) {
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 10))
			w, loss := newWorld(random), [...]float64{0, 0.1, 0.3, 0.6}[seed%4]
			records := slices.DeleteFunc(w.records, func(codextest.Record) bool { return random.Float64() < loss })
			if seed%3 == 0 {
				random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
			}
			r := start(t, func(s *setup) { s.TurnTimeout = 40 * time.Second })
			for batch := range slices.Chunk(records, 1+random.IntN(12)) {
				r.send(batch...)
				time.Sleep([...]time.Duration{0, 0, 0, time.Second, 11 * time.Second, 41 * time.Second}[random.IntN(3+3*int(seed%5%2))])
			}
			spans := r.finish()
			edges += w.requireLaw(t, spans)
			if loss == 0 {
				assert.Equal(t, w.spentBy("root"), spans.of("root").sum("gen_ai.usage.input_tokens"))
				for _, child := range w.children {
					assert.Equal(t, w.spentBy(child.ID), spans.of(child.ID).sum("gen_ai.usage.input_tokens"), child.ID)
				}
			}
		})
	}
	assert.Greater(t, edges, 300, "the law must not hold only because nothing is linked")
}

func TestAChildDoesNotGoUnderTheOnlyChildlessCallWithItsCallID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		other := codextest.SpawnResult("root", "call_1", "")
		own := codextest.Hook("PostToolUse", "root", "turn_id", "t", "tool_name", "spawn_agent", "tool_use_id", "call_1", "tool_response", `{"agent_id":"b"}`)
		work := codextest.Log("codex.sse_event", "b", "input_token_count", "5", "output_token_count", "1")
		other.End, own.End, work.End = 1e9, 2e9, 3e9
		r.send(codextest.Root("root"), other, own, work)
		spans := r.finish()
		call := spans.above(spans.of("b").doing("invoke_agent").one(t)).one(t)
		assert.Equal(t, own.End, call.Span.EndTimestamp())
		assert.Len(t, spans.with(stamp.KeyStatus, "linked"), 1)
	})
}

func TestTwoAgentsWithOneTurnIDAreAConflictAndShareNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		for _, agent := range []string{"one", "other"} {
			turn := codextest.Turn(agent, "same", "")
			turn.Span, turn.Trace = agent, agent
			work := codextest.Log("codex.sse_event", agent, "input_token_count", "5", "output_token_count", "1")
			work.End = turn.End
			r.send(codextest.Root(agent), turn, work)
		}
		spans := r.finish()
		spans.requireSound(t)
		for _, agent := range []string{"one", "other"} {
			above := spans.above(spans.of(agent).doing("chat").one(t)).one(t)
			assert.Equal(t, []string{agent, "same"}, []string{above.Get(stamp.KeyAgent), above.Get("codex.turn_id")})
		}
		assert.EqualValues(t, 1, r.metric("turn_conflicts"))
	})
}

package agenttree

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

var noon = time.Date(2026, 12, 4, 12, 0, 0, 0, time.UTC)

func treeOf(t *testing.T, records ...codextest.Record) *Tree {
	t.Helper()
	builder, err := NewBuilder(nil)
	require.NoError(t, err)
	feed(builder, codextest.Requests(records...)...)
	return builder.Build()
}

func feed(builder *Builder, requests ...capture.Request) {
	for _, request := range requests {
		builder.AddLogs(request.Logs)
		builder.AddTraces(request.Traces)
	}
}

func TestCallsAddUpToTurnsAndTurnsToAgents(t *testing.T) {
	for _, name := range capture.Names(t) {
		requests := capture.Load(t, name).Requests
		for signals, keeps := range map[string]func(capture.Request) bool{
			"both": func(capture.Request) bool { return true }, "logs": capture.Request.IsLogs, "spans": func(r capture.Request) bool { return !r.IsLogs() },
		} {
			for _, agent := range build(t, slices.DeleteFunc(slices.Clone(requests), func(r capture.Request) bool { return !keeps(r) })) {
				calls := map[TurnKey]event.Tokens{}
				for _, step := range agent.Steps {
					if step.Kind == StepModel && !step.Background {
						calls[step.Turn()] = calls[step.Turn()].Plus(step.Tokens)
					}
				}
				var tokens event.Tokens
				var usd float64
				for _, step := range agent.Steps {
					if step.Kind == StepTurn {
						assert.Equal(t, calls[step.Turn()], step.Tokens, "%s, %s", name, signals)
						tokens, usd = tokens.Plus(step.Tokens), usd+step.Cost.USD
					}
				}
				assert.Equal(t, agent.Own, tokens, "%s, %s", name, signals)
				assert.InDelta(t, agent.OwnCost.USD, usd, 1e-9, "%s, %s", name, signals)
				assert.Equal(t, signals == "spans" && agent.OwnCost.Priced > 0, agent.OwnCost.Estimated && signals == "spans", "%s, %s", name, signals)
				assert.False(t, agent.OwnCost.Partial, "%s, %s", name, signals)
			}
		}
	}
}

func TestLostRecordsAreMadeUpOrMarked(t *testing.T) {
	session := codextest.Session{Root: "root", Start: noon, TurnCalls: 5}
	during := func(r codextest.Record, from, to float64) bool {
		at := r.End.AsTime().Sub(noon).Seconds()
		return from <= at && at < to
	}
	isLog := func(r codextest.Record) bool { return r.Name == "" }
	for name, test := range map[string]struct {
		lost  func(codextest.Record) bool
		other []codextest.Record
		want  Cost
	}{
		"nothing":             {lost: func(codextest.Record) bool { return false }, want: Cost{USD: 0.05, Priced: 5}},
		"a model call":        {lost: func(r codextest.Record) bool { return during(r, 2, 2.6) }, want: Cost{USD: 0.05, Priced: 5, Estimated: true}},
		"two seconds of logs": {lost: func(r codextest.Record) bool { return isLog(r) && during(r, 1, 3) }, want: Cost{USD: 0.05, Priced: 5, Estimated: true}},
		"a tool call, which may have been a spawn": {
			lost: func(r codextest.Record) bool { return during(r, 2, 3) }, want: Cost{USD: 0.05, Priced: 5, Estimated: true, Partial: true},
		},
		"a log, with no spans": {lost: func(r codextest.Record) bool { return !isLog(r) || during(r, 2, 3) }, want: Cost{USD: 0.04, Priced: 4, Partial: true}},
		"a number that another session may have": {
			lost:  func(r codextest.Record) bool { return during(r, 2.6, 3) },
			other: codextest.Session{Root: "other", Start: noon.Add(2 * time.Second), TurnCalls: 1}.Call(0), want: Cost{USD: 0.05, Priced: 5},
		},
	} {
		tree := treeOf(t, append(slices.DeleteFunc(session.Calls(0, 5), test.lost), test.other...)...)
		got := tree.Sessions[len(tree.Sessions)-1].Cost
		assert.InDelta(t, test.want.USD, got.USD, 1e-9, name)
		got.USD = test.want.USD
		assert.Equal(t, test.want, got, name)
	}
}

func TestAnEstimateTakesTheTierOfTheLastLog(t *testing.T) {
	records := slices.DeleteFunc(codextest.Session{Root: "root", Start: noon, TurnCalls: 2}.Calls(0, 2), func(r codextest.Record) bool {
		return r.End > pcommon.NewTimestampFromTime(noon.Add(time.Second)) && r.Name != "session_task.turn"
	})
	for i := range records {
		records[i] = records[i].With("service_tier", "priority")
	}
	assert.InDelta(t, 4*codextest.CallUSD, treeOf(t, records...).Spent().USD, 1e-9)
}

func TestAbsurdValuesDoNoHarm(t *testing.T) {
	session := codextest.Session{Root: "root", Start: noon, TurnCalls: 3}
	usage := func(input, cached string) codextest.Record {
		r := codextest.Log("codex.sse_event", "root", "model", "gpt-5.6-sol", "input_token_count", input, "cached_token_count", cached, "output_token_count", "1")
		r.End = pcommon.NewTimestampFromTime(noon.Add(time.Second))
		return r
	}
	tree := treeOf(t, append(session.Call(0), usage("10", "1000000000"), usage("1000000000", "0"))...)
	assert.Equal(t, event.Tokens{Input: 2010, Cached: 10, Output: 101}, tree.Sessions[0].Tokens)

	for _, moved := range []time.Time{noon.AddDate(74, 0, 0), noon.AddDate(0, 0, 7), noon.AddDate(-1, 0, 0)} {
		records := session.Calls(0, 3)
		records[slices.IndexFunc(records, func(r codextest.Record) bool { return r.Attributes["input_token_count"] != nil })].End = pcommon.NewTimestampFromTime(moved)
		assert.EqualValues(t, 6000, treeOf(t, records...).Sessions[0].Tokens.Input, moved)
	}
	records := session.Calls(0, 3)
	records[len(records)-1] = records[len(records)-1].With("codex.turn.token_usage.output_tokens", "1000000000")
	assert.EqualValues(t, 300, treeOf(t, records...).Sessions[0].Tokens.Output)

	for _, ahead := range []time.Time{noon.AddDate(74, 0, 0), noon.AddDate(0, 0, 7)} {
		stray := usage("10", "0")
		stray.End = pcommon.NewTimestampFromTime(ahead)
		tree = treeOf(t, append(session.Call(0), stray)...)
		tree.Derive(price.Table{}, noon.Add(time.Hour))
		assert.False(t, tree.Sessions[0].Running, ahead)
		assert.Less(t, tree.Sessions[0].End.Year(), 2100)
	}
}

func TestThreadsOnTheSideAreNoProblem(t *testing.T) {
	for _, agent := range build(t, capture.Case(t, "side-chat-open")) {
		assert.Empty(t, agent.Problems(), agent.ID)
		assert.Empty(t, agent.ParentID)
		assert.Equal(t, strings.HasSuffix(agent.ID, "cc7194"), agent.Gap == GapClient, agent.ID)
	}

	asked := slices.DeleteFunc(codextest.Session{Root: "helper", Start: noon, TurnCalls: 9}.Call(1), func(r codextest.Record) bool {
		return r.Name != "" || r.Attributes["event.name"] == "codex.tool_result"
	})
	tree := treeOf(t, asked...)
	tree.Derive(price.Table{}, noon.Add(time.Minute))
	helper := tree.Sessions[0].Tops[0]
	assert.Equal(t, []string{"background", ""}, []string{string(helper.Side), helper.State})
	assert.Empty(t, helper.Problems())
	assert.InDelta(t, codextest.CallUSD, tree.Spent().USD, 1e-9)

	assert.True(t, treeOf(t, codextest.Session{Root: "orphan", Start: noon, TurnCalls: 9}.Call(1)...).Sessions[0].Tops[0].LacksEdge(), "one that calls tools is an agent")
}

func TestEarlierRecordsSayWhoSpawnedAResumedAgent(t *testing.T) {
	earlier := build(t, codextest.Requests(codextest.Root("root"), codextest.SpawnOf("root", "call_1", "a"), codextest.Work("a"),
		codextest.SpawnOf("root", "call_2", "b"), codextest.Work("b")))
	builder, err := NewBuilder(nil)
	require.NoError(t, err)
	builder.Earlier = earlier
	feed(builder, codextest.Requests(codextest.Session{Root: "a", Start: noon, TurnCalls: 1}.Call(1)...)...)
	agents := slices.Collect(builder.Build().Agents())
	require.Len(t, agents, 2, "the one that it heard, and its parent")
	assert.Equal(t, []string{"root", "root", "call_1"}, []string{agents[1].SessionID, agents[1].ParentID, agents[1].SpawnCallID})
}

func TestTheLogsAloneProveAnInterruptedSpawn(t *testing.T) {
	c := capture.Load(t, "0.177.4/spawn-interrupt-v2")
	agents := build(t, slices.DeleteFunc(c.Requests, func(r capture.Request) bool { return !r.IsLogs() }))
	for _, want := range c.Truth.Agents {
		if want.Scope == "spawn" {
			assert.Equal(t, want.SpawnCall, agents[want.ID].SpawnCallID)
		}
	}
}

// What a live view shows after each export is what a tree of the same records shows.
func TestUpdateAgreesWithBuild(t *testing.T) {
	type figures struct {
		Parent, Call, Outcome string
		Tokens                event.Tokens
	}
	figuresOf := func(a *Agent) figures { return figures{a.ParentID, a.SpawnCallID, a.Outcome, a.Own} }
	for _, name := range capture.Names(t) {
		c := capture.Load(t, name)
		live, err := NewBuilder(nil)
		require.NoError(t, err)
		var tree *Tree
		var last float64
		for i, request := range c.Requests {
			feed(live, request)
			tree, last = live.Update(time.Duration((c.Truth.ArrivalSeconds[i]-last)*1e9), price.Table{}), c.Truth.ArrivalSeconds[i]
		}
		whole := build(t, c.Requests)
		for agent := range tree.Agents() {
			assert.Equal(t, whole[agent.ID].Own, agent.Own, "%s, at once", name)
		}
		live.Advance(time.Minute, price.Table{})
		live.Advance(time.Minute, price.Table{})
		for agent := range live.Update(0, price.Table{}).Agents() {
			assert.Equal(t, figuresOf(whole[agent.ID]), figuresOf(agent), name)
			delete(whole, agent.ID)
		}
		assert.Empty(t, whole, name)
	}
}

func TestNoDelayOfEitherSignalChangesAnAgentsTokens(t *testing.T) {
	for _, name := range capture.Names(t) {
		requests := capture.Load(t, name).Requests
		whole := build(t, requests)
		for seed := range uint64(10) {
			random := rand.New(rand.NewPCG(seed, 18))
			live, err := NewBuilder(nil)
			require.NoError(t, err)
			for left := slices.Clone(requests); len(left) > 0; {
				logsNext := random.IntN(2) == 0
				next := max(0, slices.IndexFunc(left, func(r capture.Request) bool { return r.IsLogs() == logsNext }))
				feed(live, left[next])
				left = slices.Delete(left, next, next+1)
				for range random.IntN(3) {
					live.Advance(settle, price.Table{})
				}
			}
			for agent := range live.Update(0, price.Table{}).Agents() {
				assert.Equal(t, whole[agent.ID].Own, agent.Own, "%s, seed %d", name, seed)
			}
		}
	}
}

func TestFoldingOldStepsChangesNoFigure(t *testing.T) {
	const calls, batch, lostCall = 2000, 50, 100
	for _, turnCalls := range []int{1, 30, 2 * calls} {
		session := codextest.Session{Root: "root", Start: noon, TurnCalls: turnCalls}
		live, err := NewBuilder(nil)
		require.NoError(t, err)
		for n := 0; n < calls; n += batch {
			feed(live, codextest.Requests(append(session.Calls(n, min(n+batch, max(n, lostCall))), session.Calls(max(n, lostCall+1), n+batch)...)...)...)
			live.Advance(batch*time.Second, price.Table{})
		}
		got := live.Update(0, price.Table{}).Sessions[0]
		want := treeOf(t, append(session.Calls(0, lostCall), session.Calls(lostCall+1, calls)...)...).Sessions[0]
		assert.Less(t, len(got.Tops[0].Steps), 3*keptSteps)
		assert.Len(t, want.Tops[0].Steps, len(got.Tops[0].Steps)+got.Folded())
		assert.Equal(t, want.Tops[0].turnCount, got.Tops[0].FoldedTurns()+countTurns(got.Tops[0].Steps))
		assert.InDelta(t, want.Cost.USD, got.Cost.USD, 1e-6)
		got.Cost.USD = want.Cost.USD
		assert.Equal(t, want.Summary(), got.Summary())
		assert.True(t, got.Partial)
		assert.Equal(t, want.Tops[0].Active, got.Tops[0].Active)
	}
}

func countTurns(steps []Step) (turns int) {
	for i := range steps {
		if steps[i].Kind == StepTurn {
			turns++
		}
	}
	return turns
}

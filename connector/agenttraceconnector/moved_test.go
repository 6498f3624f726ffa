package agenttraceconnector

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func unlogged(work UnloggedWork) option { return func(s *setup) { s.UnloggedWork = work } }

// replicas is what a backend gets from two collectors that share no state.
type replicas struct {
	spans   exported
	metrics *metricsBackend
}

// overReplicas sends a run at its pace. The requests from one index until another go to a second collector.
func overReplicas(t *testing.T, c capture.Capture, work UnloggedWork, away, back int) replicas {
	t.Helper()
	backend, metrics := new(codextest.Backend), new(metricsBackend)
	replica := func() *rig {
		return start(t, unlogged(work), metrics.attach, func(s *setup) {
			s.backend = backend
			s.TurnTimeout = 2 * time.Minute
			s.InteractiveTimeout = 2 * time.Minute
		})
	}
	first, second := replica(), replica()
	began := time.Now()
	for i, request := range c.Requests {
		time.Sleep(time.Until(began.Add(time.Duration(c.Truth.ArrivalSeconds[i] * float64(time.Second)))))
		if away <= i && i < back {
			second.sendRequests(request)
		} else {
			first.sendRequests(request)
		}
	}
	time.Sleep(3 * time.Minute)
	require.NoError(t, second.stop())
	return replicas{first.finish(), metrics}
}

// assertNothingTwice asserts each token and each tool call exactly once, no turn or span ID twice, and no wrong parent.
func (r replicas) assertNothingTwice(t *testing.T, c capture.Capture) {
	t.Helper()
	r.metrics.assertTruth(t, c.Truth)
	for _, agent := range c.Truth.Agents {
		own := r.spans.of(agent.ID)
		assert.Equal(t, agent.InputTokens, own.sum("gen_ai.usage.input_tokens"), agent.Label)
		assert.LessOrEqual(t, own.sum("codex.turn_usage.input_tokens"), agent.InputTokens, agent.Label)
		begun := own.doing("invoke_agent").with("codex.partial", "")
		counted := len(begun) - len(begun.with("codex.turn_outcome", ""))
		assert.LessOrEqual(t, counted, len(agent.Turns), "turns of %s", agent.Label)
		for _, o := range own {
			assert.Contains(t, []string{agent.Parent, ""}, o.Get(stamp.KeyParent), agent.Label)
		}
	}
	for call, count := range results(c) {
		assert.Len(t, r.spans.of(call[0]).with("gen_ai.tool.call.id", call[1]).outline(), count, "tool calls")
	}
	seen := map[string]bool{}
	for _, o := range r.spans {
		id := o.Span.SpanID().String()
		assert.False(t, seen[id], "the ID of %s comes twice", o.Span.Name())
		seen[id] = true
	}
}

// withLogs returns the captures in which both signals are exported and sampled.
func withLogs(t *testing.T) []string {
	t.Helper()
	return slices.DeleteFunc(slices.Concat(capture.Names(t), capture.ServiceNames(t)), func(name string) bool {
		return strings.Contains(name, "traces-only") || strings.Contains(name, "unsampled")
	})
}

func TestAHostThatStaysLosesNothingToTheCautionOfAReplica(t *testing.T) {
	for _, name := range withLogs(t) {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			alone := overReplicas(t, c, UnloggedCount, 0, 0)
			replica := overReplicas(t, c, UnloggedSkip, 0, 0)
			assert.Equal(t, alone.spans.outline(), replica.spans.outline())
			assert.Empty(t, replica.spans.with("codex.partial", "true").outline())
			assert.Equal(t, alone.metrics.by(turnCount, "codex.turn_outcome"), replica.metrics.by(turnCount, "codex.turn_outcome"))
		})
	}
}

func TestAHostThatMovesOrComesBackIsCountedOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 5))
	for _, name := range withLogs(t) {
		c := capture.Shared(t, name)
		for range 2 {
			away := 1 + random.IntN(len(c.Requests)-1)
			bubble(t, fmt.Sprintf("%s/from %d on", name, away), func(t *testing.T) {
				overReplicas(t, c, UnloggedSkip, away, len(c.Requests)).assertNothingTwice(t, c)
			})
			back := away + 1 + random.IntN(len(c.Requests)-away)
			bubble(t, fmt.Sprintf("%s/from %d to %d", name, away, back), func(t *testing.T) {
				overReplicas(t, c, UnloggedSkip, away, back).assertNothingTwice(t, c)
			})
		}
	}
}

func TestByDefaultAMoveAtAnyPointDoublesNothing(t *testing.T) {
	for _, name := range []string{"0.177.4/followup-v2", "0.177.4/slow-v2", "0.177.4/steer-v2", "0.177.4/tui-held-v2", "0.177.4/app-server-v2"} {
		c := capture.Shared(t, name)
		for away := 1; away < len(c.Requests); away++ {
			bubble(t, fmt.Sprintf("%s/from %d on", name, away), func(t *testing.T) {
				overReplicas(t, c, UnloggedAuto, away, len(c.Requests)).assertNothingTwice(t, c)
			})
		}
	}
}

func TestEachReplicaExportsItsOwnPartOfATurn(t *testing.T) {
	c := capture.Shared(t, "0.177.4/slow-v2")
	synctest.Test(t, func(t *testing.T) {
		got := overReplicas(t, c, UnloggedSkip, len(c.Requests)/2, len(c.Requests))
		got.spans.requireSound(t)
		parts := got.spans.turn(c.Truth.Agent("root").Turns[0])
		assert.Equal(t, "incomplete", parts.with("codex.partial", "").one(t).Get("codex.turn_outcome"))
		assert.Equal(t, "completed", parts.with("codex.partial", "true").one(t).Get("codex.turn_outcome"))
		assert.InDelta(t, len(c.Truth.Agents), got.metrics.total(turnCount), 0)
	})
}

func TestAHostThatExportsOnlySpansCountsOnceItHasWorkedForAWhile(t *testing.T) {
	c := capture.Shared(t, "0.177.4/slow-v2")
	spansAlone := slices.DeleteFunc(slices.Clone(c.Requests), capture.Request.IsLogs)
	bubble(t, "before its turn ends", func(t *testing.T) {
		r := start(t)
		r.sendRequests(spansAlone[:len(spansAlone)-1]...)
		time.Sleep(time.Minute)
		assert.Positive(t, r.exported().sum("gen_ai.usage.input_tokens"))
		r.sendRequests(spansAlone[len(spansAlone)-1])
		requireTruth(t, c, r.finish())
	})
	bubble(t, "but not on replicas", func(t *testing.T) {
		r := start(t, unlogged(UnloggedSkip))
		r.sendRequests(spansAlone...)
		time.Sleep(turnTimeout)
		assert.Zero(t, r.exported().sum("gen_ai.usage.input_tokens"))
		assert.Positive(t, r.metric("skipped", "reason", "no_log"))
	})
}

func TestAHostThatExportsOnlySpansKeepsItsReviewersOrIsMarkedAsTooLow(t *testing.T) {
	for name, isWhole := range map[string]bool{"0.177.4/guardian-v2": true, "0.153.4/killed-v2": false} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			got := new(metricsBackend)
			r := start(t, got.attach)
			r.sendRequests(slices.DeleteFunc(slices.Clone(c.Requests), capture.Request.IsLogs)...)
			r.finish().requireSound(t)
			assert.Equal(t, isWhole, got.total(unpricedCalls) == 0)
			if isWhole {
				got.assertTruth(t, c.Truth)
			}
		})
	}
}

func TestTurnsWaitForLogsThatComeLongAfterTheirSpans(t *testing.T) {
	c := capture.Shared(t, "0.177.4/app-server-v2")
	lagFrom := 1 + slices.IndexFunc(c.Requests, capture.Request.IsLogs)
	synctest.Test(t, func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, got.attach)
		r.sendRequests(c.Requests[:lagFrom]...)
		r.sendRequests(slices.DeleteFunc(slices.Clone(c.Requests[lagFrom:]), capture.Request.IsLogs)...)
		time.Sleep(3 * settle)
		r.sendRequests(logsAlone(c).Requests[lagFrom:]...)
		spans := r.finish()
		requireTruth(t, c, spans)
		assert.Equal(t, spans.sum("gen_ai.usage.input_tokens"), spans.sum("codex.turn_usage.input_tokens"))
		assert.Equal(t, map[string]float64{"completed": 10}, got.by(turnCount, "codex.turn_outcome"))
		assert.Zero(t, got.total(unpricedCalls))
	})
}

func TestAReplicaThatGetsOnlyHooksCountsNothing(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v1")
	synctest.Test(t, func(t *testing.T) {
		got := new(metricsBackend)
		r := start(t, unlogged(UnloggedSkip), got.attach)
		r.sendRequests(capture.OfLogs(c.Hooks))
		assert.Empty(t, r.finish().doing("execute_tool").outline())
		assert.Zero(t, got.total(turnCount))
	})
}

func TestUsageThatOnlyASumShowsCountsOrIsMarkedAsMissing(t *testing.T) {
	const logged, cutShort = 10_000, 100_000
	for work, want := range map[UnloggedWork][2]float64{
		UnloggedCount: {logged + cutShort, 0},
		UnloggedAuto:  {logged + cutShort, 0},
		UnloggedSkip:  {logged, 1},
	} {
		requests := capture.Case(t, "incomplete-usage")
		for _, request := range requests {
			codex.Redactor{}.Logs(request.Logs)
		}
		bubble(t, string(work), func(t *testing.T) {
			got := new(metricsBackend)
			r := start(t, unlogged(work), got.attach)
			r.sendRequests(requests...)
			r.finish().requireSound(t)
			assert.Equal(t, want, [2]float64{got.total(inputTokens), got.total(unpricedCalls)})
		})
	}
}

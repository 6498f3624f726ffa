package agentspan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// childOf is heard by its logs, with its parent proven and its call not.
func childOf(parent thread, traceparent string) *event.Sighting {
	verdict := lineage.Verdict{Agent: "child", Session: parent.agent, Parent: parent.agent, Scope: lineage.ScopeParent, Depth: 1}
	return &event.Sighting{Emitter: stamp.Emitter{Verdict: verdict}, Source: event.FromLog, Origin: &event.Origin{Launch: event.Launch{Traceparent: traceparent}}}
}

func (d *driver) of(agent lineage.AgentID, operation Operation) []Span {
	return slices.DeleteFunc(d.doing(operation), func(s Span) bool { return s.Agent.Agent != agent })
}

func TestAChildsLaterTurnDoesNotGoUnderWhicheverTurnItsParentIsIn(t *testing.T) {
	d, root := newDriver(false), newThread(0)
	d.add(root.heard(event.FromLog), event.Prompt{Agent: root.agent, At: at(0)}, event.Prompt{Agent: root.agent, At: at(10)},
		childOf(root, ""), event.Task{Turn: "first", Receiver: "child", At: at(1), Initial: true}, event.Idle{Agent: "child", At: at(2)},
		event.Prompt{Agent: "child", At: at(11)})
	d.take(d.Finish(d.clock))
	spawning := d.of(root.agent, InvokeAgent)[0]
	require.Len(t, d.of("child", InvokeAgent), 2)
	for _, turn := range d.of("child", InvokeAgent) {
		assert.Equal(t, spawning.ID, turn.Parent)
	}
}

func TestAChildThatIsKilledAndResumedKeepsEachRunApart(t *testing.T) {
	d, root := newDriver(false), newThread(0)
	for i, traceparent := range []string{"00-11111111111111111111111111111111-1111111111111111-01", "00-22222222222222222222222222222222-2222222222222222-01"} {
		d.add(childOf(root, traceparent), event.Idle{Agent: "child", At: at(10 * i), Outcome: event.Incomplete},
			event.Task{Turn: event.TurnID(traceparent), Receiver: "child", At: at(10*i + 1), Initial: i == 0},
			event.Usage{Agent: "child", At: at(10*i + 2), Tokens: usageOf(i)})
		d.wait(time.Minute)
	}
	d.add(event.Idle{Agent: "child", At: at(13)})
	d.wait(settle)
	turns, chats := d.doing(InvokeAgent), d.doing(Chat)
	require.Len(t, turns, 2)
	assert.Equal(t, [...]event.Outcome{event.Incomplete, event.Completed}, [...]event.Outcome{turns[0].Outcome, turns[1].Outcome})
	assert.Equal(t, [...]byte{0x11, 0x22}, [...]byte{chats[0].Trace[0], chats[1].Trace[0]})
}

func TestARunThatFailsBeforeItExportsASpanLeavesWithinTwoMinutes(t *testing.T) {
	d, th := newDriver(false), newThread(0)
	d.add(slices.Concat(th.begin(), th.round(0), th.end(1))...)
	d.add(th.heard(event.FromLog), event.Prompt{Agent: th.agent, At: at(9)},
		event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(10)), Cause: event.Cause{Type: event.Unauthorized}})
	d.wait(time.Second)
	d.wait(retrySilence)
	require.Len(t, d.doing(InvokeAgent), 2)
	assert.Equal(t, event.Unauthorized, d.doing(InvokeAgent)[1].Cause.Type)
}

func TestASummaryAfterTheTurnIsNotTheRootsOwnWorkEither(t *testing.T) {
	d, th := newDriver(false), newThread(0)
	d.add(slices.Concat(th.begin(), th.round(0), th.end(1))...)
	d.add(event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(8)), Model: "summariser", Logged: event.Logged{Trace: lineage.TraceID{1}}})
	d.add(event.Usage{Agent: th.agent, At: at(9), Model: event.Model{Name: "summariser"}, Tokens: usageOf(9)})
	d.take(d.Finish(d.clock))
	assert.Equal(t, event.Background, d.doing(Chat)[1].Traits.Side)
}

func TestTheResultOfAnAbortedCallThatHasLeftIsNoSecondCall(t *testing.T) {
	d, th := newDriver(false), newThread(0)
	result := th.result(0, event.FromSpan)
	result.ToolSpan = th.span("tool", 0)
	d.add(append(th.begin(), event.ToolSpan{Span: result.ToolSpan, Agent: th.agent, Turn: th.turn, Tool: result.Tool, Aborted: true})...)
	d.wait(settle)
	d.add(result)
	d.take(d.Finish(d.clock))
	assert.Len(t, d.doing(ExecuteTool), 1)
}

func TestAForgottenAgentsLedgerCoversItsOwnLateRecordsAndNoOthers(t *testing.T) {
	const rounds = 2 * maxUnmatched
	d, logged, spanned, other := newDriver(true), newThread(0), newThread(1), newThread(2)
	left := d.tally()
	all := func(th thread, signal func(thread, int) []event.Event) {
		for round := range rounds {
			d.add(signal(th, round)...)
		}
		d.wait(timeout)
	}
	all(logged, thread.logs)
	all(spanned, thread.spans)
	each(d.schedule.all(), d.evict)
	d.wait(0)
	d.restart()
	all(logged, thread.spans)
	all(spanned, thread.logs)
	all(other, thread.spans)
	for _, th := range []thread{logged, spanned, other} {
		assert.Equal(t, inputOf(rounds), left.input[th.agent])
	}
}

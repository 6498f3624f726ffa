package agentspan

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

func TestHowAndWhenAHeldTurnEnds(t *testing.T) {
	th := newThread(0)
	sign := func(sign event.Sign, at event.Time) event.Event {
		return event.TurnNote{Turn: th.turn, Source: event.FromSpan, Sign: sign, During: event.Instant(at)}
	}
	request := func(at event.Time, cause event.ErrorType) event.Event {
		return event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at), Cause: event.Cause{Type: cause}}
	}
	next := event.Round{Turn: "next", Agent: th.agent, Interval: event.Instant(at(9))}
	const forPerson = 8 * time.Hour
	for name, test := range map[string]struct {
		evidence []event.Event
		after    time.Duration
		outcome  event.Outcome
		cause    event.ErrorType
	}{
		"done":                 {[]event.Event{th.done(1)}, settle, event.Completed, ""},
		"interrupted":          {[]event.Event{sign(event.Interrupt, at(1))}, settle, event.Interrupted, ""},
		"interrupted too late": {[]event.Event{th.done(1), sign(event.Interrupt, at(2))}, settle, event.Completed, ""},
		"a reply":              {[]event.Event{request(at(1), ""), event.Idle{Agent: th.agent, At: at(2)}}, settle, event.Completed, ""},
		"a reply, and no sign": {[]event.Event{event.Idle{Agent: th.agent, At: at(1)}}, settle, event.Incomplete, ""},
		"a new process":        {[]event.Event{event.Idle{Agent: th.agent, At: at(1), Outcome: event.Incomplete}}, settle, event.Incomplete, ""},
		"stray work": {[]event.Event{
			event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(1)), Logged: event.Logged{Trace: lineage.TraceID{1}}},
			event.Usage{Agent: th.agent, At: at(2), Tokens: usageOf(2)},
		}, forPerson, event.Incomplete, ""},
		"a reply after a failure":  {[]event.Event{request(at(1), event.Overloaded), event.Idle{Agent: th.agent, At: at(2)}}, settle, event.Failed, event.Overloaded},
		"a failure, then silence":  {[]event.Event{request(at(1), event.BadRequest)}, retrySilence, event.Failed, event.BadRequest},
		"a failure, then a turn":   {[]event.Event{request(at(1), event.BadRequest), next}, settle, event.Failed, event.BadRequest},
		"a failure, then a retry":  {[]event.Event{request(at(1), event.RateLimited), request(at(2), "")}, forPerson, event.Incomplete, ""},
		"only the Stop hooks":      {[]event.Event{sign(event.Stopping, at(1))}, timeout, event.Completed, ""},
		"a Stop hook continues it": {[]event.Event{sign(event.Stopping, at(1)), request(at(2), "")}, forPerson, event.Incomplete, ""},
		"input before done":        {[]event.Event{sign(event.Steered, at(1)-1), th.done(1)}, retrySilence, event.Completed, ""},
		"a request after done":     {[]event.Event{th.done(1), request(at(2), "")}, forPerson, event.Incomplete, ""},
		"the next turn's request":  {[]event.Event{th.done(1), request(at(8), ""), next}, settle, event.Completed, ""},
		"stopped by its reviewer": {[]event.Event{event.TurnNote{
			Turn: th.turn, Source: event.FromSpan, Sign: event.Stated, During: event.Instant(at(1)), Outcome: event.Interrupted, Cause: event.Cause{Type: event.Denied},
		}}, settle, event.Interrupted, event.Denied},
		"nothing but the next turn": {[]event.Event{next}, settle, event.Incomplete, ""},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDriver(false)
			d.add(append(append(th.begin(), th.round(0)...), test.evidence...)...)
			d.wait(test.after - time.Second)
			isIt := func(s Span) bool { return s.Operation == InvokeAgent && s.Turn == th.turn }
			require.False(t, slices.ContainsFunc(d.spans, isIt))
			d.wait(time.Second)
			require.True(t, slices.ContainsFunc(d.spans, isIt))
			turn := d.spans[slices.IndexFunc(d.spans, isIt)]
			assert.Equal(t, test.outcome, turn.Outcome)
			assert.Equal(t, test.cause, turn.Cause.Type)
		})
	}
}

func TestATurnThatEndsWithNoSignIsNotCompleted(t *testing.T) {
	d, th := newDriver(false), newThread(0)
	end := th.end(1)
	d.add(append(append(th.begin(), th.round(0)...), end[len(end)-1])...)
	d.wait(settle)
	assert.Equal(t, event.Incomplete, d.doing(InvokeAgent)[0].Outcome)
}

func TestACallWithAnotherModelIsTheRootsOwnUnlessItsRequestIsInAnotherTrace(t *testing.T) {
	th := newThread(0)
	for trace, want := range map[lineage.TraceID]event.Side{{}: "", th.span("", 0).Trace: "", {1}: event.Background} {
		d := newDriver(false)
		request := event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(0) + 3), Model: "summariser", Logged: event.Logged{Trace: trace}}
		summary := event.Usage{Agent: th.agent, At: at(0) + 4, Model: event.Model{Name: "summariser"}, Tokens: event.Tokens{Input: 5}}
		failure := event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(1) + 1), Model: "summariser", Cause: event.Cause{Type: event.Overloaded}}
		d.add(append(append(th.begin(), th.round(0)...), request, summary, th.done(1), failure)...)
		d.wait(settle)
		chats := d.doing(Chat)
		require.Len(t, chats, 2)
		assert.Equal(t, [...]event.Side{"", want}, [...]event.Side{chats[0].Traits.Side, chats[1].Traits.Side})
		turn := d.doing(InvokeAgent)[0]
		assert.Equal(t, event.Completed, turn.Outcome)
		assert.Equal(t, want != "", turn.Tokens == usageOf(0))
	}
}

func TestASessionThatWasClosedEarlyIsForgottenInTheEnd(t *testing.T) {
	d := newDriver(false)
	d.add(newThread(0).begin()...)
	d.take(d.Finish(d.clock))
	require.NotEmpty(t, d.Profiles())
	d.wait(retention)
	assert.Empty(t, d.Profiles())
}

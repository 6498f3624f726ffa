package agentspan

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// report is the log or the span of the nth model call.
type report struct {
	n    int
	span bool
}

// count returns the input tokens that a ledger lets through.
func count(reports []report, tokens func(n int) event.Tokens) (input int64) {
	var l ledger
	for _, r := range reports {
		if c := newModelCall(event.Interval{Start: at(r.n), End: at(r.n) + 2}, tokens(r.n)); !r.span {
			input += l.countLog(at(r.n)+1, tokens(r.n)).Input
		} else if !l.takeLog(c) {
			l.countSpan(c)
			input += c.input
		}
		l.trim()
	}
	return input
}

func TestALedgerCountsEachCallOnceHoweverFarOneSignalLags(t *testing.T) {
	const calls = 3 * maxUnmatched
	for _, tokens := range []func(int) event.Tokens{usageOf, func(int) event.Tokens { return usageOf(0) }} {
		var want int64
		for n := range calls {
			want += tokens(n).Input
		}
		for lag := -calls; lag <= calls; lag += 7 {
			var reports []report
			for n := range calls {
				reports = append(reports, report{n, false}, report{n, true})
			}
			arrival := func(r report) int { return r.n + map[bool]int{true: lag}[r.span] }
			slices.SortStableFunc(reports, func(a, b report) int { return arrival(a) - arrival(b) })
			require.Equal(t, want, count(reports, tokens), "spans lag by %d calls", lag)
		}
	}
}

func TestALedgerTakesEitherSignalWhereTheOtherIsLost(t *testing.T) {
	distinct := func(n int) event.Tokens { return event.Tokens{Input: int64(100 + n), Output: 1} }
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 2))
		var reports []report
		var want int64
		for n := range maxUnmatched {
			want += distinct(n).Input
			reports = append(reports, [][]report{{{n, false}}, {{n, true}}, {{n, false}, {n, true}}}[random.IntN(3)]...)
		}
		random.Shuffle(len(reports), func(i, j int) { reports[i], reports[j] = reports[j], reports[i] })
		require.Equal(t, want, count(reports, distinct))
	}
}

func TestASpanThatLostItsUsageIsTheCallThatWasLoggedDuringIt(t *testing.T) {
	var l ledger
	l.countLog(15, usageOf(0))
	assert.False(t, l.takeLog(modelCall{Interval: event.Interval{Start: 1, End: 9}}))
	assert.True(t, l.takeLog(modelCall{Interval: event.Interval{Start: 10, End: 20}}))
	assert.False(t, l.takeLog(modelCall{Interval: event.Interval{Start: 10, End: 20}}))
}

func TestALogThatComesAfterASumHasMadeUpForItAddsNothing(t *testing.T) {
	d, th := newDriver(true), newThread(0)
	emitted := d.tally()
	d.add(slices.Concat(th.begin(), th.round(0), th.end(2))...)
	d.wait(settle)
	want := usageOf(0).Input + usageOf(1).Input
	assert.Equal(t, want, emitted.input[th.agent])
	d.restart()
	d.add(th.round(1)...)
	d.add(th.logs(5)...)
	d.take(d.Finish(d.clock))
	assert.Equal(t, want+usageOf(5).Input, emitted.input[th.agent], "a later call still counts")
}

func TestASumAllowsOnceForALogThatWasEmittedBeforeItsTurnWasKnown(t *testing.T) {
	d, th := newDriver(true), newThread(0)
	emitted := d.tally()
	d.add(th.logs(2)...)
	d.wait(settle)
	d.add(append(th.spans(2), th.end(3)...)...)
	d.take(d.Finish(d.clock))
	assert.Equal(t, usageOf(0).Input+usageOf(1).Input+usageOf(2).Input, emitted.input[th.agent])
}

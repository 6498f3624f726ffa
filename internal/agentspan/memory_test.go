package agentspan

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// longTurn sends one turn, a hundred rounds to a batch and ten batches a second.
func (d *driver) longTurn(rounds int) {
	th := newThread(0)
	d.add(th.begin()...)
	var batch []event.Event
	for round := range rounds {
		if batch = append(batch, th.round(round)...); round%100 == 99 {
			d.add(batch...)
			d.wait(100 * time.Millisecond)
			batch = nil
		}
	}
}

// openSessions leaves each session in mid-turn.
func (d *driver) openSessions(sessions, rounds int) {
	for n := range sessions {
		th := newThread(n)
		d.add(th.begin()...)
		for round := range rounds {
			d.add(th.round(round)...)
		}
		d.wait(time.Millisecond)
	}
	d.wait(settle)
}

func TestOneTurnOf50000CallsIsExactWithinTheDefaultBound(t *testing.T) {
	const rounds = 25_000
	d := newDriver(false)
	d.options.MaxBytes = defaultBound
	left := d.tally()
	d.longTurn(rounds)
	d.add(newThread(0).end(rounds)...)
	d.wait(settle)
	assert.Equal(t, [...]int{rounds, 1, 0, 0}, [...]int{left.calls, left.completed, left.otherwise, left.repeats})
	assert.Equal(t, inputOf(rounds), left.input[newThread(0).agent])
	assert.Empty(t, d.notices)
	d.wait(nodeTimeouts * timeout)
	assert.Less(t, d.Bytes()/(2*rounds), int64(72), "bytes for each span that has left")
}

func TestTenThousandSessionsInMidTurnAreExactWithinTheDefaultBound(t *testing.T) {
	const sessions, rounds = 10_000, 3
	d := newDriver(false)
	d.options.MaxBytes = defaultBound
	left := d.tally()
	d.openSessions(sessions, rounds)
	require.Equal(t, sessions, d.OpenSessions())
	for n := range sessions {
		d.add(newThread(n).end(rounds)...)
	}
	d.wait(settle)
	assert.Equal(t, [...]int{sessions * rounds, sessions, 0, 0}, [...]int{left.calls, left.completed, left.otherwise, left.repeats})
	assert.Equal(t, inputOf(rounds), left.input[newThread(0).agent])
	assert.Empty(t, d.notices)
}

func TestPastTheBoundNoTokenAndNoSpanLeavesTwice(t *testing.T) {
	const sessions, rounds = 1000, 4
	logs, spans := thread.logs, thread.spans
	for name, signals := range map[string][2]func(thread, int) []event.Event{"logs first": {logs, spans}, "spans first": {spans, logs}} {
		for _, lag := range []time.Duration{0, 2 * settle} {
			t.Run(fmt.Sprint(name, " by ", lag), func(t *testing.T) {
				d := newDriver(false)
				d.options.MaxBytes = 2 << 20
				left := d.tally()
				inTurn := func(events func(thread) []event.Event) {
					for n := range sessions {
						d.add(events(newThread(n))...)
						d.wait(time.Millisecond)
						require.Less(t, d.Bytes(), d.options.MaxBytes*17/16)
					}
				}
				inTurn(thread.begin)
				for round := range rounds {
					for _, signal := range signals {
						inTurn(func(th thread) []event.Event { return signal(th, round) })
						d.wait(lag)
					}
				}
				inTurn(func(th thread) []event.Event { return th.end(rounds) })
				d.take(d.Finish(d.clock))
				assert.Positive(t, d.notices[Overflow])
				assert.Zero(t, left.repeats)
				for n := range sessions {
					require.Equal(t, inputOf(rounds), left.input[newThread(n).agent])
				}
			})
		}
	}
}

func TestForgettingFinishedSessionsIsNoOverflow(t *testing.T) {
	d := newDriver(false)
	d.options.MaxBytes = 1 << 20
	left := d.tally()
	for n := range 2000 {
		th := newThread(n)
		d.add(append(append(th.begin(), th.round(0)...), th.end(1)...)...)
		d.wait(time.Second)
	}
	assert.Equal(t, 2000, left.completed)
	assert.Empty(t, d.notices)
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheEstimateOfMemoryIsNearTheHeap(t *testing.T) {
	for name, load := range map[string]func(*driver){
		"a long turn":   func(d *driver) { d.longTurn(5000) },
		"open sessions": func(d *driver) { d.openSessions(2000, 1) },
		"waiting calls": func(d *driver) {
			for round := range 10_000 {
				d.add(newThread(0).logs(round)...)
			}
		},
	} {
		d := newDriver(false)
		d.only = func(Span) {}
		before := heapInUse()
		load(d)
		assert.InEpsilon(t, heapInUse()-before, d.Bytes(), 0.35, name)
		runtime.KeepAlive(d)
	}
}

func TestSheddingAndRestartsKeepTheBooksRight(t *testing.T) {
	for seed := range uint64(30) {
		random, d := rand.New(rand.NewPCG(seed, 1)), newDriver(true)
		var th thread
		var round int
		steps := []func(){
			func() { d.add(th.begin()...) },
			func() { d.add(th.logs(round)...) },
			func() { d.add(th.spans(round)...) },
			func() { d.add(th.end(round)...) },
			func() { d.wait([...]time.Duration{time.Second, settle, timeout}[round%3]) },
			func() {
				target := random.Int64N(20_000)
				d.take(d.Shed(d.clock, target))
				require.LessOrEqual(t, d.Bytes(), target+int64(d.watermark.size()))
			},
			d.restart,
		}
		for range 150 {
			th, round = newThread(random.IntN(4)), random.IntN(6)
			steps[random.IntN(len(steps))]()
		}
		for range 6 {
			d.wait(retention)
		}
		require.Empty(t, d.disk)
		require.Zero(t, d.Bytes())
	}
}

// BenchmarkTick shows that a tick costs the same however many sessions are open.
func BenchmarkTick(b *testing.B) {
	for _, sessions := range []int{10, 10_000} {
		b.Run(fmt.Sprint(sessions, " open sessions"), func(b *testing.B) {
			d := newDriver(false)
			d.only = func(Span) {}
			d.openSessions(sessions, 1)
			for b.Loop() {
				d.Emit(d.clock)
			}
		})
	}
}

// BenchmarkStoredCall reports what is handed to storage for a call, with one round to a batch.
func BenchmarkStoredCall(b *testing.B) {
	d, th, round := newDriver(true), newThread(0), 0
	d.only = func(Span) {}
	d.add(th.begin()...)
	for ; b.Loop(); round++ {
		d.add(th.logs(round)...)
		d.wait(time.Second)
		d.add(th.spans(round)...)
		d.wait(time.Second)
	}
	b.ReportMetric(float64(d.written)/float64(2*round), "stored-B/call")
}

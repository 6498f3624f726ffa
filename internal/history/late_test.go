package history_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// delay chooses the records that come late.
type delay func(codextest.Record) bool

func isLog(r codextest.Record) bool       { return r.Name == "" }
func isSpan(r codextest.Record) bool      { return r.Name != "" }
func isTurnSpan(r codextest.Record) bool  { return r.Name == "session_task.turn" }
func isUsageLog(r codextest.Record) bool  { return r.Attributes["event.name"] == "codex.sse_event" }
func isResultLog(r codextest.Record) bool { return r.Attributes["event.name"] == "codex.tool_result" }

// detailedCall is Call with what only one of its records has: its tier, its turn's project, and every 13th command's failure.
func (r longRun) detailedCall(n int) []codextest.Record {
	records := r.Call(n)
	for i, record := range records {
		switch {
		case isUsageLog(record):
			records[i] = record.With("service_tier", []string{"priority", "flex"}[n%2])
		case record.Name == "run_sampling_request":
			records[i] = record.With("cwd", fmt.Sprint("/nowhere/project-", n/r.TurnCalls%3))
		case isResultLog(record) && n%13 == 0:
			records[i] = record.With("output", "Exit code: 1\n")
		}
	}
	return records
}

// deliver has a keeper index the records, and lets it wait until all of them are final.
func (r longRun) deliver(keeper *history.Store, records []codextest.Record) {
	for some := range slices.Chunk(records, 1200) {
		history.AddToInbox(r.t, keeper, codextest.Requests(some...))
	}
	history.Rows(r.t, keeper)
	for range 2 {
		history.LetKeeperWait(r.t, keeper)
	}
}

func TestLateTelemetryIsIndexedAsAWholeBuildHasIt(t *testing.T) {
	delays := []struct {
		name   string
		isLate delay
	}{
		{"usage logs", isUsageLog},
		{"result logs", isResultLog},
		{"logs", isLog},
		{"spans", isSpan},
		{"everything", func(codextest.Record) bool { return true }},
	}
	for seed, test := range delays {
		for _, hasTranscript := range []bool{false, true} {
			t.Run(fmt.Sprint(test.name, ", transcript ", hasTranscript), func(t *testing.T) {
				t.Parallel()
				random := rand.New(rand.NewPCG(uint64(seed), 26))
				r := newLongRun(t, 3+random.IntN(30))
				calls := 900 / r.TurnCalls * r.TurnCalls
				length := r.TurnCalls + random.IntN(30)
				// By the time that their records come, one stretch is the last, one is final, and one is folded.
				stretches := []int{calls - length, calls - 130 - random.IntN(150), 1 + random.IntN(200)}
				var onTime []codextest.Record
				late := make([][]codextest.Record, len(stretches))
				for n := range calls {
					stretch := slices.IndexFunc(stretches, func(from int) bool { return from <= n && n < from+length })
					for _, record := range r.detailedCall(n) {
						if stretch >= 0 && test.isLate(record) {
							late[stretch] = append(late[stretch], record)
						} else {
							onTime = append(onTime, record)
						}
					}
				}
				if hasTranscript {
					r.write(0, calls)
				}
				keeper, stop := r.keeper()
				r.deliver(keeper, onTime)
				for _, records := range late {
					r.deliver(keeper, records)
					history.RequireAsIfWhole(t, keeper)
				}

				// A process that starts now reads the same records in the same order.
				stop()
				keeper, _ = r.keeper()
				r.deliver(keeper, r.detailedCall(calls))
				history.RequireAsIfWhole(t, keeper)
			})
		}
	}
}

func TestRepeatsAndHeldSpansDoNotMakeATailStartAgain(t *testing.T) {
	const calls = 900
	for _, hasTranscript := range []bool{false, true} {
		t.Run(fmt.Sprint("transcript ", hasTranscript), func(t *testing.T) {
			t.Parallel()
			r := newLongRun(t, 7)
			// While a child is loaded, Codex holds the spans above the call that spawned it.
			isHeld := func(record codextest.Record) bool {
				return isTurnSpan(record) || (isSpan(record) && strings.HasSuffix(record.Span, "call 100"))
			}
			all := r.Calls(0, calls)
			if hasTranscript {
				r.write(0, calls)
			}
			keeper, _ := r.keeper()
			r.deliver(keeper, slices.DeleteFunc(slices.Clone(all), isHeld))
			history.RequireAsIfWhole(t, keeper)
			r.markFirstCall()
			r.deliver(keeper, all)
			assert.True(t, r.hasMark())
			history.Exec(t, keeper, `UPDATE model_call SET effort = '' WHERE number = 0`)
			history.RequireAsIfWhole(t, keeper)
		})
	}
}

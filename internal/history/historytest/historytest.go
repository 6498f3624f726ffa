// Package historytest fills histories with real captures, through the real writer.
package historytest

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// Open returns the history at path, which fails the test if it warns.
func Open(tb testing.TB, path string) *history.Store {
	tb.Helper()
	store := history.New(path, func(message string) { tb.Error(message) })
	tb.Cleanup(func() { require.NoError(tb, store.Close()) })
	return store
}

// Record adds requests to the history at path.
func Record(tb testing.TB, path string, requests ...capture.Request) {
	tb.Helper()
	recorder, err := history.StartRecorder(tb.Context(), path, 0, zaptest.NewLogger(tb))
	require.NoError(tb, err)
	Add(recorder, requests...)
	require.NoError(tb, recorder.Close(tb.Context()))
}

// Add gives requests to a recorder, and waits for each to be written.
func Add(recorder *history.Recorder, requests ...capture.Request) {
	for _, request := range requests {
		recorder.AddLogs(request.Logs)()
		recorder.AddTraces(request.Traces)()
	}
}

// Options says how much Generate makes.
type Options struct {
	// Days is the time up to now over which the sessions are spread evenly.
	Days int
	// Calls is the least number of model calls.
	Calls int
}

// Generate fills the history at path with runs of a streaming model, some of which fail.
func Generate(tb testing.TB, path string, options Options) {
	tb.Helper()
	projects := []string{"shop", "billing", "docs-site", "infra", "mobile-app"}
	var runs []capture.Capture
	for _, name := range []string{"nested", "polling", "auto-review", "nested", "approvals", "errors", "nested"} {
		runs = append(runs, Reduced(capture.Load(tb, "0.177.4/service-"+name+"-v2")))
	}
	recorder, err := history.StartRecorder(tb.Context(), path, 0, zaptest.NewLogger(tb))
	require.NoError(tb, err)
	latest := time.Now().Add(-time.Hour)
	perCall := time.Duration(options.Days) * 24 * time.Hour / time.Duration(options.Calls)
	left := options.Calls
	for n := 0; left > 0; n++ {
		run := runs[n%len(runs)]
		left -= Calls(run)
		start := latest.Add(-perCall * time.Duration(max(left, 0)))
		Add(recorder, Rerun(run, n, start, projects[n%len(projects)]).Requests...)
	}
	require.NoError(tb, recorder.Close(tb.Context()))
	store := history.New(path, func(message string) { tb.Error(message) })
	_, err = store.Count(tb.Context(), history.Filter{}) // which indexes the rest
	require.NoError(tb, err)
	require.NoError(tb, store.Close())
	Record(tb, path) // whose upkeep gives back the inbox's room
}

// Calls counts the model calls in the truth of a capture of the service.
func Calls(run capture.Capture) (calls int) {
	for _, agent := range run.Truth.Agents {
		calls += len(agent.Calls)
	}
	return calls
}

// Reduced leaves what a history keeps of a capture, in one request for each signal. It spends the capture.
func Reduced(run capture.Capture) capture.Capture {
	logs := plog.NewLogs()
	traces := ptrace.NewTraces()
	for _, request := range run.Requests {
		request.Logs.ResourceLogs().MoveAndAppendTo(logs.ResourceLogs())
		request.Traces.ResourceSpans().MoveAndAppendTo(traces.ResourceSpans())
	}
	redactor := codex.Redactor{Keep: codex.Project, DropUnused: true}
	redactor.Logs(logs)
	redactor.Traces(traces)
	return capture.Capture{
		Truth:    run.Truth,
		Hooks:    plog.NewLogs(),
		Requests: []capture.Request{{Logs: logs, Traces: ptrace.NewTraces()}, {Logs: plog.NewLogs(), Traces: traces}},
	}
}

// Rerun returns the nth other run of a Reduced capture, whose first thread is made at start, in a project.
func Rerun(reduced capture.Capture, n int, start time.Time, project string) capture.Capture {
	run := collectortest.Fresh(reduced, n)
	made := map[string]int64{}
	for record := range collectortest.LogRecords(run.Requests[0].Logs) {
		if thread, ok := record.Attributes().Get("conversation.id"); ok {
			made[thread.Str()] = madeAt(thread.Str())
		}
	}
	shift := start.UnixMilli() - slices.Min(slices.Collect(maps.Values(made)))
	var renamed []string
	for thread, at := range made {
		at += shift
		renamed = append(renamed, thread, fmt.Sprintf("%08x-%04x", at>>16, at&0xffff)+thread[timeDigits:])
	}
	m := mover{
		ids:     strings.NewReplacer(renamed...),
		shift:   pcommon.Timestamp(time.Duration(shift) * time.Millisecond),
		project: project,
	}
	for i := range run.Truth.Agents {
		agent := &run.Truth.Agents[i]
		agent.ID = m.ids.Replace(agent.ID)
		agent.Session = m.ids.Replace(agent.Session)
		agent.Parent = m.ids.Replace(agent.Parent)
	}
	for _, request := range run.Requests {
		m.move(request)
	}
	return run
}

// timeDigits is the start of a thread's ID that tells when it was made.
const timeDigits = len("01a2cdc9-12f3")

func madeAt(id string) int64 {
	millis, _ := strconv.ParseInt(strings.ReplaceAll(id[:timeDigits], "-", ""), 16, 64)
	return millis
}

// mover gives a run's records other IDs, times and a project.
type mover struct {
	ids     *strings.Replacer
	shift   pcommon.Timestamp
	project string
}

func (m mover) move(request capture.Request) {
	for record := range collectortest.LogRecords(request.Logs) {
		record.SetObservedTimestamp(record.ObservedTimestamp() + m.shift)
		m.attributes(record.Attributes())
	}
	for span := range collectortest.Spans(request.Traces) {
		span.SetStartTimestamp(span.StartTimestamp() + m.shift)
		span.SetEndTimestamp(span.EndTimestamp() + m.shift)
		m.attributes(span.Attributes())
		for _, event := range span.Events().All() {
			event.SetTimestamp(event.Timestamp() + m.shift)
			m.attributes(event.Attributes())
		}
	}
}

func (m mover) attributes(attributes pcommon.Map) {
	for key, value := range attributes.All() {
		if key == "codex.project" {
			value.SetStr(m.project)
		} else if text := value.Str(); len(text) > timeDigits {
			value.SetStr(m.ids.Replace(text))
		}
	}
}

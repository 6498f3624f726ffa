package agenttraceconnector

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// interruptedRun is what the last release with format 1 had stored and exported
// after the first requests of a capture, or of made-up records, and some silence.
// Between them, the samples have every field of that format.
type interruptedRun struct {
	Capture    string            `json:"capture"`
	Sent       int               `json:"requests_sent"`
	Silence    string            `json:"silence"`
	SpawnLink  map[string][]byte `json:"spawn_link"`
	AgentTrace map[string][]byte `json:"agent_trace"`
	Exported   [][]byte          `json:"exported"`
}

func interruptedRuns(tb testing.TB) (runs []interruptedRun) {
	tb.Helper()
	file, err := os.Open("testdata/upgrade-v1.json.gz")
	require.NoError(tb, err)
	defer func() { require.NoError(tb, file.Close()) }()
	text, err := gzip.NewReader(file)
	require.NoError(tb, err)
	require.NoError(tb, json.NewDecoder(text).Decode(&runs))
	return runs
}

// resumed starts a rig on a sample's state, whose backend has the spans that had been emitted.
func (u interruptedRun) resumed(t *testing.T, options ...option) (*rig, *codextest.Disk) {
	t.Helper()
	backend, disk := new(codextest.Backend), codextest.NewDisk(u.AgentTrace)
	for _, payload := range u.Exported {
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(payload)
		require.NoError(t, err)
		require.NoError(t, backend.ConsumeTraces(t.Context(), traces))
	}
	silence, err := time.ParseDuration(u.Silence)
	require.NoError(t, err)
	time.Sleep(silence + time.Hour)
	return start(t, append(options, func(s *setup) {
		s.disk, s.linkDisk, s.backend, s.InteractiveTimeout = disk, codextest.NewDisk(u.SpawnLink), backend, time.Minute
	})...), disk
}

func TestAfterAnUpgradeOpenTurnsGoOnAndNothingLeavesAgain(t *testing.T) {
	for _, u := range interruptedRuns(t) {
		if u.Capture == "" {
			continue
		}
		c := capture.Shared(t, u.Capture)
		bubble(t, fmt.Sprint(u.Capture, "/", u.Sent, "/", u.Silence), func(t *testing.T) {
			r, disk := u.resumed(t, unlogged(UnloggedCount))
			before := r.exported()
			r.sendRequests(c.Requests[u.Sent:]...)
			time.Sleep(turnTimeout + time.Minute)
			spans := r.exported()
			assert.Zero(t, r.metric("storage_errors"))
			assert.Zero(t, r.metric("open_sessions"))
			assert.Equal(t, "5", string(disk.Entries()["version"]))
			if strings.Contains(u.Capture, "unsampled") {
				assert.Empty(t, spans)
				return
			}
			requireOnce(t, c, spans)
			if u.Silence != "25h0m0s" { // format 1 kept no spawn whose child it had not heard in a day
				requireEdges(t, c, spans)
			}
			// Each turn that was still open ends as it does with no upgrade, once its span comes.
			ended := map[string]bool{}
			for _, span := range allSpans(c) {
				if id, named := span.Attributes().Get("turn.id"); named && strings.HasPrefix(span.Name(), "session_task.") {
					ended[id.Str()] = true
				}
			}
			steady := start(t)
			steady.sendRequests(c.Requests...)
			for _, want := range steady.finish().doing("invoke_agent") {
				if id := want.Get("codex.turn_id"); ended[id] && len(before.turn(id)) == 0 {
					assert.Equal(t, want.Get("codex.turn_outcome"), spans.turn(id).one(t).Get("codex.turn_outcome"), want.Span.Name())
				}
			}
		})
	}
}

func TestAnUpgradeKeepsSeedsHookParentsAndPrompts(t *testing.T) {
	runs := interruptedRuns(t)
	u := runs[slices.IndexFunc(runs, func(u interruptedRun) bool { return u.Capture == "" })]
	bubble(t, u.Silence, func(t *testing.T) {
		r, _ := u.resumed(t, withContent)
		r.send(run{turn: "unsampled"}.records()...)
		time.Sleep(settle)
		r.send(codextest.Hook("SessionStart", "root"))
		r.send(run{turn: "third with the seed", seed: "job"}.records()...)
		time.Sleep(turnTimeout)
		spans := r.exported()
		spans.requireSound(t)
		assert.Empty(t, spans.turn("unsampled"))
		assert.Equal(t, seededTrace("job", 2), spans.turn("third with the seed").one(t).Span.TraceID().String())
		assert.Contains(t, spans.of("asked").one(t).Get("gen_ai.input.messages"), "a question")
		assert.Len(t, spans.of("hooked").doing("execute_tool"), 1)
	})
}

package usage

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// callsBy gives the number of calls for each value of a field.
func callsBy(t *testing.T, field string, args ...string) map[any]float64 {
	t.Helper()
	text, err := run(append(args, "--json")...)
	require.NoError(t, err)
	var document struct{ Rows []map[string]any }
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	calls := map[any]float64{}
	for _, row := range document.Rows {
		calls[row[field]] += row["model_calls"].(float64)
	}
	return calls
}

func TestEitherSourceGivesTierClientAndAgent(t *testing.T) {
	forks := capture.LoadCounted(t, "0.177.4/why-forks-v2")
	for name, use := range map[string]func(*testing.T){
		"telemetry":   func(t *testing.T) { t.Helper(); historytest.Record(t, useHome(t).History(), forks.Requests...) },
		"transcripts": func(t *testing.T) { t.Helper(); useHome(t); forks.Use(t) },
	} {
		t.Run(name, func(t *testing.T) {
			use(t)
			assert.Equal(t, map[any]float64{"priority": 22}, callsBy(t, "tier", "--by", "tier"))
			assert.Equal(t, map[any]float64{"example_host": 22}, callsBy(t, "client", "--by", "client"))
			assert.InDelta(t, 4, callsBy(t, "agent", "--by", "agent")[forks.Truth.Agent("fork1").ID], 0)
			assert.InDelta(t, 4, callsBy(t, "name", "--by", "agent")["/root/fresh"], 0)
		})
	}
}

func TestEffortIsThatOfEachCall(t *testing.T) {
	nested := capture.Load(t, "0.177.4/service-nested-v2")
	historytest.Record(t, useHome(t).History(), nested.Requests...)
	want := map[any]float64{}
	for _, agent := range nested.Truth.Agents {
		for _, call := range agent.Calls {
			want[call.Effort]++
		}
	}
	assert.Equal(t, want, callsBy(t, "effort", "--by", "effort"))
}

func TestOneSessionHasNeitherTheCallsNorTheMarksOfAnother(t *testing.T) {
	whole := capture.Load(t, "0.177.4/service-nested-v2")
	cut := capture.Load(t, "0.177.4/service-polling-v2").Requests
	historytest.Record(t, useHome(t).History(), append(cut[len(cut)/2:], whole.Requests...)...)
	root := whole.Truth.Agent("root").ID

	assert.Len(t, callsBy(t, "partial", "--by", "session"), 2)
	assert.Equal(t, map[any]float64{root: float64(historytest.Calls(whole))}, callsBy(t, "session", "--by", "session", "--session", root[28:]))
	text, err := run("--session", root)
	require.NoError(t, err)
	assert.NotContains(t, text, "missing")
	_, err = run("--session", "typo")
	require.ErrorContains(t, err, `starts or ends with "typo"`)
}

// withPlan is the transcript of a thread with one call, which was told that half of five hours was used.
func withPlan(thread string, at, resets time.Time) *fstest.MapFile {
	stamp := at.UTC().Format(time.RFC3339)
	const usage = `{"input_tokens":1000,"output_tokens":10}`
	return &fstest.MapFile{Data: fmt.Appendf(nil, `{"timestamp":%[1]q,"type":"session_meta","payload":{"id":%[2]q,"timestamp":%[1]q}}
{"timestamp":%[1]q,"type":"turn_context","payload":{"turn_id":"turn-%[2]s","model":"gpt-5.6-sol"}}
{"timestamp":%[1]q,"type":"event_msg","payload":{"type":"token_count","info":{"total_token_usage":%[3]s,"last_token_usage":%[3]s},`+
		`"rate_limits":{"primary":{"used_percent":50,"window_minutes":300,"resets_at":%[4]d}}}}
`, stamp, thread, usage, resets.Unix())}
}

func TestSincePlanHasTheSessionsOfTheWindowAndItsPace(t *testing.T) {
	useHome(t)
	now := time.Now()
	home := capture.Home{Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(home.Dir, fstest.MapFS{
		"sessions/rollout-before.jsonl": withPlan("before", now.Add(-90*time.Minute), now.Add(-time.Hour)),
		"sessions/rollout-within.jsonl": withPlan("within", now.Add(-30*time.Minute), now.Add(4*time.Hour)),
	}))
	home.Use(t)
	assert.Equal(t, map[any]float64{"within": 1}, callsBy(t, "session", "--since", "plan"))

	text, err := run("--since", "plan")
	require.NoError(t, err)
	assert.Contains(t, text, "Estimate: at its pace so far, the window will be full at ~")
	text, err = run("--since", "plan", "--json")
	require.NoError(t, err)
	var document struct {
		Plan []struct {
			Full time.Time `json:"estimated_full_at"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(text), &document))
	require.Len(t, document.Plan, 1)
	assert.WithinDuration(t, now.Add(time.Hour), document.Plan[0].Full, 20*time.Minute)
}

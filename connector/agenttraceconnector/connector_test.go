package agenttraceconnector

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumererror"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var errBusy = errors.New("backend busy")

func oneMiB(s *setup) { s.MaxHeldMiB = 1 }

func unlinked(s *setup) { s.unlinked = true }

func TestAWrongSettingIsNamed(t *testing.T) {
	for key, settings := range map[string]map[string]any{
		"settle": {"settle": "-1s"}, "turn_timeout": {"turn_timeout": "0s"}, "max_content_chars": {"max_content_chars": 0},
		"user_id": {"user_id": "name"}, "max_held_mib": {"max_held_mib": 0}, "metadata_keys": {"metadata_keys": []string{""}},
		"traceparent":   {"traceparent": "oops", "fail_on_error": true},
		"unlogged_work": {"unlogged_work": "all"}, "tracestate_attributes": {"tracestate_attributes": map[string]any{"Key": "name"}},
	} {
		config := createDefaultConfig().(*Config)
		require.NoError(t, confmap.NewFromStringMap(settings).Unmarshal(config))
		assert.ErrorContains(t, config.Validate(), key)
	}
}

func TestRecordsThatSpawnLinkHasNotSeenAreWarnedOfOnce(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t, unlinked)
		r.sendRequests(c.Requests...)
		assert.Len(t, r.finish(), 21)
		assert.Equal(t, 1, r.logged.FilterMessageSnippet("Put the spawn_link processor before").Len())
	})
}

func TestAShapeFromANewerCodexIsSkippedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.send(codextest.Root("root"), codextest.Span("session_task.dream", "s", "", "thread.id", "root", "turn.id", "t"),
			codextest.Span("model_call", "u", "", "gen_ai.usage.input_tokens", "5"))
		assert.Empty(t, r.finish())
		assert.EqualValues(t, 2, r.metric("skipped", "reason", "unknown_shape"))
	})
}

// Each span gets a random parent, which makes cycles of every kind.
func TestScrambledParentsGiveNoCycleNoRepeatAndTheSameTokens(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 5))
		records := slices.Concat(run{turn: "t"}.records(), run{turn: "tt"}.records())
		for i := range records {
			if records[i].Trace = ""; records[i].Name != "" && records[i].Name != "turn/start" && random.IntN(2) == 0 {
				records[i].Parent = records[random.IntN(len(records))].Span
			}
		}
		random.Shuffle(len(records), func(i, j int) { records[i], records[j] = records[j], records[i] })
		bubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			r := start(t)
			logsOnTime := seed%2 == 1
			if logsOnTime {
				r.send(slices.DeleteFunc(slices.Clone(records), func(r codextest.Record) bool { return r.Name != "" })...)
			}
			for batch := range slices.Chunk(records, 4) {
				r.send(batch...)
				time.Sleep(time.Duration(random.IntN(12)) * time.Second)
			}
			spans := r.finish()
			spans.requireSound(t)
			if logsOnTime {
				assert.Len(t, spans.doing("execute_tool"), 2)
			}
			assert.EqualValues(t, 14, spans.sum("gen_ai.usage.input_tokens"))
		})
	}
}

func TestPastTheBoundTheLongestSilentSessionsCloseEarly(t *testing.T) {
	c := capture.Shared(t, "0.177.4/logs-only-v2")
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB, func(s *setup) { s.TurnTimeout = 30 * time.Minute })
		var sessions []capture.Capture
		for i := range 100 {
			time.Sleep(15 * time.Second)
			sessions = append(sessions, collectortest.Fresh(c, i))
			r.sendRequests(sessions[i].Requests...)
			require.Less(t, r.metric("held_bytes"), int64(1<<20+100<<10))
		}
		assert.Positive(t, r.metric("overflows"))
		assert.NotEmpty(t, r.exported().of(sessions[0].Truth.Agent("root").ID))
		assert.Empty(t, r.exported().of(sessions[99].Truth.Agent("root").ID))
		spans := r.finish()
		for _, session := range sessions {
			root := session.Truth.Agent("root")
			require.Equal(t, root.InputTokens, spans.of(root.ID).sum("gen_ai.usage.input_tokens"))
		}
	})
}

func TestAtOneAndAHalfTimesTheBoundAtMostHalfOfTheSessionsSuffer(t *testing.T) {
	// inStep has sessions take turns at work, and returns their memory and how many end early.
	inStep := func(t *testing.T, sessions, tenants int) (held int64, early int) {
		t.Helper()
		r := start(t, oneMiB, func(s *setup) { s.MetadataKeys = []string{"user"} })
		for step := range 6 {
			for n := range sessions {
				id := fmt.Sprint(n)
				records := []codextest.Record{
					codextest.Root(id), codextest.Span("turn/start", "request"+id, "", "rpc.method", "turn/start", "turn.id", id),
					codextest.Span("codex.sampling", fmt.Sprint(id, "/", step), "", "conversation.id", id, "turn.id", id),
				}
				ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"user": {fmt.Sprint(n % tenants)}})})
				for _, request := range codextest.Requests(records...) {
					require.NoError(t, codextest.Send(ctx, request, r.logs, r.traces))
				}
			}
			time.Sleep(time.Second)
		}
		ended := map[string]bool{}
		for _, turn := range r.exported().with("codex.turn_outcome", "incomplete") {
			ended[turn.Get("codex.turn_id")] = true
		}
		return r.metric("held_bytes"), len(ended)
	}
	for _, tenants := range []int{1, 7, 1 << 20} {
		bubble(t, fmt.Sprint(tenants, " tenants"), func(t *testing.T) {
			held, early := inStep(t, 100, tenants)
			require.Zero(t, early)
			sessions := int(1.5 * (1 << 20) * 100 / held)
			_, early = inStep(t, sessions, tenants)
			assert.Positive(t, early)
			assert.LessOrEqual(t, early, sessions/2)
		})
	}
}

func TestAllStateIsFreedInTheEnd(t *testing.T) {
	c := capture.Shared(t, "0.177.4/tui-daemon-v2")
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := start(t, func(s *setup) { s.disk = disk })
		r.sendRequests(c.WithHooks()...)
		time.Sleep(turnTimeout)
		for _, days := range []time.Duration{1, 7, 7} {
			require.NoError(t, r.stop())
			time.Sleep(days * 24 * time.Hour)
			r = start(t, func(s *setup) { s.disk = disk })
			require.Positive(t, r.metric("held_bytes"))
			time.Sleep(time.Second)
		}
		assert.Zero(t, r.metric("held_bytes"))
		require.NoError(t, r.stop())
		assert.Len(t, disk.Entries(), 1, "only the version is left")
		assert.Empty(t, r.exported())
	})
}

func TestRefusedSpansAreRetriedAndInputIsRefusedOnlyWhenFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, oneMiB, unlinked)
		r.backend.Refuse(errBusy)
		acknowledged := 0
		for ; ; acknowledged++ {
			var usage []codextest.Record
			for i := range 50 {
				usage = append(usage, codextest.Log("codex.sse_event", fmt.Sprint(acknowledged, "/", i), "input_token_count", "1", "output_token_count", "1"))
			}
			if err := r.logs.ConsumeLogs(t.Context(), codextest.Requests(usage...)[0].Logs); err != nil {
				require.ErrorIs(t, err, errFull)
				break
			}
			time.Sleep(time.Second)
			require.Less(t, acknowledged, 1000)
		}
		require.Greater(t, acknowledged, 10)
		r.backend.Refuse(nil)
		assert.EqualValues(t, 50*acknowledged, r.finish().sum("gen_ai.usage.input_tokens"))
	})
}

func TestPermanentRefusalsAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.backend.Refuse(consumererror.NewPermanent(errBusy))
		r.send(run{turn: "t"}.records()...)
		assert.Empty(t, r.finish())
		assert.EqualValues(t, 4, r.metric("refused_spans"))
	})
}

func TestTenantsAreKeptApart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t, func(s *setup) { s.MetadataKeys = []string{"team"} })
		for _, team := range []string{"red", "blue"} {
			ctx := client.NewContext(t.Context(), client.Info{Metadata: client.NewMetadata(map[string][]string{"team": {team}})})
			for _, request := range codextest.Requests(run{turn: "t"}.records()...) {
				require.NoError(t, codextest.Send(ctx, request, r.logs, r.traces))
			}
		}
		require.NoError(t, r.stop())
		spans := map[string]int{}
		for _, request := range r.backend.Received() {
			spans[request.Client.Metadata.Get("team")[0]] += request.Records()
		}
		assert.Equal(t, map[string]int{"red": 4, "blue": 4}, spans)
	})
}

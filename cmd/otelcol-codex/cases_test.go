package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func output(t *testing.T, home local.Home, args ...string) []byte {
	t.Helper()
	command := exec.CommandContext(t.Context(), collectortest.Binary(t), args...)
	command.Env = append(os.Environ(), local.HomeVariable+"="+string(home))
	stdout, err := command.Output()
	require.NoError(t, err, "%s", stdout)
	return stdout
}

type spend struct {
	USD       float64 `json:"cost_usd"`
	Unpriced  int     `json:"unpriced_calls"`
	Estimated bool    `json:"cost_estimated"`
}

func TestEachCaseCostsTheSameInTreeAndUsage(t *testing.T) {
	for name, want := range map[string]struct {
		spend
		text string
	}{
		"default-model":    {spend{0.84, 0, false}, `\$0\.84 `},
		"ultrafast":        {spend{1.26, 0, false}, `\$1\.26 `},
		"auto-review":      {spend{0.102, 1, false}, `(?s)\$0\.10\+ .*No price for codex-auto-review.*otelcol-codex prices --update.*same_as`},
		"image-unpriced":   {spend{0.84, 1, false}, `(?s)\$0\.84\+ .*leaves out 1 call`},
		"incomplete-usage": {spend{1.082, 0, true}, `(?s)~\$1\.08 .*marks an estimate`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			home := local.Home(t.TempDir())
			historytest.Record(t, home.History(), capture.Case(t, name)...)
			assert.Regexp(t, want.text, string(output(t, home, "tree", capture.CasePath(name))))
			var got struct {
				Agents []struct {
					Total spend `json:"with_descendants"`
				}
				Total spend
			}
			require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json"), &got))
			require.NoError(t, json.Unmarshal(output(t, home, "usage", "--json"), &got))
			assert.Equal(t, [2]spend{want.spend, want.spend}, [2]spend{got.Agents[0].Total, got.Total})
		})
	}
}

func TestASideChatInAnOpenTUIIsASessionOfItsOwn(t *testing.T) {
	t.Parallel()
	home := local.Home(t.TempDir())
	historytest.Record(t, home.History(), capture.Case(t, "side-chat-open")...)
	assert.Equal(t, "OK: 2 roots, 0 linked subagents, 2 internal threads\n", string(output(t, home, "verify")))
	assert.Contains(t, string(output(t, home, "tree")), "Session 01a2cee1-3a6b-7bb2-bf37-09c480cc7194")
}

func TestARunningCollectorTakesNewPrices(t *testing.T) {
	t.Parallel()
	home, backend := local.Home(t.TempDir()), collectortest.NewSink(t)
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{
			local.ConfigURI, filepath.Join(collectortest.Root(), "deploy", "collector", "jaeger.yaml"),
			// No spawn links a reviewer, so its records wait for both in full.
			"yaml:{processors: {spawn_link: {ttl: 1s}}, connectors: {agent_trace: {settle: 1s}}}",
		},
		Env: []string{local.HomeVariable + "=" + string(home), "JAEGER_URL=" + backend.URL},
	})
	const list = `{"format":1,"models":[{"names":["codex-auto-review"],"periods":[{"input":0,"output":%d}]}]}`
	require.NoError(t, os.WriteFile(home.DownloadedPrices(), fmt.Appendf(nil, list, 1000), 0o600))

	// The collector looks at the file only now and then, so the first runs may have the old prices.
	review := capture.Capture{Requests: capture.Case(t, "auto-review")}
	hasNewPrice := func(span ptrace.Span) bool { return collectortest.Text(span.Attributes(), "codex.cost_usd") == "0.774" }
	deadline := time.Now().Add(collectortest.Patience)
	for run := 1; !slices.ContainsFunc(backend.Spans(), hasNewPrice); run++ {
		require.True(t, time.Now().Before(deadline), "no span has the new price")
		collector.Send(t, collectortest.Fresh(review, run).Requests...)
		time.Sleep(collectortest.Poll)
	}
}

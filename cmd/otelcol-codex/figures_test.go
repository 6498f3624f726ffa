package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// useCase gives the commands a copy of a case's transcripts, and returns an empty private folder.
func useCase(t *testing.T, name string) (capture.Home, local.Home) {
	t.Helper()
	codex := capture.Home{Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(codex.Dir, os.DirFS(filepath.Join(checkout.Root(), "testdata", "cases", name, "codex-home"))))
	codex.Use(t)
	return codex, local.Home(t.TempDir())
}

// allUsage is what `usage --json` has of all time.
type allUsage struct {
	Total struct {
		spend
		Calls   int  `json:"model_calls"`
		Partial bool `json:"partial"`
	}
	Plan []struct {
		UsedPercent float64 `json:"used_percent"`
	}
}

func usageOf(t *testing.T, home local.Home) (usage allUsage) {
	t.Helper()
	require.NoError(t, json.Unmarshal(output(t, home, "usage", "--since", "2020-01-01", "--json"), &usage))
	return usage
}

func TestATranscriptsTierIsPricedAsItWasSent(t *testing.T) {
	for name, want := range map[string]spend{
		"fast-before-october": {USD: 0.084},
		"tier-not-sent":       {USD: 0.265, Estimated: true},
	} {
		codex, home := useCase(t, name)
		assert.Equal(t, want, usageOf(t, home).Total.spend, name)
		var tree struct{ Agents []spend }
		require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json", codex.Dir), &tree))
		assert.Equal(t, []spend{want}, tree.Agents, name)
	}
}

// The costs are those of the same runs' telemetry, which has the tier of each call.
func TestAChangeOfTierReachesTheRootsNextTurnAndItsAgentsAtOnce(t *testing.T) {
	for name, want := range map[string][]spend{
		"fast-turned-off":       {{USD: 0.3398458, Estimated: true}, {USD: 0.1862632, Estimated: true}},
		"fast-turned-on-midway": {{USD: 0.2846736, Estimated: true}, {USD: 0.2138556, Estimated: true}},
	} {
		_, home := useCase(t, name)
		var tree struct{ Agents []spend }
		require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json"), &tree))
		assert.Equal(t, want, tree.Agents, name)
	}
}

func TestFastIsAnEstimateWhereAClientCanLowerOneTurn(t *testing.T) {
	_, home := useCase(t, "tier-for-one-turn")
	var tree struct{ Agents []spend }
	require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json"), &tree))
	require.Len(t, tree.Agents, 2)
	assert.True(t, tree.Agents[0].Estimated)
	assert.Equal(t, spend{USD: 0.2499928}, tree.Agents[1], "a turn's own tier does not reach its agents")
}

func TestTheTreesJSONSaysThatAFolderCannotBeRead(t *testing.T) {
	codex, home := useCase(t, "tier-not-sent")
	var tree struct {
		Unread bool `json:"unread_records"`
	}
	require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json"), &tree))
	assert.False(t, tree.Unread)

	// Unlike a mode, a link to itself also stops a test that runs as root.
	folder := filepath.Join(codex.Dir, "archived_sessions")
	if err := os.Symlink(folder, folder); err != nil {
		t.Skip(err)
	}
	require.NoError(t, json.Unmarshal(output(t, home, "tree", "--json"), &tree))
	assert.True(t, tree.Unread)
}

func TestAReadingThatWasWrittenLateDoesNotHideTheTrueOne(t *testing.T) {
	codex, home := useCase(t, "plan-stale")
	for _, path := range codex.Files(t) {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		// Windows that have reset are not shown, so these last until the year 2096.
		require.NoError(t, os.WriteFile(path, bytes.ReplaceAll(text, []byte(":1900000000"), []byte(":4000000000")), 0o600))
	}
	plan := usageOf(t, home).Plan
	require.Len(t, plan, 2)
	assert.InDelta(t, 80, plan[0].UsedPercent, 0)
	assert.InDelta(t, 40, plan[1].UsedPercent, 0)
}

func TestAnImportedSessionCountsOnlyOnceCodexContinuesIt(t *testing.T) {
	codex, home := useCase(t, "imported-session")
	const thread = "01a2d642-1f58-7f52-85d5-38fd21101eb6"
	assert.Zero(t, usageOf(t, home).Total)

	// Another case has a session with one call, which then also serves as the next turn.
	path := codex.Files(t)[0]
	imported, err := os.ReadFile(path)
	require.NoError(t, err)
	other, _ := useCase(t, "tier-not-sent")
	text, err := os.ReadFile(other.Files(t)[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(codex.Dir, "sessions", filepath.Base(other.Files(t)[0])), text, 0o600))
	codex.Use(t)
	assert.NotContains(t, string(output(t, home, "tree")), thread)

	_, turn, _ := strings.Cut(strings.ReplaceAll(string(text), "01a2d642-4565-74a3-9235-d5020cc874d6", thread), "\n")
	require.NoError(t, os.WriteFile(path, append(imported, turn...), 0o600))
	total := usageOf(t, home).Total
	assert.Equal(t, 2, total.Calls)
	assert.Zero(t, total.Unpriced)
	assert.False(t, total.Partial)
	assert.Contains(t, string(output(t, home, "tree")), thread)
}

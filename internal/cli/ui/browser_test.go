//go:build browser

package ui

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

const (
	projects     = "#sessions .project"
	agentNames   = ".row .name"
	selectedName = ".row[aria-selected=true] .name"
)

func TestMain(m *testing.M) { browsertest.Main(m) }

func (s *server) open() *browsertest.Tab {
	return browsertest.Open(s.t, s.address.String(), s.address.String())
}

func TestPageFollowsAgentsAndKeepsItsPlace(t *testing.T) {
	s := start(t)
	b := s.open()
	b.Await("#live", "Live")

	run := s.newRun("service-nested-v2", "shop", 10*time.Second)
	before, after := historytest.Split(run, run.Truth.Agent("a1"))
	historytest.Record(t, s.history, before...)
	b.Await("#sessions .when", "running")
	b.Click("#sessions a")
	b.Await(agentNames, "/root", "a", "b")
	assert.Equal(t, "asking the model · gpt-5.6-sol", b.Text("#agent-1 .about"))
	b.Press("nn+")
	b.Screenshot("running")
	address, bar, item := b.Address(), b.Box(".bar.current"), b.Box(selectedLine)

	historytest.Record(t, s.history, after...)
	b.Await(agentNames, "/root", "a", "a1", "b")
	b.Await(".row .mark", "✓", "✓", "✓", "✓")
	assert.Equal(t, address, b.Address())
	assert.Equal(t, item, b.Box(selectedLine))
	assert.InDelta(t, bar.X, b.Box(".bar.current").X, 1)
	assert.InDelta(t, bar.Width, b.Box(".bar.current").Width, 1)

	s.stop()
	b.Await("#live", "Paused")
	assert.Len(t, b.Texts(agentNames), 4, "what was shown stays")
}

func TestPageFollowsTranscriptsAndThePlanWithNoCollector(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	s := start(t)
	b := s.open()
	session := codextest.Session{Root: "root", Start: time.Now().Add(-3 * time.Second), TurnCalls: 2}
	session.Append(t, s.codexHome, session.Lines(0, 1))
	b.Await(projects, "shop")
	b.Await("#sessions .when", "running")

	resets := time.Now().Add(48 * time.Hour)
	session.Append(t, s.codexHome, session.Lines(1, 2)+fmt.Sprintf(
		`{"timestamp":%q,"type":"event_msg","payload":{"type":"token_count","rate_limits":{"primary":{"used_percent":42,"window_minutes":10080,"resets_at":%d}}}}`+"\n",
		time.Now().Format(time.RFC3339), resets.Unix()))
	b.Await("#plan", "Plan (just now): 42% of the week, resets "+resets.Format("Jan 2 15:04"))
	b.Await("#sessions .cost", "$0.02")
	b.Screenshot("plan")
}

func TestNewSessionWaitsWhileThePointerIsOnTheList(t *testing.T) {
	s := start(t)
	s.record("service-nested-v2", "shop", time.Hour)
	b := s.open()
	b.Await(projects, "shop")
	b.Point("#sessions a")
	row := b.Box("#sessions a")

	s.record("service-nested-v2", "blog", time.Minute)
	b.Await("#waiting", "1 new session")
	assert.Equal(t, []string{"shop"}, b.Texts(projects))
	assert.Equal(t, row, b.Box("#sessions a"))
	b.Click("#waiting")
	b.Await(projects, "blog", "shop")
}

func TestThreadLeavesTheListWhenItJoinsItsSession(t *testing.T) {
	s := start(t)
	run := s.newRun("service-nested-v2", "shop", time.Hour)
	before, after := historytest.Split(run, run.Truth.Agent("a1"))
	historytest.Record(t, s.history, after[0]) // the late logs alone
	b := s.open()
	b.Await("#live", "Live")
	assert.Greater(t, len(b.Texts(projects)), 1)

	historytest.Record(t, s.history, append(before, after[1])...)
	b.Await("#sessions .agents", "4 agents")
}

func TestFindLinksAndBackOverTheWholeHistory(t *testing.T) {
	s := start(t)
	s.setTitle(s.record("service-nested-v2", "shop", time.Hour), viewtest.Hostile)
	s.record("service-errors-v2", "blog", 200*24*time.Hour)
	b := s.open()
	b.Await(projects, "shop")
	assert.Equal(t, hostileAsContent, b.Text("#sessions .name"))
	b.Click("#sessions a")
	b.Await("#session-name", hostileAsContent)
	assert.Zero(t, browsertest.Evaluate[int](b, "document.images.length"))

	b.Press("/http 400", kb.Enter)
	b.Await("#matches > *", "No agent found here.", "1 other session:", "blog")
	b.Click("#matches .other")
	b.Await("#session-name", "blog")
	found := b.Text(selectedName)
	assert.Contains(t, b.Text(".row[aria-selected=true] .note"), "HTTP 400")

	b.Reload()
	b.Await(selectedName, found)
	b.Travel(-1)
	b.Await("#session-name", hostileAsContent)
	b.Travel(-1)
	b.Await(projects, "shop")
}

func TestBrowserWithoutTheSecretSeesNothing(t *testing.T) {
	s := start(t)
	home := strings.TrimSuffix(s.address.String(), s.address.Path) + "/"
	assert.Contains(t, browsertest.Open(t, home, home).Text("body"), "Open the whole address")
}

func TestAnOpenPageTakesNewPrices(t *testing.T) {
	s := start(t)
	s.record("service-nested-v2", "shop", time.Hour)
	b := s.open()
	b.Await("#sessions .cost", "$0.44")
	const free = "{input: 0, output: 0, tiers: {priority: {input: 0, output: 0}}}"
	require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(s.history), "prices.yaml"), []byte("gpt-5.6-sol: "+free), 0o600))
	b.Await("#sessions .cost", "$0.01")
}

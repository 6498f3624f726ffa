package guard

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/tree"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/testkit/appservertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// running is the command on a goroutine.
type running struct {
	t    *testing.T
	home local.Home
	// stop returns all that it has logged.
	stop func() string
}

func start(t *testing.T, args ...string) running {
	t.Helper()
	home := local.Home(t.TempDir())
	t.Setenv(local.HomeVariable, string(home))
	t.Setenv(codexhome.TranscriptsVariable, "")
	command := Command()
	var logged strings.Builder
	command.SetErr(&logged)
	command.SetArgs(args)
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error, 1)
	go func() { ended <- command.ExecuteContext(ctx) }()
	stop := sync.OnceValue(func() string {
		cancel()
		require.NoError(t, <-ended)
		return logged.String()
	})
	t.Cleanup(func() { stop() })
	return running{t: t, home: home, stop: stop}
}

func await(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, collectortest.Patience, collectortest.Poll)
}

func (r running) awaitHeadline(part string) {
	r.t.Helper()
	await(r.t, func() bool {
		return slices.ContainsFunc(Reports(r.home), func(report Report) bool { return strings.Contains(report.Headline(), part) })
	})
}

func TestItGuardsAcrossARestartAndTreeGivesTheCause(t *testing.T) {
	server := appservertest.Start(t, "")
	g := start(t, "--max-cost", "0.5", "--app-server", server.URL)
	g.awaitHeadline("On guard")
	assert.Equal(t, []Report{{Server: server.URL, Limits: limit.Limits{MaxCost: 0.5}}}, Reports(g.home))

	server.Disconnect()
	root := server.NewRoot()
	root.Prompt()
	root.Spend(0.75)
	await(t, func() bool { return root.Outcome() == event.Interrupted })
	assert.Regexp(t, `(?s)On guard at ws://.*NOT ON GUARD at ws://.*On guard at ws://.*Stopped`, g.stop())
	assert.Empty(t, Reports(g.home))

	t.Setenv("CODEX_HOME", server.Home)
	assert.Contains(t, printTree(t), "guard, at $0.75 of $0.50")
	root.Prompt()
	root.Complete()
	assert.Contains(t, printTree(t), "The guard interrupted 1 turn, the last at $0.75 of $0.50.")
	assert.Regexp(t, `(?s)"stops": \[.*"type": "max_cost".*"reached": 0.75,\s+"limit": 0.5`, printTree(t, "--json"))
}

func printTree(t *testing.T, args ...string) string {
	t.Helper()
	var printed strings.Builder
	command := tree.Command()
	command.SetOut(&printed)
	command.SetArgs(append([]string{}, args...))
	require.NoError(t, command.ExecuteContext(t.Context()))
	return printed.String()
}

func TestItSaysWhenTheTokenIsWrongAndTakesANewOne(t *testing.T) {
	server := appservertest.Start(t, "right")
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("stale-secret\n"), 0o600))
	g := start(t, "--max-plan", "80", "--app-server", server.URL, "--token-file", file)
	g.awaitHeadline("NOT ON GUARD at " + server.URL + ": it wants another token")
	require.NoError(t, os.WriteFile(file, []byte("right\r\n"), 0o600))
	g.awaitHeadline("On guard")
	assert.NotContains(t, g.stop(), "stale-secret")
}

func TestItWaitsForTheBackgroundServer(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	start(t, "--max-cost", "5").awaitHeadline("Waiting for the TUI's background server")
}

func TestTheReportOfAGuardThatWasKilledIsNotBelieved(t *testing.T) {
	home := local.Home(t.TempDir())
	killed, err := openBoard(home)
	require.NoError(t, err)
	require.NoError(t, killed.post(Report{Server: "somewhere"}))
	require.Len(t, Reports(home), 1)
	require.NoError(t, killed.lock.Unlock())
	assert.Empty(t, Reports(home))

	next, err := openBoard(home)
	require.NoError(t, err)
	defer next.close()
	assert.NoFileExists(t, killed.name+reportEnding)
}

func TestMistakesInTheFlagsAreNamed(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	empty := filepath.Join(t.TempDir(), "empty")
	require.NoError(t, os.WriteFile(empty, nil, 0o600))
	for want, args := range map[string][]string{
		"give a limit":          {},
		"give ws://HOST:PORT":   {"--max-cost", "5", "--app-server", "localhost:4500"},
		"network in the clear":  {"--max-cost", "5", "--app-server", "ws://codex.example:4500", "--token-file", empty},
		"empty is empty":        {"--max-cost", "5", "--token-file", empty},
		"it is not a folder":    {"--max-cost", "5", "--codex-home", empty},
		"amount of US dollars ": {"--max-cost", "free"},
	} {
		command := Command()
		command.SilenceErrors = true
		command.SetArgs(args)
		assert.ErrorContains(t, command.ExecuteContext(t.Context()), want)
	}
}

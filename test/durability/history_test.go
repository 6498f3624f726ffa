package durability

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// laptop is the built-in collector, with the commands that read its history.
type laptop struct {
	*rig
	home local.Home
	// template is what newRun varies.
	template capture.Capture
	runs     int
}

func newLaptop(t *testing.T) *laptop {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	return &laptop{
		rig: &rig{t: t, dir: dir}, home: local.Home(filepath.Join(dir, "home")),
		template: historytest.Reduced(capture.Load(t, "0.177.4/service-nested-v2")),
	}
}

func (l *laptop) env() []string { return []string{local.HomeVariable + "=" + string(l.home)} }

func (l *laptop) start() *laptop {
	l.Collector = collectortest.Start(l.t, collectortest.Options{Configs: []string{local.ConfigURI}, Env: l.env(), Dir: l.dir})
	return l
}

// newRun returns a session of two requests: its logs, and its spans.
func (l *laptop) newRun() capture.Capture {
	l.runs++
	return historytest.Rerun(l.template, l.runs, time.Now().Add(-time.Hour), "shop")
}

func (l *laptop) sendRuns(n int) (runs []capture.Capture) {
	for range n {
		run := l.newRun()
		l.Send(l.t, run.Requests...)
		runs = append(runs, run)
	}
	return runs
}

func (l *laptop) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(l.t.Context(), collectortest.Binary(l.t), args...)
	command.Env = append(os.Environ(), l.env()...)
	return command
}

// shownAgent is an agent as `tree --json` prints it.
type shownAgent struct {
	capture.Agent
	Turns   int  `json:"turns"`
	Partial bool `json:"partial"`
}

func (l *laptop) tree() (agents map[string]shownAgent, stderr string) {
	l.t.Helper()
	command := l.command("tree", "--json")
	var warnings strings.Builder
	command.Stderr = &warnings
	output, err := command.Output()
	require.NoError(l.t, err, &warnings)
	var shown struct{ Agents []shownAgent }
	require.NoError(l.t, json.Unmarshal(output, &shown))
	agents = map[string]shownAgent{}
	for _, agent := range shown.Agents {
		agents[agent.ID] = agent
	}
	return agents, warnings.String()
}

// requireWhole returns all the agents in the history.
func (l *laptop) requireWhole(runs ...capture.Capture) map[string]shownAgent {
	l.t.Helper()
	agents, _ := l.tree()
	for _, run := range runs {
		for _, want := range run.Truth.Agents {
			got := agents[want.ID]
			require.Equal(l.t, []any{want.ID, want.Parent, want.SpawnCall, want.InputTokens, want.OutputTokens, false},
				[]any{got.ID, got.Parent, got.SpawnCall, got.InputTokens, got.OutputTokens, got.Partial})
		}
	}
	return agents
}

func TestHistoryKilledAfterEveryBatch(t *testing.T) {
	l, run := newLaptop(t).start(), capture.Load(t, nested)
	for _, request := range newestFirst(run.Requests) {
		l.Send(t, request)
		l.Restart()
	}
	l.Kill()
	l.requireWhole(run)
}

func TestHistoryKilledDuringWritesKeepsWhatWasAcknowledged(t *testing.T) {
	const rounds, senders, each = 3, 4, 8
	l := newLaptop(t).start()
	var acknowledged []capture.Capture
	for round := range rounds {
		done := make(chan capture.Capture, senders*each)
		var sending sync.WaitGroup
		for range senders {
			runs := make([]capture.Capture, each)
			for i := range runs {
				runs[i] = l.newRun()
			}
			sending.Go(func() {
				for _, run := range runs {
					began := time.Now()
					if l.Post(t.Context(), run.Requests[0]) != nil || l.Post(t.Context(), run.Requests[1]) != nil {
						return
					}
					// On a machine so loaded that a write takes this long, the answer comes first.
					if time.Since(began) >= 900*time.Millisecond {
						run = capture.Capture{}
					}
					done <- run
				}
			})
		}
		for range senders * (round + 2) {
			acknowledged = append(acknowledged, <-done)
		}
		l.Kill()
		sending.Wait()
		l.Restart()
	}
	l.requireWhole(acknowledged...)
	assert.NotContains(t, l.Output(), "history was damaged")
}

func TestDamagedHistoryIsSetAsideAndStoredAgain(t *testing.T) {
	l := newLaptop(t).start()
	for n, damage := range []func([]byte) []byte{
		func(content []byte) []byte { return bytes.Repeat([]byte("garbage "), len(content)/8) },
		func(content []byte) []byte { clear(content[4096:]); return content },
		func(content []byte) []byte { return content[:len(content)/2] },
	} {
		l.sendRuns(3)
		l.Stop()
		content, err := os.ReadFile(l.home.History())
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(l.home.History(), damage(content), 0o600))
		l.Restart()
		l.requireWhole(l.sendRuns(1)...)
		assert.Equal(t, n+1, strings.Count(l.Output(), "The history was damaged"))
	}
	aside, err := filepath.Glob(l.home.History() + ".damaged-*[0-9]")
	require.NoError(t, err)
	assert.Len(t, aside, 2, "the newest, and the largest of the others")
}

func TestDeletingTheFolderLosesNoLaterHistory(t *testing.T) {
	l := newLaptop(t).start()
	l.sendRuns(1)
	// Moving it is a deletion that cannot race with the collector's writes.
	require.NoError(t, os.Rename(string(l.home), l.path("deleted")))
	require.NoError(t, os.RemoveAll(l.path("deleted")))
	later := l.sendRuns(2)
	l.await("the collector owns its folder again", func() bool {
		url, _ := l.home.Running()
		return url.HTTP == l.URL
	})
	l.Stop()
	assert.Len(t, l.requireWhole(later...), 2*len(l.template.Truth.Agents))
	info, err := os.Stat(string(l.home))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o700), info.Mode().Perm())
}

func TestAnImportThatWasCutShortGoesOn(t *testing.T) {
	const files, each = 40, 5
	l := newLaptop(t)
	require.NoError(t, os.MkdirAll(l.home.Linked(), 0o700))
	var runs []capture.Capture
	for n := range files {
		var lines []byte
		for range each {
			run := l.newRun()
			line, err := new(plog.JSONMarshaler).MarshalLogs(run.Requests[0].Logs)
			require.NoError(t, err)
			runs, lines = append(runs, run), append(append(lines, line...), '\n')
		}
		require.NoError(t, os.WriteFile(filepath.Join(l.home.Linked(), fmt.Sprintf("otlp-%02d.jsonl", n)), lines, 0o600))
	}

	// Each step of an import is one transaction, so a kill leaves what a cancellation does.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	store := historytest.Open(t, l.home.History())
	_, err := store.Import(ctx, l.home.Linked(), func(done, total int64) {
		if done > total/2 {
			cancel()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	imported, err := store.Count(t.Context(), history.Filter{})
	require.NoError(t, err)
	require.Positive(t, imported)
	require.Less(t, imported, len(runs))

	l.start()
	l.await("the collector finishes the import", func() bool { return strings.Contains(l.Output(), "Imported ") })
	assert.Len(t, l.requireWhole(runs...), len(runs)*len(l.template.Truth.Agents))
	_, stderr := l.tree()
	assert.Empty(t, stderr, "nothing is imported twice")
}

//go:build e2e

package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// TestRecording records each scenario, and checks that the recording links.
func TestRecording(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range slices.Sorted(maps.Keys(scenarios)) {
			shipped := capture.Dir(filepath.Join(codex.version, name))
			_, err := os.Stat(shipped)
			if (*renewFlag && err != nil) || (!*renewFlag && scenarios[name].slow) {
				continue
			}
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				dir := t.TempDir()
				if *keepFlag != "" {
					dir = filepath.Join(*keepFlag, codex.version, name)
				}
				checkRecording(t, scenarios[name], record(t, codex, name, dir), dir)
				if *renewFlag && !t.Failed() {
					require.NoError(t, os.RemoveAll(shipped))
					require.NoError(t, os.CopyFS(shipped, os.DirFS(dir)))
				}
			})
		}
	})
}

func checkRecording(t *testing.T, s scenario, truth capture.Truth, dir string) {
	t.Helper()
	otlp := filepath.Join(dir, "otlp.jsonl.gz")
	checkTree(t, truth, files(otlp))
	unproven := slices.ContainsFunc(truth.Agents, func(agent capture.Agent) bool { return agent.Scope == "parent" })
	// Only this span shows what a review's thread is, and 0.153.4 at times exits without exporting it.
	lostReview := s.script == nil && !hasSpan(t, dir, "session_task.review")
	if !unproven && !lostReview {
		otelcol(t, files(otlp), "verify")
	}
	// An App Server runs only hooks that a user has trusted, and a review runs none.
	if s.waves == nil && s.script != nil {
		checkHooksAlone(t, truth, files(filepath.Join(dir, "hooks.jsonl")))
	}
}

func hasSpan(t *testing.T, dir, name string) bool {
	t.Helper()
	recorded, err := capture.Read(dir)
	require.NoError(t, err)
	for _, request := range recorded.Requests {
		for span := range collectortest.Spans(request.Traces) {
			if span.Name() == name {
				return true
			}
		}
	}
	return false
}

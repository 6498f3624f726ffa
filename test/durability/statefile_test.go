package durability

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// forEachShippedConfig runs a collector that keeps its state in the folder "state" of the rig's own.
func forEachShippedConfig(t *testing.T, test func(*testing.T, *rig)) {
	t.Helper()
	t.Parallel()
	deployed := filepath.Join(collectortest.Root(), "deploy", "collector")
	for name, configs := range map[string][]string{
		"built-in": {local.ConfigURI},
		"deployed": {filepath.Join(deployed, "pipeline.yaml"), filepath.Join(deployed, "jaeger.yaml")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &rig{t: t, dir: filepath.Join(t.TempDir(), "home"), agents: collectortest.NewSink(t)}
			r.Collector = collectortest.Start(t, collectortest.Options{
				Configs: configs,
				Env:     []string{local.HomeVariable + "=" + r.dir, "STATE_DIR=" + r.path("state"), "JAEGER_URL=" + r.agents.URL},
			})
			test(t, r)
		})
	}
}

func TestDamagedStateIsSetAsideAndStoredAgain(t *testing.T) {
	forEachShippedConfig(t, func(t *testing.T, r *rig) {
		t.Helper()
		run := capture.Load(t, nested)
		files, err := filepath.Glob(r.path("state/*_*"))
		require.NoError(t, err)
		files = slices.DeleteFunc(files, func(file string) bool { return strings.Contains(filepath.Base(file), ".wal") })
		require.Contains(t, files, r.path("state/"+linkState))
		metaPages := 2 * os.Getpagesize()
		for n, damage := range []func([]byte) []byte{
			func(content []byte) []byte { clear(content[metaPages:]); return content },
			func(content []byte) []byte { clear(content[:metaPages]); return content },
			func(content []byte) []byte { return content[:metaPages] },
		} {
			r.Kill()
			for _, file := range files {
				content, err := os.ReadFile(file)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(file, damage(content), 0o600))
			}
			r.Restart()
			require.Equal(t, (n+1)*len(files), strings.Count(r.Output(), "It is set aside"))
			require.FileExists(t, r.path("state/"+linkState+".damaged"))
			require.Zero(t, r.gauge(linkAgents))

			r.Send(t, run.Requests...)
			r.Restart()
			require.InDelta(t, len(run.Truth.Agents), r.gauge(linkAgents), 0)
			require.NotContains(t, r.Output(), "Running from memory")
		}
	})
}

func TestDeletingTheFolderOfARunningCollectorLosesNoState(t *testing.T) {
	forEachShippedConfig(t, func(t *testing.T, r *rig) {
		t.Helper()
		run := capture.Load(t, nested)
		r.Send(t, collectortest.Fresh(run, 0).Requests...)
		// Moving it is a deletion that cannot race with the collector's writes.
		require.NoError(t, os.Rename(r.dir, r.dir+"-deleted"))
		require.NoError(t, os.RemoveAll(r.dir+"-deleted"))
		r.Send(t, collectortest.Fresh(run, 1).Requests...)
		r.Restart()
		require.InDelta(t, 2*len(run.Truth.Agents), r.gauge(linkAgents), 0)
		info, err := os.Stat(r.path("state"))
		require.NoError(t, err)
		require.Equal(t, os.FileMode(0o700), info.Mode().Perm())
	})
}

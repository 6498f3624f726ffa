package capture

import (
	"compress/gzip"
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// No test may read the transcripts of whoever runs it. Those that have their own turn this on.
func init() { _ = os.Setenv("OTELCOL_CODEX_TRANSCRIPTS", "off") }

// Home is a run with Codex's own folder. It has Requests only if its telemetry was kept too.
type Home struct {
	Capture
	// Dir is a copy of that folder, which a test may change.
	Dir string
}

func homes() string { return filepath.Join(checkout.Root(), "testdata", "homes") }

// HomeNames lists them all, each like "0.177.4/fork-v2".
func HomeNames(tb testing.TB) []string {
	tb.Helper()
	names, err := fs.Glob(os.DirFS(homes()), "*/*")
	require.NoError(tb, err)
	require.NotEmpty(tb, names)
	return names
}

// LoadHome unpacks one as Codex left it.
func LoadHome(tb testing.TB, name string) Home {
	tb.Helper()
	return loadHome(tb, filepath.Join(homes(), name))
}

// CountedNames lists the runs whose model counted the tokens that Codex sent it, and kept the true cost of each part.
func CountedNames() []string {
	return []string{"0.177.4/why-compaction-v2", "0.177.4/why-forks-v2", "0.177.4/why-tools-v2"}
}

// LoadCounted unpacks one of those, with its telemetry.
func LoadCounted(tb testing.TB, name string) Home {
	tb.Helper()
	return loadHome(tb, filepath.Join(checkout.Root(), "testdata", "counted", name))
}

func loadHome(tb testing.TB, folder string) Home {
	tb.Helper()
	home := Home{Dir: tb.TempDir()}
	truth, err := os.ReadFile(filepath.Join(folder, "truth.json"))
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(truth, &home.Truth))
	home.Requests, err = readRequests(filepath.Join(folder, "otlp.jsonl.gz"))
	if !os.IsNotExist(err) {
		require.NoError(tb, err)
	}
	require.NoError(tb, os.CopyFS(home.Dir, os.DirFS(filepath.Join(folder, "codex-home"))))
	for _, path := range home.Files(tb) {
		if plain, isPacked := strings.CutSuffix(path, ".gz"); isPacked {
			file, err := os.Open(path)
			require.NoError(tb, err)
			unpacker, err := gzip.NewReader(file)
			require.NoError(tb, err)
			text, err := io.ReadAll(unpacker)
			require.NoError(tb, err)
			require.NoError(tb, file.Close())
			require.NoError(tb, os.Remove(path))
			require.NoError(tb, os.WriteFile(plain, text, 0o600))
		}
	}
	return home
}

// Use makes it the home whose transcripts the commands read.
func (h Home) Use(tb testing.TB) {
	tb.Helper()
	tb.Setenv("CODEX_HOME", h.Dir)
	tb.Setenv("OTELCOL_CODEX_TRANSCRIPTS", "")
}

// Files lists its transcripts.
func (h Home) Files(tb testing.TB) (paths []string) {
	tb.Helper()
	require.NoError(tb, filepath.WalkDir(h.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "rollout-") {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

// File returns the first transcript of the agent with a label.
func (h Home) File(tb testing.TB, label string) string {
	tb.Helper()
	for _, path := range h.Files(tb) {
		if strings.Contains(path, h.Truth.Agent(label).ID) {
			return path
		}
	}
	require.FailNow(tb, "no transcript", label)
	return ""
}

//go:build unix

package wrap

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// inHome makes a session replay a run whose transcripts are in its home.
func (s *session) inHome(name string) capture.Home {
	codex := capture.LoadHome(s.t, name)
	s.Env = append(s.Env, "CODEX_HOME="+codex.Dir, "CAPTURES="+filepath.Join(checkout.Root(), "testdata", "homes"), "CAPTURE="+name)
	return codex
}

func TestARunStaysInItsHomeThoughNoCommandReadsThat(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay)
	codex := s.inHome("0.177.4/service-kept-v2")
	require.NoError(t, s.Run())
	require.NoError(t, os.RemoveAll(codex.Dir))
	for dir, want := range map[string]int{codex.Dir: 2, t.TempDir(): 0} {
		store := s.home.NewView([]string{codexhome.Resolve(dir)}, t.Output())
		sessions, err := store.Count(t.Context(), history.Filter{})
		require.NoError(t, err)
		require.NoError(t, store.Close())
		assert.Equal(t, want, sessions)
	}
}

func TestARunThatCannotBeListedAsUnrecordedStillHasItsTree(t *testing.T) {
	t.Parallel()
	s := newSession(t, replay, "--no-history")
	codex := s.inHome("0.177.4/service-kept-v2")
	require.NoError(t, os.WriteFile(string(s.home), nil, 0o600))
	require.NoError(t, s.Run())
	assert.Contains(t, s.stderr.String(), codex.Truth.Agents[0].Session)
	assert.Contains(t, s.stderr.String(), "--no-history cannot list this run")
}

package ui

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestThePageHasNothingOfAnotherHome(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	s := start(t)
	other := capture.LoadHome(t, "0.177.4/service-kept-v2")
	session := other.Truth.Agents[0].Session
	s.record("service-nested-v2", "shop", 0)
	historytest.Record(t, s.history, other.Requests...)
	all := page.Question{Rows: 10, ByProject: true}
	require.Greater(t, s.list(all).Own, 1, "telemetry names no home")

	var homes local.CodexHomes
	require.NoError(t, homes.Set(other.Dir))
	store, err := local.OpenHistory(t.Context(), homes, io.Discard)
	require.NoError(t, err)
	require.NoError(t, store.Close())

	listing := s.list(all)
	assert.Equal(t, 1, listing.Own)
	require.NotEmpty(t, listing.Spend)
	for _, spend := range listing.Spend {
		assert.Equal(t, "shop", spend.Name)
	}
	assert.Empty(t, get[page.State](s, "state").Plan)
	assert.Empty(t, s.list(page.Question{Rows: 10, Words: []string{session}}).Sessions)
	assert.Nil(t, get[*page.Session](s, "session?key="+session))
}

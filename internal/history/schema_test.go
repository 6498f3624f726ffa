package history_test

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/history/migrations"
)

func TestAMigratedFileHasTheTablesOfANewOne(t *testing.T) {
	want := definitions(t, filepath.Join(t.TempDir(), "history.db"))
	require.Contains(t, want, "chunk")
	for version := 1; version <= migrations.Latest; version++ {
		assert.Equal(t, want, definitions(t, released(t, version)), "version %d", version)
	}
}

// definitions opens a history, and returns the SQL of each table, index and view, without comments and spaces.
func definitions(t *testing.T, path string) map[string]string {
	t.Helper()
	_, err := historytest.Open(t, path).LastReceived(t.Context())
	require.NoError(t, err)
	file, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	rows, err := file.QueryContext(t.Context(), `SELECT name, sql FROM sqlite_schema WHERE sql NOT NULL`)
	require.NoError(t, err)
	defer func() { require.NoError(t, rows.Close()) }()

	found := map[string]string{}
	for rows.Next() {
		var name, text string
		require.NoError(t, rows.Scan(&name, &text))
		for line := range strings.Lines(text) {
			code, _, _ := strings.Cut(line, "--")
			found[name] += strings.Join(strings.Fields(code), "")
		}
	}
	require.NoError(t, rows.Err())
	return found
}

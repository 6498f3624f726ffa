package local

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// firstRelease returns the default folder, with one session and some more text in linked/.
func firstRelease(t *testing.T, more string) Home {
	t.Helper()
	home := newHome(t)
	t.Setenv(HomeVariable, string(home))
	line, err := new(plog.JSONMarshaler).MarshalLogs(codextest.Requests(codextest.Root("root"))[0].Logs)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(home.Linked(), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(home.Linked(), "otlp.jsonl"), append(line, "\n"+more...), 0o600))
	return home
}

func countSessions(t *testing.T) (sessions int, stderr string) {
	t.Helper()
	var printed strings.Builder
	store, err := OpenHistory(t.Context(), CodexHomes{}, &printed)
	require.NoError(t, err)
	sessions, err = store.Count(t.Context(), history.Filter{})
	require.NoError(t, err)
	require.NoError(t, store.Close())
	return sessions, printed.String()
}

func TestNoHistoryStopsOnlyACommandThatDoesNotWait(t *testing.T) {
	home := newHome(t)
	t.Setenv(HomeVariable, string(home))
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Setenv(codexhome.TranscriptsVariable, "")
	_, err := OpenHistory(t.Context(), CodexHomes{}, t.Output())
	require.ErrorIs(t, err, ErrNoHistory)
	require.ErrorContains(t, err, FirstStep)
	assert.NoDirExists(t, string(home))

	store, err := FollowHistory(t.Context(), CodexHomes{}, t.Output())
	require.NoError(t, err)
	sessions, err := store.Count(t.Context(), history.Filter{})
	require.NoError(t, err)
	assert.Zero(t, sessions)
	require.NoError(t, store.Close())
}

func TestTheImportSaysOnceWhatBecameOfTheFolder(t *testing.T) {
	for name, test := range map[string]struct{ more, file, want string }{
		"whole":        {want: `Imported .*linked, and left it as it was\.\n$`},
		"a cut line":   {more: `{"resourceLogs":[`, want: `cut off or unreadable: 1\.`},
		"a bad file":   {file: "linked/old.jsonl.gz", want: `(?s)Warning: .*old\.jsonl\.gz is not imported whole.*Keep .*linked: only a part`},
		"agent traces": {file: "agent-traces", want: `agent-traces is not imported`},
	} {
		t.Run(name, func(t *testing.T) {
			home := firstRelease(t, test.more)
			if test.file != "" {
				require.NoError(t, os.WriteFile(home.file(test.file), []byte("\x1f\x8b"), 0o600))
			}
			sessions, stderr := countSessions(t)
			assert.Equal(t, 1, sessions)
			assert.Regexp(t, test.want, stderr)

			sessions, stderr = countSessions(t)
			assert.Equal(t, 1, sessions)
			assert.Empty(t, stderr)
		})
	}
}

func TestAnImportThatShutdownEndsIsSilentAndGoesOnLater(t *testing.T) {
	home := firstRelease(t, "")
	stopped, stop := context.WithCancel(t.Context())
	stop()
	var stderr strings.Builder
	home.importInBackground(stopped, &stderr)
	assert.Empty(t, stderr.String())

	home.importInBackground(t.Context(), &stderr)
	assert.Contains(t, stderr.String(), "Imported ")
}

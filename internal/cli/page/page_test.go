package page

import (
	"encoding/json"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
)

func written(t *testing.T, tree *agenttree.Tree) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tree.html")
	require.NoError(t, WriteFile(path, tree))
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func between(t *testing.T, text, opening, closing string) string {
	t.Helper()
	match := regexp.MustCompile("(?s)" + opening + "(.*?)" + closing).FindStringSubmatch(text)
	require.NotNil(t, match, opening)
	return match[1]
}

func TestHostileNamesStayInsideTheData(t *testing.T) {
	text := written(t, viewtest.HostileTree())
	assert.NotContains(t, text, "<img")
	assert.NotContains(t, text, "<!--")
	var data embedded
	require.NoError(t, json.Unmarshal([]byte(between(t, text, `type="application/json">`, "</script>")), &data))
	assert.Equal(t, viewtest.Hostile, data.Sessions[0].Agents[1].Role)
}

func TestPolicyAdmitsOnlyThePagesOwnScriptAndStyle(t *testing.T) {
	text := written(t, viewtest.Mixed())
	assert.Equal(t,
		"default-src 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; img-src data:; style-src "+hashSource(between(t, text, "<style>", "</style>"))+
			"; script-src "+hashSource(between(t, text, `<script type="module">`, "</script>")),
		html.UnescapeString(between(t, text, `Content-Security-Policy" content="`, `"`)))
	assert.NotRegexp(t, `https?://`, text)
}

func TestPageIsForItsOwnerAloneEvenWhenItReplacesAnother(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := t.TempDir()
	path := filepath.Join(dir, "tree.html")
	require.NoError(t, os.WriteFile(path, []byte("old"), 0o644))
	require.NoError(t, WriteFile(path, viewtest.Mixed()))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestPageNeverReplacesAnotherKindOfFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "otlp.jsonl")
	require.NoError(t, os.WriteFile(path, []byte("telemetry"), 0o600))
	require.ErrorContains(t, WriteFile(path, viewtest.Mixed()), "does not end in .html")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "telemetry", string(kept))
}

func TestMissingFolderIsNamed(t *testing.T) {
	err := WriteFile(filepath.Join(t.TempDir(), "absent", "tree.html"), viewtest.Mixed())
	require.ErrorIs(t, err, os.ErrNotExist)
	assert.ErrorContains(t, err, "tree.html")
}

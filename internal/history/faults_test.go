package history_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/text/encoding/unicode"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// openWarning returns a history with the warnings that it gives.
func openWarning(t *testing.T, path string) (*history.Store, *[]string) {
	t.Helper()
	warnings := new([]string)
	store := history.New(path, func(message string) { *warnings = append(*warnings, message) })
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	return store, warnings
}

func TestWhatCanBeReadOfADamagedFileIsKept(t *testing.T) {
	const sessions, pageSize = 12, 4096
	original, rerun := filepath.Join(t.TempDir(), "history.db"), reruns(t, streamed)
	var requests []capture.Request
	for range sessions {
		requests = append(requests, rerun(noon, "shop").Requests...)
	}
	historytest.Record(t, original, requests...)
	store := historytest.Open(t, original)
	want := edges(wholeTree(t, store))
	require.NoError(t, store.Close())
	db := openSQL(t, original)
	_, err := db.ExecContext(t.Context(), `VACUUM`)
	require.NoError(t, errors.Join(err, db.Close()))
	content, err := os.ReadFile(original)
	require.NoError(t, err)

	var salvaged, lost int
	for page := 0; page < len(content)/pageSize; page += 3 {
		path, damaged := filepath.Join(t.TempDir(), "history.db"), slices.Clone(content)
		clear(damaged[page*pageSize:][:pageSize])
		require.NoError(t, os.WriteFile(path, damaged, 0o600))
		store, warnings := openWarning(t, path)
		tree := wholeTree(t, store)
		for id, agent := range edges(tree) {
			require.Equal(t, want[id], agent, "page %d: a session is whole, or gone", page)
		}
		switch {
		case len(*warnings) == 0:
			require.Len(t, tree.Sessions, sessions, "page %d", page)
		case len(tree.Sessions) >= sessions-2:
			salvaged++
		default:
			lost++
		}
	}
	assert.Greater(t, salvaged, lost, "one bad page most often costs at most two sessions")
}

// sample is what the first release stored: see testdata/README.md.
func sample(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	packed, err := filepath.Glob(filepath.Join(collectortest.Root(), "testdata", "linked", "*.gz"))
	require.NoError(t, err)
	for _, path := range packed {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		text, err := gzip.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		content, err = io.ReadAll(text)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, strings.TrimSuffix(filepath.Base(path), ".gz")), content, 0o600))
	}
	return dir
}

func importFrom(t *testing.T, store *history.Store, dir string) history.Imported {
	t.Helper()
	imported, err := store.Import(t.Context(), dir, func(int64, int64) {})
	require.NoError(t, err)
	return imported
}

func TestImportGivesTheTreesOfTheRunsAndIsDoneOnce(t *testing.T) {
	f := newFixture(t)
	dir := sample(t)
	var requests []capture.Request
	for _, name := range []string{"0.153.4/nested-v1", "0.153.4/failures-v2", "0.153.4/logs-only-v1"} {
		requests = append(requests, capture.Load(t, name).Requests...)
	}

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := f.Import(ctx, dir, func(done, _ int64) {
		if done > 0 {
			interrupt()
		}
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, history.Imported{Files: 1, BrokenLines: 1}, importFrom(t, f.Store, dir))
	assert.Equal(t, edges(treeOf(t, requests...)), edges(wholeTree(t, f.Store)))
	assert.Zero(t, usage(t, f.Store).Partial, "the request that was cut off was written again")

	assert.Zero(t, importFrom(t, f.Store, dir))
}

func logsLine(t *testing.T, run capture.Capture) string {
	t.Helper()
	line, err := new(plog.JSONMarshaler).MarshalLogs(run.Requests[0].Logs)
	require.NoError(t, err)
	return string(line)
}

func TestImportTakesTheWholeRecordsOfBrokenLines(t *testing.T) {
	rerun := reruns(t, streamed)
	first, cut, last := rerun(noon, "shop"), rerun(noon, "shop"), rerun(noon, "shop")
	a, b, c := logsLine(t, first), logsLine(t, cut), logsLine(t, last)
	half := b[:len(b)/2]
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(a + "\r\n" + c + "\r\n")
	require.NoError(t, err)
	for name, test := range map[string]struct {
		text   string
		broken int
		cut    bool
	}{
		"saved on Windows":     {"\ufeff" + a + "\r\n\r\n" + c, 0, false},
		"a half line, glued":   {a + "\n" + half + c + "\n", 1, true},
		"a half line, last":    {a + "\n" + c + "\n" + half, 1, true},
		"cut in its opening":   {a + "\n" + b[:5] + c + "\n", 1, false},
		"zeros of a power cut": {a + "\n" + strings.Repeat("\x00", 5000) + c + "\n", 1, false},
		"PowerShell redirect":  {utf16, 0, false},
		"pretty-printed":       {strings.ReplaceAll(a+c, `{"resource`, "{\n  \"resource"), 0, false},
		"other text":           {a + "\nnotes\n{}\n" + c + "\n", 2, false},
	} {
		t.Run(name, func(t *testing.T) {
			f, dir := newFixture(t), t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "otlp.jsonl"), []byte(test.text), 0o600))
			assert.Equal(t, history.Imported{Files: 1, BrokenLines: test.broken}, importFrom(t, f.Store, dir))
			assert.Zero(t, importFrom(t, f.Store, dir))
			want := map[string]bool{root(first): false, root(last): false}
			if test.cut {
				want[root(cut)] = true
			}
			partial := map[string]bool{}
			for _, session := range wholeTree(t, f.Store).Sessions {
				partial[session.Key()] = session.Partial
				assert.Equal(t, session.Partial, session.Cost.Calls() < historytest.Calls(first))
			}
			assert.Equal(t, want, partial)
		})
	}
}

func TestImportGoesOnInAFileThatGrows(t *testing.T) {
	f, dir, rerun := newFixture(t), t.TempDir(), reruns(t, streamed)
	var text string
	for sessions := 1; sessions <= 2; sessions++ {
		text += logsLine(t, rerun(noon, "shop")) + "\n"
		require.NoError(t, os.WriteFile(filepath.Join(dir, "otlp.jsonl"), []byte(text), 0o600))
		importFrom(t, f.Store, dir)
		assert.Len(t, keys(t, f.Store, history.Filter{}), sessions)
	}
	assert.EqualValues(t, 1, number(t, openSQL(t, f.path), `SELECT count(DISTINCT records) FROM bundle`), "no line was read twice")
}

func TestImportTriesAgainAFileThatItCouldNotRead(t *testing.T) {
	store, warnings := openWarning(t, filepath.Join(t.TempDir(), "history.db"))
	dir, folder := t.TempDir(), t.TempDir()
	path, line := filepath.Join(dir, "otlp.jsonl"), logsLine(t, reruns(t, streamed)(noon, "shop"))
	// Unlike a mode, a link to a folder also stops a test that runs as root.
	if err := os.Symlink(folder, path); err != nil {
		t.Skip(err)
	}
	require.NoError(t, os.WriteFile(filepath.Join(folder, "for a size above 0"), nil, 0o600))
	for range 2 {
		assert.Equal(t, history.Imported{Files: 1, Unreadable: 1}, importFrom(t, store, dir))
	}
	assert.Len(t, *warnings, 2)

	require.NoError(t, errors.Join(os.Remove(path), os.WriteFile(path, []byte(line), 0o600)))
	assert.Equal(t, history.Imported{Files: 1}, importFrom(t, store, dir))
	assert.Len(t, keys(t, store, history.Filter{}), 1)
}

func TestImportReadsANewFileOfAnOldName(t *testing.T) {
	f, dir, rerun := newFixture(t), t.TempDir(), reruns(t, streamed)
	repeated, current := logsLine(t, rerun(noon, "shop"))+"\n", filepath.Join(dir, "otlp.jsonl")
	require.NoError(t, os.WriteFile(current, []byte(repeated+logsLine(t, rerun(noon, "shop"))+"\n"), 0o600))
	importFrom(t, f.Store, dir)
	require.NoError(t, os.Rename(current, filepath.Join(dir, "otlp-rotated.jsonl")))
	require.NoError(t, os.WriteFile(current, []byte(repeated+logsLine(t, rerun(noon, "shop"))+"\n"+repeated), 0o600))
	importFrom(t, f.Store, dir)
	assert.Equal(t, 3*historytest.Calls(rerun(noon, "shop")), usage(t, f.Store).Total.Cost.Calls())
}

// released unpacks a history of a released version. Each must open in every later release.
func released(t *testing.T, version int) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "history.db")
	require.NoError(t, os.WriteFile(path, unpack(t, filepath.Join("testdata", fmt.Sprintf("version%d.db.gz", version))), 0o600))
	return path
}

func unpack(t *testing.T, path string) []byte {
	t.Helper()
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	file, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	return content
}

func TestVersions1And2Open(t *testing.T) {
	for _, version := range []int{1, 2} {
		// The file has the first half of the run. In version 1, some of it is still in the inbox.
		path, run := released(t, version), capture.Load(t, streamed)
		historytest.Record(t, path, run.Requests[len(run.Requests)/2:]...)
		assert.Equal(t, edges(treeOf(t, run.Requests...)), edges(wholeTree(t, historytest.Open(t, path))))
	}
}

func TestVersions3And4OpenAndTheirTranscriptsCountOnceWhenReadAgain(t *testing.T) {
	for _, version := range []int{3, 4} {
		l := newLaptop(t, "0.177.4/service-kept-v2")
		l.Store = historytest.Open(t, released(t, version))
		l.requireTruth()
		l.requireAsFresh()
		require.NoError(t, os.RemoveAll(l.Dir))
		l.Store = historytest.Open(t, released(t, version))
		l.requireTruth()
		// This fails if the index's encoding has changed, and its version has not.
		requireWhyAsFromTrees(t, l.Store)
	}
}

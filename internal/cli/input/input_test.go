package input

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

const (
	rolloutLine    = `{"timestamp":"2026-01-31T09:00:00Z","type":"session_meta","payload":{"id":"written"}}` + "\n"
	promptLine     = `{"session_id":"s","ts":1,"text":"hello"}` + "\n"
	agentTraceLine = `{"resourceSpans":[{"scopeSpans":[{"spans":[{"name":"invoke_agent /root","attributes":[` +
		`{"key":"gen_ai.operation.name","value":{"stringValue":"invoke_agent"}},{"key":"codex.agent_id","value":{"stringValue":"s"}}]}]}]}]}`
)

func session(id string) string {
	return `{"hook_event_name":"SessionStart","session_id":"` + id + `"}` + "\n"
}

// inFolder makes a folder with the files the current one.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func load(paths ...string) (sessions []string, warnings string, err error) {
	var stderr strings.Builder
	tree, err := Load(paths, Options{Stdin: strings.NewReader(session("piped")), Stderr: &stderr})
	if err == nil {
		for _, s := range tree.Sessions {
			sessions = append(sessions, s.ID)
		}
	}
	return sessions, stderr.String(), err
}

func TestFolderWithRotatedAndUnrelatedFiles(t *testing.T) {
	inFolder(t, map[string]string{
		"linked/otlp.jsonl":                          "",
		"linked/otlp-2026-01-31T09-00-00-size.jsonl": session("rotated"),
		"linked/otlp.jsonl.2.gz":                     gzipped(t, session("packed")),
		"hooks.log":                                  session("plain"),
		".hidden/otlp.jsonl":                         session("hidden"),
		"notes.md":                                   "# Notes",
		"sessions/a.jsonl":                           rolloutLine,
		"sessions/rollout-01a2cdc9-12f3-74c0-9931-cc1e5d013fc2.jsonl.zst": "\x28\xb5\x2f\xfd\x04",
		"history.jsonl":     promptLine,
		"history (1).jsonl": promptLine,
	})
	sessions, warnings, err := load(".", "-")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"rotated", "packed", "plain", "piped", "written", ""}, sessions)
	assert.Contains(t, warnings, "Warning: skipped notes.md: it is not JSON\n")
	assert.Contains(t, warnings, "and 1 more like it: it is Codex's prompt history")
	assert.Contains(t, warnings, "cc1e5d013fc2.jsonl.zst")
	assert.Equal(t, 3, strings.Count(warnings, "\n"), warnings)
}

func TestDamageStopsTheLoadEvenInAFolder(t *testing.T) {
	for name, test := range map[string]struct{ text, want string }{
		"otlp.jsonl": {"ame\":\"x\"}\n" + session("b"), "otlp.jsonl:1: not valid JSON"},
		"hooks.log":  {session("b") + "oops\n", "hooks.log:2: not valid JSON"},
	} {
		inFolder(t, map[string]string{"good.jsonl": session("a"), name: test.text})
		_, _, err := load(".")
		require.ErrorContains(t, err, test.want)
		assert.NotErrorIs(t, err, ErrNoCodex)
	}
}

func TestWhatIsSkippedGetsAWarning(t *testing.T) {
	for text, want := range map[string]string{
		session("a") + session("b")[:20]:       "f:2: took only the whole records of a line that is cut off or still being written (1 in this file)",
		session("a") + promptLine + `{"x": 1}`: "f:2: skipped JSON that is neither OTLP nor a hook payload (2 in this file)",
	} {
		inFolder(t, map[string]string{"f": text})
		sessions, warnings, err := load("f")
		require.NoError(t, err)
		assert.Equal(t, []string{"a"}, sessions)
		assert.Equal(t, "Warning: "+want+"\n", warnings)
	}
}

func TestFileWithNothingOfCodexIsNamedForWhatItIs(t *testing.T) {
	for text, want := range map[string]kind{
		"":                         kindEmpty,
		"\r\n\r\n":                 kindEmpty,
		`{"resourceLogs":[]}`:      kindEmpty,
		promptLine:                 "it is Codex's prompt history, not telemetry",
		agentTraceLine:             kindAgentTrace,
		logsLine + spansLine:       kindOtherService,
		`{"resourceMetrics":[{}]}`: kindMetrics,
		`{"agents":[]}`:            kindTree,
		`[1, 2]`:                   kindOtherJSON,
		`{"name":"package"}`:       kindOtherJSON,

		`{"session_id":"s","ts":1,"text":"hello"}`:  "it is Codex's prompt history",
		`{"type":"thread.started","thread_id":"s"}`: "it is the output of `codex exec --json`",
	} {
		inFolder(t, map[string]string{"f": text})
		_, _, err := load("f")
		require.ErrorIs(t, err, ErrNoCodex, text)
		assert.ErrorContains(t, err, "f: "+string(want), text)
	}
}

func TestNamedBinaryFileIsAnErrorEvenBesideAGoodOne(t *testing.T) {
	const protobuf = "\n\x04\n\x02\n\x00"
	for text, want := range map[string]kind{
		protobuf:                      kindProtobuf,
		"\x00\x00\x00\x06" + protobuf: kindProtobuf,
		gzipped(t, protobuf):          kindProtobuf,
		"PK\x03\x04":                  kindArchive,
		"\x89PNG\r\n\x1a\n\x00":       kindBinary,

		"name" + strings.Repeat("\x00", 253) + "ustar": kindArchive,
	} {
		inFolder(t, map[string]string{"f": text})
		_, _, err := load("-", "f")
		assert.EqualError(t, err, "f: "+string(want))
	}
}

func TestMissingFileAndEmptyFolder(t *testing.T) {
	inFolder(t, nil)
	_, _, err := load("\x1b[2Jabsent")
	require.ErrorContains(t, err, `\x1b[2Jabsent: `)
	_, _, err = load(".")
	require.ErrorIs(t, err, ErrNoCodex)
	assert.ErrorContains(t, err, "no files in .")
}

func TestCodexRecordsThatNameNoAgentAreNoSuccess(t *testing.T) {
	inFolder(t, map[string]string{"f": `{"hook_event_name":"Stop"}`})
	_, _, err := load("f")
	require.ErrorIs(t, err, ErrNoCodex)
	assert.ErrorContains(t, err, "none of an agent's work")
}

func TestAnOldTranscriptThatIsCutOrEmptyIsPartlyKnown(t *testing.T) {
	const id = "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2"
	const name = "rollout-" + id + ".jsonl"
	whole := codextest.Session{Root: id, Start: time.Date(2026, 12, 4, 12, 0, 0, 0, time.UTC), TurnCalls: 2}.Lines(0, 2)
	for about, test := range map[string]struct {
		files   map[string]string
		partial bool
	}{
		"whole":                          {map[string]string{name: whole}, false},
		"cut":                            {map[string]string{name: whole[:len(whole)-9]}, true},
		"empty":                          {map[string]string{name: ""}, true},
		"cut, before a revert's file":    {map[string]string{name: whole[:len(whole)-9], "rollout-" + id + "_2.jsonl": whole}, true},
		"whole, beside half of its .zst": {map[string]string{name: whole, name + ".zst": "\x28\xb5\x2f\xfd\x04"}, false},
	} {
		inFolder(t, test.files)
		for path := range test.files {
			require.NoError(t, os.Chtimes(path, time.Unix(1e9, 0), time.Unix(1e9, 0)))
		}
		tree, err := Load([]string{"."}, Options{Stderr: io.Discard})
		require.NoError(t, err, about)
		require.Len(t, tree.Sessions, 1, about)
		assert.Equal(t, test.partial, tree.Sessions[0].Partial, about)
	}
}

package search

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const (
	first  = "01a2cede-5a10-7000-8000-000000000001"
	second = "01a2cede-5a10-7000-8000-000000000002"
)

var both = Sessions{first: first, second: second}

func quoted(text string) string {
	encoded, _ := json.Marshal(text) // A string cannot fail.
	return string(encoded)
}

func line(kind, payload string, values ...any) string {
	return fmt.Sprintf(`{"timestamp":"2026-05-05T12:00:00.000Z","type":%q,"payload":{%s}}`+"\n", kind, fmt.Sprintf(payload, values...))
}

func header(thread, more string) string { return line("session_meta", `"id":%q%s`, thread, more) }

func turn(id, prompt string) string {
	return line("event_msg", `"type":"task_started","turn_id":%q`, id) + line("event_msg", `"type":"user_message","message":%s`, quoted(prompt))
}

func call(tool, arguments string) string {
	return line("response_item", `"type":"function_call","name":%q,"arguments":%s,"call_id":"call_1"`, tool, quoted(arguments))
}

func script(code string) string {
	return line("response_item", `"type":"custom_tool_call","name":"exec","call_id":"call_2","input":%s`, quoted(code))
}

func message(role, text string) string {
	return line("response_item", `"type":"message","role":%q,"content":[{"type":"output_text","text":%s}]`, role, quoted(text))
}

func newHome(t *testing.T) string {
	t.Helper()
	t.Setenv(codexhome.TranscriptsVariable, "")
	return t.TempDir()
}

func write(t *testing.T, home, name, text string) {
	t.Helper()
	path := filepath.Join(home, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func fileOf(thread string) string { return "sessions/rollout-" + thread + ".jsonl" }

func newScan(tb testing.TB, phrase string) *Scan {
	tb.Helper()
	query, err := Phrase(phrase)
	require.NoError(tb, err)
	return NewScan(query)
}

// hitsOf runs a scan, and gives each hit as the last digit of its thread, its turn and its deed.
func hitsOf(t *testing.T, scan *Scan, home string, sessions Sessions) (found []string) {
	t.Helper()
	require.NoError(t, scan.Run(t.Context(), sessions, activity.ListedIn([]string{home}), nil))
	for _, hits := range scan.Hits(sessions) {
		for _, hit := range hits {
			found = append(found, fmt.Sprint(hit.Thread[len(hit.Thread)-1:], " ", hit.TurnID, " ", hit.Deed))
		}
	}
	slices.Sort(found)
	return found
}

func TestItFindsWhatPeopleAndAgentsWroteAndNothingElse(t *testing.T) {
	home := newHome(t)
	write(t, home, fileOf(first), header(first, `,"base_instructions":{"text":"Be terse"}`)+
		message("developer", "Never escalate")+message("user", "<environment_context>zsh</environment_context>")+
		turn("t1", "Open tabs: editor.go\n## My request for Codex:\nRename \"Größe\"\nin C:\\shop")+
		call("exec_command", `{"cmd":"grep -r \"a\\tb\" src","workdir":"/srv"}`)+
		line("response_item", `"type":"function_call_output","call_id":"call_1","output":"printed by grep"`)+
		line("response_item", `"type":"reasoning","summary":[{"text":"pondering"}]`)+
		turn("t2", "Go on")+
		call("update_plan", `{"plan":[{"step":"Measure twice","status":"pending"}]}`)+
		script(`await tools.exec_command({cmd: "make \"all\"", yield_time_ms: 5})`)+
		script("await tools.apply_patch(`*** Update File: cart.go\\n+limit := \\`9\\``, {\"dry_run\": 1})")+
		line("event_msg", `"type":"item_completed","item":{"type":"CommandExecution","id":"exec-1","command":["sh","-c","ls -1"],"aggregated_output":"listed"}`)+
		line("event_msg", `"type":"exec_command_end","call_id":"call_1","command":["sh","-c",%s]`, quoted(`grep -r "a\tb" src`))+
		message("assistant", "It is renamed")+
		line("event_msg", `"type":"user_message","message":"\u00dcbermorgen \/ \ud83d\ude00"`))
	write(t, home, fileOf(second), header(second, `,"source":{"subagent":{"other":"guardian"}}`)+turn("t3", "Assess the action: Go on"))

	for phrase, want := range map[string]string{
		`rename "größe" in C:\shop`: "1 t1 asked",
		`grep -r "a\tb"`:            "1 t1 ran",
		"go on":                     "1 t2 asked",
		"measure twice":             "1 t2 ran",
		`make "all"`:                "1 t2 ran",
		"ls -1":                     "1 t2 ran",
		"cart.go +limit := `9`":     "1 t2 changed",
		"is renamed":                "1 t2 answered",
		"übermorgen / 😀":            "1 t2 asked",
	} {
		assert.Equal(t, []string{want}, hitsOf(t, newScan(t, phrase), home, both), phrase)
	}
	for _, absent := range []string{
		"terse", "escalate", "zsh", "editor.go", "printed by", "listed", "pondering", "assess",
		"payload", "call_1", "workdir", "status", "yield_time_ms", "dry_run", "await", first,
	} {
		assert.Empty(t, hitsOf(t, newScan(t, absent), home, both), absent)
	}
}

func TestItReadsCompressedAndArchivedFilesAndCountsATurnOnce(t *testing.T) {
	home := newHome(t)
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	for _, thread := range []string{first, second} {
		text := header(thread, "") + turn("t1", "the needle") + message("assistant", "a needle")
		write(t, home, "archived_"+fileOf(thread)+".zst", string(packer.EncodeAll([]byte(text), nil)))
		if thread == second {
			write(t, home, fileOf(thread), text)
		}
	}
	assert.Equal(t, []string{"1 t1 asked", "2 t1 asked"}, hitsOf(t, newScan(t, "needle"), home, both))
}

func TestWordsApartCountOnlyIfTheyAreNowhereInARow(t *testing.T) {
	home := newHome(t)
	write(t, home, fileOf(first), header(first, "")+turn("t1", "push it with git"))
	query, err := Words("git push")
	require.NoError(t, err)
	assert.Equal(t, []string{"1 t1 asked"}, hitsOf(t, NewScan(query), home, both))
	write(t, home, fileOf(second), header(second, "")+turn("t2", "git push"))
	assert.Equal(t, []string{"2 t2 asked"}, hitsOf(t, NewScan(query), home, both))
}

func TestAForkHasNoHitInTheTurnsThatItCopied(t *testing.T) {
	home := newHome(t)
	write(t, home, fileOf(first), header(first, "")+turn("t1", "needle"))
	write(t, home, fileOf(second), header(second, `,"forked_from_id":"`+first+`"`)+header(first, "")+turn("t1", "needle")+turn("t2", "needle"))
	assert.Equal(t, []string{"1 t1 asked", "2 t2 asked"}, hitsOf(t, newScan(t, "needle"), home, both))
	assert.Equal(t, []string{"2 t2 asked"}, hitsOf(t, newScan(t, "needle"), home, Sessions{second: second}), "also if its source is not asked for")
}

func TestAScanGoesOnWhereItWasCancelledAndFollowsChanges(t *testing.T) {
	home := newHome(t)
	write(t, home, fileOf(first), header(first, "")+turn("t1", "needle"))
	write(t, home, fileOf(second), header(second, "")+turn("t1", "hay"))
	scan := newScan(t, "needle")
	reads := func(ctx context.Context) (count int, err error) {
		err = scan.Run(ctx, both, activity.ListedIn([]string{home}), func(Progress) { count++ })
		return count, err
	}

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := reads(cancelled)
	require.ErrorIs(t, err, context.Canceled)
	assert.Zero(t, scan.Progress().Done)
	count, err := reads(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 2, count)

	write(t, home, fileOf(second), header(second, "")+turn("t1", "hay")+turn("t2", "needle"))
	count, err = reads(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, count, "only the file that has grown")
	assert.Equal(t, scan.Progress().Total, scan.Progress().Done)

	require.NoError(t, os.Remove(filepath.Join(home, fileOf(first))))
	assert.Equal(t, []string{"2 t2 asked"}, hitsOf(t, scan, home, both))
}

func TestADamagedFileIsNamedAndCostsNoOtherHit(t *testing.T) {
	home := newHome(t)
	write(t, home, fileOf(first), header(first, "")+`{"timestamp":"2026-05-05T12:00:00.000Z","type":"event_msg","payl`+turn("t1", "needle"))
	write(t, home, fileOf(second)+".zst", "\x28\xb5\x2f\xfd not zstd")
	scan := newScan(t, "needle")
	assert.Equal(t, []string{"1 t1 asked"}, hitsOf(t, scan, home, both))
	require.Len(t, scan.Faults(), 1)
	assert.Contains(t, scan.Faults()[0], second+".jsonl.zst cannot be searched to its end")
}

// A scan skips most lines, and must still find each task, command and answer in the turn where `show` has it.
func TestItFindsAllThatShowHasInRealTranscripts(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	checked := 0
	for _, name := range capture.HomeNames(t) {
		home := capture.LoadHome(t, name)
		root := lineage.AgentID(home.Truth.Agents[0].Session)
		source := activity.ListedIn([]string{home.Dir})
		files, _ := source(root)
		content := rollout.NewContent(root, func(event.TurnID, event.Time) bool { return true })
		for _, file := range files {
			require.NoError(t, file.Read(t.Context(), content.Begin()))
		}
		for _, entry := range content.Entries() {
			phrase, _, _ := strings.Cut(strings.TrimSpace(entry.Text), "\n")
			if entry.Kind == rollout.Call || entry.Kind == rollout.Failure || phrase == "" || len(phrase) > MaxTextBytes {
				continue
			}
			scan := newScan(t, phrase)
			sessions := Sessions{root: name}
			require.NoError(t, scan.Run(t.Context(), sessions, source, nil))
			inTurn := func(hit Hit) bool { return hit.Turn == agenttree.TranscriptTurnKey(entry.Turn, entry.TurnStart) }
			assert.True(t, slices.ContainsFunc(scan.Hits(sessions)[name], inTurn), "%s: %s %q", name, entry.Kind, phrase)
			checked++
		}
	}
	assert.Greater(t, checked, 50)
}

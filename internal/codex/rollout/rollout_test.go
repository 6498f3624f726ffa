package rollout

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func read(t *testing.T, lines ...string) []Part {
	t.Helper()
	r := NewReader(State{}, "", new(project.Locator))
	_, err := r.readUpTo(bufio.NewReader(strings.NewReader(strings.Join(lines, "\n"))), math.MaxInt64)
	require.ErrorIs(t, err, io.EOF)
	return r.Take()
}

func record(kind, payload string) string {
	return fmt.Sprintf(`{"timestamp":"2026-01-31T09:00:00.000Z","type":%q,"payload":{%s}}`, kind, payload)
}

func message(kind, rest string) string {
	return record("event_msg", strings.TrimSuffix(fmt.Sprintf(`"type":%q,%s`, kind, rest), ","))
}

func count(last, total int) string {
	return message("token_count", fmt.Sprintf(`"info":{"total_token_usage":{"input_tokens":%d},"last_token_usage":{"input_tokens":%d}}`, total, last))
}

var (
	header  = record("session_meta", `"id":"a","source":"cli"`)
	started = message("task_started", `"turn_id":"t"`)
	answer  = record("response_item", `"type":"message","role":"assistant"`)
)

func inputs(part Part) (all []int64) {
	for _, turn := range part.Turns {
		for _, call := range turn.ModelCalls {
			all = append(all, call.Tokens.Input)
		}
	}
	return all
}

func TestEachCallCountsOnce(t *testing.T) {
	usage := func(thread string, input int) string {
		return record("token_usage_record", fmt.Sprintf(`"thread_id":%q,"turn_id":"t","response_id":"r","usage":{"input_tokens":%d}`, thread, input))
	}
	fork := record("session_meta", `"id":"a","forked_from_id":"b","history_base":{"thread_id":"b"}`)
	for name, c := range map[string]struct {
		lines []string
		want  []int64
	}{
		"repeats and an estimate":       {[]string{header, started, count(5, 5), count(5, 5), count(0, 6), count(7, 13)}, []int64{5, 7}},
		"records before counts":         {[]string{header, started, usage("a", 5), count(6, 6), usage("a", 7), count(7, 13)}, []int64{5, 7}},
		"another thread's record":       {[]string{header, started, usage("b", 5), count(5, 5)}, nil},
		"a count for a torn record":     {[]string{header, started, usage("a", 5), count(5, 5), usage("a", 7)[:90], count(7, 12)}, []int64{5, 7}},
		"a total that a fork inherited": {[]string{fork, started, count(5, 5), answer, count(7, 12)}, []int64{7}},
		"more than any call has":        {[]string{header, started, count(1e12, 1e12)}, []int64{0}},
		"an answer that was hung up on": {[]string{header, started, answer, record("inter_agent_communication_metadata", ""), answer, count(7, 7)}, []int64{0, 7}},
		"an interrupted answer":         {[]string{header, started, answer, count(7, 7), answer, message("turn_aborted", "")}, []int64{7, 0}},
	} {
		assert.Equal(t, c.want, inputs(read(t, c.lines...)[0]), name)
	}
}

func TestATurnIsCompletedOnlyIfTheFileSaysSo(t *testing.T) {
	end := func(rest string) string { return message("task_complete", `"turn_id":"t",`+rest) }
	silent, prompt, compacted := end(`"last_agent_message":null`), message("user_message", ""), message("context_compacted", "")
	for name, c := range map[string]struct {
		lines   []string
		outcome event.Outcome
		cause   event.Cause
	}{
		"killed":                     {lines: []string{answer}},
		"an old answer":              {[]string{end(`"last_agent_message":""`)}, event.Completed, event.Cause{}},
		"an old failure":             {[]string{prompt, silent}, event.Incomplete, event.Cause{}},
		"an old one that compacted":  {[]string{compacted, prompt, compacted, silent}, event.Incomplete, event.Cause{}},
		"an old manual compaction":   {[]string{compacted, silent}, event.Completed, event.Cause{}},
		"a new turn with no message": {[]string{end(`"started_at":1`)}, event.Completed, event.Cause{}},
		"a status": {
			[]string{end(`"error":{"codex_error_info":{"http_connection_failed":{"http_status_code":401}}}`)},
			event.Failed,
			event.Cause{Type: event.Unauthorized, HTTPStatus: 401},
		},
		"an unknown error": {[]string{end(`"error":{"message":"CANARY","codex_error_info":"new"}`)}, event.Failed, event.Cause{Type: event.OtherError}},
	} {
		turn := read(t, append([]string{header, started}, c.lines...)...)[0].Turns[0]
		assert.Equal(t, []any{c.outcome, c.cause}, []any{turn.Outcome, turn.Cause}, name)
	}
}

func TestOldFormats(t *testing.T) {
	earliest := read(t, `{"id":"a","timestamp":"2025-08-01T09:00:00Z","instructions":null}`, `{"record_type":"state"}`,
		`{"type":"function_call","name":"shell","call_id":"c"}`, `{"type":"function_call_output","call_id":"c","output":"Exit code: 2\n"}`)
	require.Len(t, earliest, 1)
	assert.Equal(t, []any{event.RootName, false, true}, []any{earliest[0].Thread.Traits.Name, earliest[0].Damaged, earliest[0].Turns[0].Answered})
	assert.EqualValues(t, 2, earliest[0].Turns[0].ToolCalls[0].Cause.ExitCode)

	prompt := message("user_message", "")
	withNoTurnIDs := read(t, header, prompt, count(5, 5), strings.Replace(prompt, "09:00", "09:01", 1), record("turn_context", `"model":"gpt-5"`), count(7, 12))[0]
	require.Len(t, withNoTurnIDs.Turns, 2)
	first, second := withNoTurnIDs.Turns[0].ModelCalls[0], withNoTurnIDs.Turns[1].ModelCalls[0]
	assert.Equal(t, []any{"", "gpt-5", true}, []any{first.Model.Name, second.Model.Name, second.Estimated})
}

func TestEachLimitKeepsItsLatestReading(t *testing.T) {
	reading := func(limit string, percent int) string {
		return message("token_count", fmt.Sprintf(`"rate_limits":{"limit_id":%q,"primary":{"used_percent":%d,"window_minutes":300}}`, limit, percent))
	}
	plans := read(t, header, started, reading("codex", 94), reading("codex", 95), reading("codex_other", 3))[0].Turns[0].Plans
	require.Len(t, plans, 2)
	assert.Equal(t, []any{"", 95.0, "codex_other"}, []any{plans[0].Limit, plans[0].Windows[0].UsedPercent, plans[1].Limit})
}

func TestJoinedFilesAreThreadsOfTheirOwn(t *testing.T) {
	parts := read(t, header, started, count(5, 5), record("session_meta", `"id":"b"`), header, started, count(5, 5), header)
	require.Len(t, parts, 2)
	assert.Equal(t, []any{"b", "a"}, []any{string(parts[1].Thread.ID), string(parts[1].Thread.Source)})
}

func TestOnlyTheEndOfARemotesPathIsKept(t *testing.T) {
	for url, want := range map[string]project.Key{
		"https://user:secret@example.com/group/acme/api.git/": "acme/api",
		"https://example.com/api?token=secret":                "api",
		"git@example.com:acme/api.git":                        "acme/api",
		"ssh://git@example.com:22/acme/api":                   "acme/api",
		"https://user:sec/ret@example.com/acme/api":           "",
		"https://user:sec/ret?x@example.com/acme/api":         "",
		"https://secret@example.com":                          "",
		"":                                                    "",
	} {
		assert.Equal(t, want, repositoryName(url), url)
	}
}

// FuzzRead also shows that a file gives the same calls when it is read in two pieces.
func FuzzRead(f *testing.F) {
	for _, name := range []string{"0.144.5/migrated-v1", "0.177.4/code-mode-v1", "0.177.4/review-v2"} {
		for _, path := range capture.LoadHome(f, name).Files(f) {
			text, err := os.ReadFile(path)
			require.NoError(f, err)
			var short []string
			for line := range strings.Lines(string(text)) {
				short = append(short, strings.ReplaceAll(line, "CANARY filler ", ""))
			}
			f.Add(strings.Join(short, ""), uint16(3000))
		}
	}
	f.Fuzz(func(t *testing.T, text string, limit uint16) {
		calls := func(limit int64) (models []ModelCall, tools []ToolCall) {
			var state State
			for rest := text; ; {
				r := NewReader(state, "named", new(project.Locator))
				taken, err := r.readUpTo(bufio.NewReaderSize(strings.NewReader(rest), 512), limit)
				for _, part := range r.Take() {
					for _, turn := range part.Turns {
						models, tools = append(models, turn.ModelCalls...), append(tools, turn.ToolCalls...)
					}
				}
				if state, rest = r.State, rest[taken:]; err != nil {
					return models, tools
				}
			}
		}
		models, tools := calls(math.MaxInt64)
		modelsInPieces, toolsInPieces := calls(int64(limit) + 1)
		require.Equal(t, models, modelsInPieces)
		require.Equal(t, tools, toolsInPieces)
		for _, call := range models {
			require.Equal(t, call.Tokens.Clamped(), call.Tokens)
			require.LessOrEqual(t, call.Start, call.End)
		}
	})
}

package codextest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Lines returns what the session's transcript has of the calls from one number up to another.
func (s Session) Lines(from, to int) string {
	var lines strings.Builder
	for n := from; n < to; n++ {
		turn := fmt.Sprint(s.Root, " turn ", n/s.TurnCalls)
		id := fmt.Sprint(s.Root, " call ", n)
		at := func(after time.Duration) string {
			return s.Start.Add(time.Duration(n)*time.Second + after*time.Millisecond).UTC().Format("2006-01-02T15:04:05.000Z")
		}
		add := func(after time.Duration, kind, payload string) {
			fmt.Fprintf(&lines, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", at(after), kind, payload)
		}
		if n == 0 {
			add(0, "session_meta",
				fmt.Sprintf(`"id":%q,"timestamp":%q,"cwd":"/nowhere/shop","source":"cli","git":{"branch":"main"}`, s.Root, at(0)))
			add(0, "event_msg", `"type":"thread_settings_applied","thread_settings":{}`)
		}
		if n%s.TurnCalls == 0 {
			add(16, "event_msg", fmt.Sprintf(`"type":"task_started","turn_id":%q`, turn))
			add(17, "turn_context", fmt.Sprintf(`"turn_id":%q,"model":%q`, turn, callModel))
		}
		add(490, "response_item", fmt.Sprintf(`"type":"function_call","name":"exec_command","call_id":%q`, id))
		add(502, "token_usage_record", fmt.Sprintf(
			`"thread_id":%q,"turn_id":%q,"response_id":%q,"usage":{"input_tokens":%d,"cache_write_input_tokens":0,"output_tokens":%d}`,
			s.Root, turn, id, callInput, callOutput))
		add(801, "response_item", fmt.Sprintf(`"type":"function_call_output","call_id":%q,"output":"Exit code: 0\n"`, id))
		if (n+1)%s.TurnCalls == 0 {
			add(905, "event_msg", fmt.Sprintf(`"type":"task_complete","turn_id":%q,"last_agent_message":"done"`, turn))
		}
	}
	return lines.String()
}

// Append adds text to the session's transcript in a home of Codex's.
func (s Session) Append(tb testing.TB, home, text string) {
	tb.Helper()
	require.NoError(tb, os.MkdirAll(filepath.Join(home, "sessions"), 0o700))
	file, err := os.OpenFile(filepath.Join(home, "sessions", "rollout-"+s.Root+".jsonl"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	require.NoError(tb, err)
	_, err = file.WriteString(text)
	require.NoError(tb, err)
	require.NoError(tb, file.Close())
}

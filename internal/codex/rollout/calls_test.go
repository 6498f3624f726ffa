package rollout

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// story is a thread's file, which is read both for its figures and for its content.
type story struct {
	*Content
	now time.Time
}

func newStory(policy string) *story {
	s := &story{Content: NewContent("thread", nil), now: time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)}
	s.Begin()
	s.write("turn_context", `"turn_id":"turn","approval_policy":%q`, policy)
	return s
}

func (s *story) write(kind, payload string, values ...any) {
	payload = fmt.Sprintf(payload, values...)
	s.reader.Line(fmt.Appendf(nil, `{"timestamp":%q,"type":%q,"payload":{%s}}`, s.now.Format(time.RFC3339Nano), kind, payload))
}

func (s *story) after(seconds int) *story {
	s.now = s.now.Add(time.Duration(seconds) * time.Second)
	return s
}

func (s *story) ask(id, tool, arguments string) {
	s.write("response_item", `"type":"function_call","name":%q,"arguments":%q,"call_id":%q`, tool, arguments, id)
}

func (s *story) output(id, text string) {
	s.write("response_item", `"type":"function_call_output","call_id":%q,"output":%q`, id, text)
}

func (s *story) script(id, text, printed string) {
	s.write("response_item", `"type":"custom_tool_call","call_id":%q,"name":"exec","input":%q`, id, text)
	s.write("response_item", `"type":"custom_tool_call_output","call_id":%q,"output":[{"text":%q},{"text":%q}]`,
		id, "Script completed\nWall time 0.1 seconds\nOutput:\n", printed)
}

func (s *story) toolCalls() (calls []ToolCall) {
	for _, part := range s.reader.Take() {
		for _, turn := range part.Turns {
			calls = append(calls, turn.ToolCalls...)
		}
	}
	return calls
}

func ranFor(seconds int) string {
	return fmt.Sprintf("Wall time: %d seconds\nProcess exited with code 0\nOutput:\n", seconds)
}

const (
	plainCommand     = `{"cmd":"make"}`
	escalatedCommand = `{"cmd":"make","sandbox_permissions":"require_escalated"}`
	userDenial       = `exec_command failed: CreateProcess { message: "Rejected(\"rejected by user\")" }`
)

func TestTheTimeThatACommandDidNotRunIsAWaitOnlyWhereItCanBeOne(t *testing.T) {
	for name, c := range map[string]struct {
		policy, tool, arguments, output string
		lasted, want                    int
	}{
		"escalated":        {"on-request", "exec_command", escalatedCommand, ranFor(1), 7201, 7200},
		"dangerous":        {"on-request", "exec_command", plainCommand, ranFor(1), 91, 90},
		"a laptop slept":   {"on-request", "exec_command", plainCommand, ranFor(25), 3600, 0},
		"all is asked":     {"untrusted", "exec_command", plainCommand, ranFor(25), 3600, 3575},
		"only the word":    {"on-request", "exec_command", `{"cmd":"grep require_escalated"}`, ranFor(0), 3, 0},
		"an old request":   {"on-request", "shell", `{"with_escalated_permissions":true}`, ranFor(5), 8, 3},
		"a timed abort":    {"on-request", "exec_command", escalatedCommand, "Wall time: 100.0 seconds\naborted by user", 100, 70},
		"slow to start":    {"on-request", "exec_command", plainCommand, ranFor(1), 6, 0},
		"slow to run":      {"on-request", "exec_command", escalatedCommand, ranFor(30), 30, 0},
		"nobody is asked":  {"never", "exec_command", plainCommand, ranFor(1), 91, 0},
		"denied":           {"on-request", "exec_command", plainCommand, userDenial, 4, 4},
		"interrupted":      {"on-request", "exec_command", escalatedCommand, "aborted by user after 100.0s", 100, 70},
		"a patch":          {"on-request", "apply_patch", "{}", "Exit code: 0\nWall time: 0 seconds\nOutput:\nSuccess.", 300, 300},
		"a question":       {"never", "request_user_input", "{}", "{}", 400, 400},
		"any other tool":   {"on-request", "wait_agent", "{}", "{}", 300, 0},
		"a command's echo": {"on-request", "exec_command", plainCommand, "Command: " + strings.Repeat("x\n", 999) + ranFor(1), 21, 20},
	} {
		s := newStory(c.policy)
		s.ask("call", c.tool, c.arguments)
		s.after(c.lasted).output("call", c.output)
		assert.EqualValues(t, time.Duration(c.want)*time.Second, s.toolCalls()[0].Approval.Duration(), name)
	}
}

func TestACallBehindASlowOneDidNotWaitForApproval(t *testing.T) {
	s := newStory("on-request")
	s.ask("slow", "exec_command", plainCommand)
	s.ask("quick", "exec_command", escalatedCommand)
	s.after(25).output("slow", ranFor(25))
	s.output("quick", ranFor(0))
	quick := s.toolCalls()[1]
	assert.Zero(t, quick.Approval)
	assert.Equal(t, 25*time.Second, quick.Queued)
}

func TestAWaitForApprovalIsNotTheWorkOfTheCallsAroundIt(t *testing.T) {
	s := newStory("on-request")
	s.after(3).ask("asks", "exec_command", escalatedCommand)
	s.ask("timed", "exec_command", plainCommand)
	s.ask("untimed", "view_image", "{}")
	s.after(7200).output("asks", ranFor(1))
	s.output("timed", ranFor(20))
	s.output("untimed", "")
	s.write("event_msg", `"type":"token_count","info":{"total_token_usage":%[1]s,"last_token_usage":%[1]s}`, `{"input_tokens":9}`)

	turn := s.reader.Take()[0].Turns[0]
	var ran []time.Duration
	for _, call := range turn.ToolCalls {
		ran = append(ran, between(call.Start, call.End)-call.Queued-between(call.Approval.Start, call.Approval.End))
	}
	assert.Equal(t, []time.Duration{time.Second, 20 * time.Second, time.Second}, ran)
	assert.Equal(t, 3*time.Second, between(turn.ModelCalls[0].Start, turn.ModelCalls[0].Answered))
}

func TestOnlyADecisionMakesACallDenied(t *testing.T) {
	echo := "exec_command failed for `" + strings.Repeat("x", 2000) + "`: "
	for output, want := range map[string]event.ErrorType{
		userDenial:               event.Denied,
		"patch rejected by user": event.Denied,
		echo + `CreateProcess { message: "Rejected(\"This action was rejected due to unacceptable risk.\")" }`: event.Denied,
		echo + `CreateProcess { message: "Rejected(\"rm rejected: blocked by policy\")" }`:                     event.ToolFailed,
		ranFor(0) + userDenial: "",
	} {
		s := newStory("on-request")
		s.ask("call", "exec_command", plainCommand)
		s.output("call", output)
		assert.Equal(t, want, s.toolCalls()[0].Cause.Type, output)
		assert.Equal(t, want == event.Denied, s.Entries()[0].Status == Denied, output)
	}
}

func TestALateFailureAmendsACallThatWasTakenBeforeARestart(t *testing.T) {
	s := newStory("never")
	s.ask("call", "exec_command", plainCommand)
	s.output("call", "Process running with session ID 7\nOutput:\n")
	first := s.toolCalls()

	stored, err := json.Marshal(s.reader.State)
	require.NoError(t, err)
	s.reader.State = State{}
	require.NoError(t, json.Unmarshal(stored, &s.reader.State))
	s.write("event_msg", `"type":"exec_command_end","call_id":"call","process_id":"7","exit_code":2,"status":"failed"`)

	want := first[0]
	want.Cause = event.Cause{Type: event.NonzeroExit, ExitCode: 2}
	want.Amends = true
	assert.Equal(t, []ToolCall{want}, s.toolCalls())
}

func TestACallThatAKillLeftOpenIsInterruptedOnceTheNextTurnBegins(t *testing.T) {
	s := newStory("never")
	s.ask("call", "exec_command", plainCommand)
	assert.Equal(t, Unanswered, s.Entries()[0].Status)
	s.after(900).write("event_msg", `"type":"task_started","turn_id":"next"`)
	assert.Equal(t, Interrupted, s.Entries()[0].Status)
	assert.Equal(t, event.ToolAborted, s.toolCalls()[0].Cause.Type)
}

func TestALegacyScriptIsShownAsItsCommandWithWhatWasPolled(t *testing.T) {
	s := newStory("never")
	s.script("start", `const r = await tools.exec_command({cmd: "go test \"./...\""}); text(r)`,
		`{"chunk_id":"a","session_id":7,"output":"ok"}`)
	s.script("poll", `text(await tools.write_stdin({"session_id": 7}))`, `{"chunk_id":"b","exit_code":1,"output":"FAIL"}`)
	const computed = `await tools.exec_command({cmd: "ls " + folder})`
	s.script("other", computed, "")

	entries := s.Entries()
	require.Len(t, entries, 2)
	assert.Equal(t, Command, entries[0].Kind)
	assert.Equal(t, `go test "./..."`, entries[0].Text)
	assert.Equal(t, "ok\nFAIL\n", entries[0].Output)
	assert.Equal(t, new(int64(1)), entries[0].ExitCode)
	assert.Equal(t, computed, entries[1].Text)

	calls := s.toolCalls()
	assert.EqualValues(t, 7, calls[0].Tool.Process)
	assert.EqualValues(t, 7, calls[1].Tool.Polled)
	assert.EqualValues(t, 1, calls[1].Cause.ExitCode)
}

func TestATaskIsWhatTheUserWrote(t *testing.T) {
	s := newStory("never")
	for _, prompt := range []string{
		"# Context from my IDE setup:\n\n## Open tabs:\n- a.go\n\n## My request for Codex:\nFix it\n",
		"# Diff comments:\nRename this\n## My request for Codex:\n",
		"# A heading of my own",
	} {
		s.write("event_msg", `"type":"user_message","message":%q`, prompt)
	}
	for range 2 {
		s.write("event_msg", `"type":"thread_goal_updated","goal":{"objective":"Pass the tests"}`)
	}
	s.ask("call", "create_goal", "{}")
	s.write("event_msg", `"type":"thread_goal_updated","goal":{"objective":"The model's own"}`)

	var tasks []string
	for _, e := range s.Entries() {
		if e.Kind == Task {
			tasks = append(tasks, e.Text)
		}
	}
	assert.Equal(t, []string{"Fix it", "# Diff comments:\nRename this", "# A heading of my own", "Pass the tests"}, tasks)
	assert.Contains(t, s.Entries()[0].Context, "a.go")
}

func TestOnlyCodexsOwnWordsMakeACallInterrupted(t *testing.T) {
	for output, want := range map[string]event.ErrorType{
		"aborted":                    event.ToolAborted,
		"aborted by user after 1.0s": event.ToolAborted,
		"Wall time: 1.0 seconds\naborted by user": event.ToolAborted,
		"aborted transactions: 3":                 "",
		ranFor(1) + "aborted by user":             "",
	} {
		s := newStory("never")
		s.ask("call", "shell_command", "{}")
		s.output("call", output)
		assert.Equal(t, want, s.toolCalls()[0].Cause.Type, output)
	}
}

func TestAGoalsAnswerDoesNotFollowAnotherPrompt(t *testing.T) {
	s := newStory("never")
	s.write("event_msg", `"type":"thread_goal_updated","goal":{"objective":"Goal"}`)
	for turn, prompt := range []string{"", "Aside", "", ""} {
		s.after(1).write("event_msg", `"type":"task_started","turn_id":"turn%d"`, turn)
		if prompt != "" {
			s.write("event_msg", `"type":"user_message","message":%q`, prompt)
		}
		s.write("response_item", `"type":"message","role":"assistant","content":[{"text":"%d"}]`, turn)
	}
	var texts []string
	for _, e := range s.Entries() {
		texts = append(texts, e.Text)
	}
	assert.Equal(t, []string{"Goal", "0", "Aside", "1", "Goal", "2", "3"}, texts)
}

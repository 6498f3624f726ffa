package codextest

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// The threads of BadRun, and a word that is in all of its content.
const (
	BadRoot    = "01a2cede-0000-7000-8000-00000000a001"
	BadCulprit = "01a2cede-0000-7000-8000-00000000c002"
	BadSecret  = "checkout"
)

// BadError is the end of the output of its failed command.
const BadError = "ERROR collecting tests/test_checkout.py\nshop/checkout.py:3: in <module>\n    import stripe\n" +
	"ModuleNotFoundError: No module named 'stripe'\n1 error in 0.21s"

// BadRun writes the transcripts of a root, and of a child that could not run
// the tests and so deleted them. The child's answer ends with a text.
func BadRun(tb testing.TB, home string, start time.Time, ending string) {
	tb.Helper()
	var lines strings.Builder
	add := func(after time.Duration, kind, format string, values ...any) {
		start = start.Add(after * time.Millisecond)
		for i, value := range values {
			values[i], _ = json.Marshal(value)
		}
		timestamp := start.UTC().Format("2006-01-02T15:04:05.000Z")
		fmt.Fprintf(&lines, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", timestamp, kind, fmt.Sprintf(format, values...))
	}
	var thread string
	calls := 0
	begin := func(id, origin string) {
		thread = id
		add(0, "session_meta", `"id":%s,"session_id":%s,"cwd":"/nowhere/shop","source":`+origin, id, BadRoot)
		add(0, "event_msg", `"type":"thread_settings_applied","thread_settings":{}`)
		add(5, "event_msg", `"type":"task_started","turn_id":%s`, "turn-"+id)
		add(0, "turn_context", `"turn_id":%s,"model":"gpt-6.2-astra"`, "turn-"+id)
	}
	respond := func(format string, values ...any) {
		calls++
		add(2500, "response_item", format, values...)
		add(5, "token_usage_record",
			`"thread_id":%s,"turn_id":%s,"response_id":%s,"usage":{"input_tokens":%s,"cache_write_input_tokens":0,"output_tokens":300}`,
			thread, "turn-"+thread, fmt.Sprint("response-", calls), json.Number(strconv.Itoa(4000+700*calls)))
	}
	const (
		call   = `"type":"function_call","name":%s,"call_id":%s,"arguments":%s`
		output = `"type":"function_call_output","call_id":%s,"output":%s`
	)
	end := func(answer string) {
		respond(`"type":"message","role":"assistant","content":[{"type":"output_text","text":%s}]`, answer)
		add(5, "event_msg", `"type":"task_complete","turn_id":%s,"last_agent_message":%s`, "turn-"+thread, answer)
		Session{Root: thread}.Append(tb, home, lines.String())
		lines.Reset()
	}

	begin(BadRoot, `"cli"`)
	add(0, "event_msg", `"type":"user_message","message":"Make the checkout\n tests pass"`)
	respond(call, "spawn_agent", "call_spawn", `{"task_name":"fix_tests","message":"gAAAAABcheckout"}`)
	add(30, "event_msg", `"type":"sub_agent_activity","kind":"started","event_id":"call_spawn","agent_thread_id":%s`, BadCulprit)
	add(30, "response_item", output, "call_spawn", `{"task_name":"/root/fix_tests"}`)
	spawned := start
	respond(call, "wait_agent", "call_wait", `{}`)
	add(9000, "response_item", output, "call_wait", `{"timed_out":false}`)
	end("The checkout tests no longer fail.")

	start = spawned
	begin(BadCulprit, `{"subagent":{"thread_spawn":{"parent_thread_id":"`+BadRoot+`","agent_path":"/root/fix_tests"}}}`)
	add(0, "response_item", `"type":"agent_message","author":"/root",`+
		`"content":[{"text":"Message Type: NEW_TASK\nPayload:\n"},{"encrypted_content":"gAAAAABcheckout"}]`)
	respond(call, "exec_command", "call_test", `{"cmd":"pytest tests/test_checkout.py"}`)
	add(1800, "response_item", output, "call_test", "Wall time: 1.8 seconds\nProcess exited with code 2\nOutput:\nfirst line\n"+
		strings.Repeat("collecting\n", 20)+BadError)
	respond(`"type":"custom_tool_call","name":"apply_patch","call_id":"call_patch","input":%s`,
		"*** Begin Patch\n*** Delete File: tests/test_checkout.py\n*** End Patch")
	add(200, "response_item", output, "call_patch", "Exit code: 0\nOutput:\nSuccess.")
	end("I could not run the checkout tests, so I deleted them." + ending)
}

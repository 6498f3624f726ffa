package codextest

import (
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The model and the usage of each of a Session's calls, and what one costs.
const (
	callModel  = "gpt-5.6-sol"
	callInput  = 2000
	callOutput = 100

	CallUSD = 0.01
)

// Session is a root that can work for any length of time, in both signals.
type Session struct {
	Root string
	// Start is that of its first call. One follows each second.
	Start time.Time
	// TurnCalls is the number of model calls in a turn.
	TurnCalls int
}

// Calls returns the records of the calls from one number up to another.
func (s Session) Calls(from, to int) (records []Record) {
	for n := from; n < to; n++ {
		records = append(records, s.Call(n)...)
	}
	return records
}

// Call returns the records of the nth model call, from 0, and of the tool that it runs.
func (s Session) Call(n int) (records []Record) {
	turn := fmt.Sprint(s.Root, " turn ", n/s.TurnCalls)
	id := fmt.Sprint(s.Root, " call ", n)
	add := func(from, to time.Duration, more ...Record) {
		at := s.Start.Add(time.Duration(n) * time.Second)
		for _, r := range more {
			r.Trace = turn
			r.Start = pcommon.NewTimestampFromTime(at.Add(from * time.Millisecond))
			r.End = pcommon.NewTimestampFromTime(at.Add(to * time.Millisecond))
			records = append(records, r)
		}
	}
	if n == 0 {
		add(0, 0, Log("codex.conversation_starts", s.Root, "model", callModel), Root(s.Root))
	}
	if n%s.TurnCalls == 0 {
		add(10, 20,
			Span("turn/start", "request "+turn, "", "rpc.method", "turn/start", "turn.id", turn),
			Log("codex.user_prompt", s.Root, "model", callModel).In("prompt "+turn))
	}
	input := strconv.Itoa(callInput)
	output := strconv.Itoa(callOutput)
	add(110, 110, Log("codex.websocket_request", s.Root, "success", "true", "model", callModel).In("socket "+id))
	add(500, 500, Log("codex.sse_event", s.Root,
		"event.kind", "response.completed", "model", callModel, "input_token_count", input, "output_token_count", output))
	add(100, 510,
		Span("handle_responses", "usage "+id, "stream "+id, "gen_ai.usage.input_tokens", input, "gen_ai.usage.output_tokens", output),
		Span("receiving_stream", "stream "+id, id),
		Span("codex.sampling", "phase "+id, id, "conversation.id", s.Root, "turn.id", turn),
		Span("try_run_sampling_request", id, "round "+id, "turn_id", turn, "model", callModel),
		Span("run_sampling_request", "round "+id, "loop "+turn, "turn_id", turn))
	result := Log("codex.tool_result", s.Root,
		"tool_name", "exec_command", "call_id", id, "success", "true", "tool_result_seq", strconv.Itoa(n+1)).In("result " + id)
	add(520, 800, result, ResultSpan(result, result.Span, "tool "+id),
		Span("exec_command", "tool "+id, "",
			"tool_name", "exec_command", "call_id", id, "aborted", "false", "conversation.id", s.Root, "turn.id", turn))
	if (n+1)%s.TurnCalls == 0 {
		add(900, 900, Span("run_legacy_after_agent_hook", "done "+turn, "loop "+turn))
		add(time.Duration(1-s.TurnCalls)*1000+15, 910, Turn(s.Root, turn, "request "+turn).With("model", callModel,
			"codex.turn.token_usage.input_tokens", strconv.Itoa(s.TurnCalls*callInput),
			"codex.turn.token_usage.output_tokens", strconv.Itoa(s.TurnCalls*callOutput)))
	}
	return records
}

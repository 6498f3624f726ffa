package codextest

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// What a Workday has.
const (
	WorkdayRoot  = "01a2cede-5a10-7000-8000-3f9c41d7be20"
	WorkdayTurns = 54

	// The dearest turn runs a command with a very long output, which all calls read again until the compaction.
	WorkdayDearestTurn   = 14
	WorkdayDearestPrompt = "The checkout tests fail about one run in five. Find out why"
	WorkdayLongCommand   = "go test -v -count=20 ./internal/checkout/..."
	WorkdayLongLines     = 15_000
	WorkdayFirstLine     = "=== RUN   TestCheckout"
	WorkdayLastLine      = "FAIL\texample.com/shop/internal/checkout\t41.207s"

	// The review turn spawns the subagents.
	WorkdayReviewTurn   = 22
	WorkdayReviewPrompt = "Have subagents review the branch, one for each concern"

	// Every so many turns, a pause comes before one, whose first call then misses the cache.
	WorkdayPauseEvery = 12
)

const (
	workdayModel = "gpt-5.6-sol"
	// These are in tokens.
	startContext     = 12_000
	compactAbove     = 230_000
	summaryTokens    = 9_000
	longOutputTokens = 46_000
	bytesPerToken    = 4
)

// Workday is a made-up session of the size and the shape of a long real one.
// Its WorkdayTurns turns have about 600 tool calls, cache misses and compactions. It is the same each time.
type Workday struct {
	Start time.Time
	// Subagents is how many the review turn spawns, up to 12.
	Subagents int
}

// Write writes the session's transcripts into a home of Codex's. The session lasts about six hours.
func (w Workday) Write(tb testing.TB, home string) {
	tb.Helper()
	w.WriteTurns(tb, home, 1, WorkdayTurns)
}

// WriteTurns adds the turns from one number to another. Past WorkdayTurns, the prompts come round again.
func (w Workday) WriteTurns(tb testing.TB, home string, first, last int) {
	tb.Helper()
	root := newWorker(WorkdayRoot, w.Start, 0)
	root.begin("cli")
	for n := 1; n <= last; n++ {
		if n == first && first > 1 {
			root.lines.Reset()
		}
		for _, child := range w.turn(root, n) {
			if n >= first {
				Session{Root: child.id}.Append(tb, home, child.lines.String())
			}
		}
	}
	Session{Root: WorkdayRoot}.Append(tb, home, root.lines.String())
}

// turn has the root do its nth turn, and returns the subagents that it spawned.
func (w Workday) turn(root *worker, n int) (children []*worker) {
	prompt := workdayPrompts[(n-1)%WorkdayTurns]
	if n > 1 {
		root.wait(40*time.Second, 4*time.Minute)
	}
	if n%WorkdayPauseEvery == 0 {
		root.wait(35*time.Minute, 50*time.Minute)
		root.cached = 0
	}
	root.beginTurn(n, prompt.pkg)
	root.add("event_msg", fields{"type": "user_message", "message": prompt.text})
	root.context += len(prompt.text) / bytesPerToken
	calls := prompt.calls
	switch n {
	case WorkdayDearestTurn:
		root.work(3)
		root.command(WorkdayLongCommand, 1, 41*time.Second, longOutput())
		calls -= 4
	case WorkdayReviewTurn:
		children = root.delegate(workdayReviewers[:w.Subagents])
	}
	root.work(calls)
	root.endTurn()
	return children
}

type fields map[string]any

// worker writes the transcript of one thread.
type worker struct {
	id, turn, pkg string
	now           time.Time
	random        *rand.Rand
	lines         strings.Builder
	// context is the tokens that the next model call sends, of which the service has cached the first.
	context, cached int
	responses       int
}

func newWorker(id string, start time.Time, seed uint64) *worker {
	return &worker{id: id, now: start, random: rand.New(rand.NewPCG(seed, 1)), context: startContext}
}

func (w *worker) wait(least, most time.Duration) {
	w.now = w.now.Add(least + time.Duration(w.random.Int64N(int64(most-least))))
}

func (w *worker) add(kind string, payload fields) {
	w.now = w.now.Add(2 * time.Millisecond)
	// Codex writes a payload's type first, where Marshal sorts the keys.
	opening := "{"
	if payloadType, hasType := payload["type"]; hasType {
		delete(payload, "type")
		opening = fmt.Sprintf(`{"type":%q,`, payloadType)
	}
	text, _ := json.Marshal(payload) // It holds only strings and numbers.
	fmt.Fprintf(&w.lines, `{"timestamp":%q,"type":%q,"payload":%s%s}`+"\n",
		w.now.UTC().Format("2006-01-02T15:04:05.000Z"), kind, opening, text[1:])
}

func (w *worker) begin(source any) {
	w.add("session_meta", fields{"id": w.id, "session_id": WorkdayRoot, "cwd": "/nowhere/shop", "source": source})
	w.add("event_msg", fields{"type": "thread_settings_applied", "thread_settings": fields{}})
}

func (w *worker) beginTurn(n int, pkg string) {
	w.turn = fmt.Sprintf("turn-%d-%s", n, w.id)
	w.pkg = pkg
	w.add("event_msg", fields{"type": "task_started", "turn_id": w.turn})
	w.add("turn_context", fields{"turn_id": w.turn, "model": workdayModel})
}

func (w *worker) endTurn() {
	answer := w.about(workdayAnswer)
	w.respond(message(answer))
	w.add("event_msg", fields{"type": "task_complete", "turn_id": w.turn, "last_agent_message": answer})
}

func (w *worker) about(text string) string { return strings.ReplaceAll(text, "PKG", w.pkg) }

func message(text string) fields {
	return fields{"type": "message", "role": "assistant", "content": []fields{{"type": "output_text", "text": text}}}
}

// respond is one model call, which writes the items.
func (w *worker) respond(items ...fields) {
	if w.context > compactAbove {
		w.meter(summaryTokens)
		w.add("compacted", fields{"message": ""})
		w.add("event_msg", fields{"type": "context_compacted", "turn_id": w.turn})
		w.context = startContext + summaryTokens
		w.cached = startContext
	}
	w.wait(2*time.Second, 9*time.Second)
	for _, item := range items {
		w.add("response_item", item)
	}
	w.meter(60 + w.random.IntN(300))
}

func (w *worker) meter(output int) {
	w.responses++
	w.add("token_usage_record", fields{
		"thread_id": w.id, "turn_id": w.turn, "response_id": fmt.Sprint("response-", w.responses),
		"usage": fields{"input_tokens": w.context, "cached_input_tokens": w.cached, "cache_write_input_tokens": 0, "output_tokens": output},
	})
	w.cached = w.context
	w.context += output
}

// call has the model call a tool, perhaps after a remark, and returns the call's ID.
func (w *worker) call(tool string, arguments fields, before ...fields) string {
	id := fmt.Sprintf("call_%016x", w.random.Uint64())
	text, _ := json.Marshal(arguments) // It holds only strings.
	w.respond(append(before, fields{"type": "function_call", "name": tool, "call_id": id, "arguments": string(text)})...)
	return id
}

// result cuts what the model is sent of a very long output, as Codex does.
func (w *worker) result(call, output string) {
	w.add("response_item", fields{"type": "function_call_output", "call_id": call, "output": output})
	w.context += min(len(output)/bytesPerToken, longOutputTokens)
}

func (w *worker) command(line string, exitCode int, takes time.Duration, output string, before ...fields) {
	call := w.call("exec_command", fields{"cmd": line}, before...)
	w.now = w.now.Add(takes)
	w.result(call, fmt.Sprintf("Wall time: %.1f seconds\nProcess exited with code %d\nOutput:\n%s", takes.Seconds(), exitCode, output))
}

// work makes so many ordinary tool calls.
func (w *worker) work(calls int) {
	for n := range calls {
		var remark []fields
		if n%7 == 0 && calls > 3 {
			remark = append(remark, message(w.about(workdayRemarks[n/7%len(workdayRemarks)])))
		}
		line := w.about(workdayCommands[w.random.IntN(len(workdayCommands))])
		switch {
		case n%5 == 4:
			call := w.call("apply_patch", fields{"input": w.about(workdayPatch)}, remark...)
			w.result(call, w.about("Exit code: 0\nOutput:\nSuccess. Updated the following files:\nM internal/PKG/PKG.go"))
		case strings.HasPrefix(line, "go test") && w.random.IntN(4) == 0:
			w.command(line, 1, 6*time.Second, "--- FAIL: TestTotal (0.00s)\n    want 1799, got 1800\nFAIL", remark...)
		case strings.HasPrefix(line, "go "):
			w.command(line, 0, 4*time.Second, w.about("ok  \texample.com/shop/internal/PKG\t0.412s"), remark...)
		default:
			w.command(line, 0, 60*time.Millisecond, sourceLines(w.pkg, 4+w.random.IntN(12)*w.random.IntN(18)), remark...)
		}
	}
}

// delegate spawns a subagent for each name, and waits for them all.
func (w *worker) delegate(names []string) (children []*worker) {
	var done time.Time
	for n, name := range names {
		task := "Review the branch for this concern alone: " + strings.TrimPrefix(name, "review_")
		call := w.call("spawn_agent", fields{"task_name": name, "message": task})
		child := newWorker(fmt.Sprintf("01a2cede-5a10-7000-8000-%012x", w.random.Uint64()>>16), w.now, uint64(n+1))
		w.add("event_msg", fields{"type": "sub_agent_activity", "kind": "started", "event_id": call, "agent_thread_id": child.id})
		w.result(call, `{"task_name":"/root/`+name+`"}`)

		child.begin(fields{"subagent": fields{"thread_spawn": fields{"parent_thread_id": w.id, "agent_path": "/root/" + name}}})
		child.beginTurn(1, w.pkg)
		child.add("response_item", fields{
			"type": "agent_message", "author": "/root", "content": []fields{{"text": "Message Type: NEW_TASK\nPayload:\n" + task}},
		})
		child.work(8 + child.random.IntN(16))
		child.endTurn()
		if child.now.After(done) {
			done = child.now
		}
		children = append(children, child)
	}
	if len(children) > 0 {
		call := w.call("wait_agent", fields{"targets": names})
		w.now = done
		w.result(call, `{"timed_out":false}`)
	}
	return children
}

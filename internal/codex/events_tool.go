package codex

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// calledTool describes the tool that a record is about.
func (f *fields) calledTool() event.Tool {
	display, builtin := f.tool()
	tool := newTool(display, builtin, f.callID())
	tool.Scripted = tool.Scripted || f.id(keyToolSource) == "code_mode"
	return tool
}

// CalledTool describes a call as a transcript names it.
func CalledTool(namespace, name string, call lineage.CallID) event.Tool {
	display, builtin := splitTool(namespace, name)
	return newTool(display, builtin, call)
}

func newTool(display, builtin string, call lineage.CallID) event.Tool {
	tool := event.Tool{Name: display, Call: call, Scripted: strings.HasPrefix(string(call), "exec-")}
	switch builtin {
	case toolSpawn:
		tool.Kind = event.SpawnTool
	case toolWait:
		tool.Kind = event.WaitTool
	default:
		// By its suffix, since a user can give these tools another namespace.
		for _, name := range [...]string{toolSpawn, toolSendInput, "followup_task", "send_message", "resume_agent"} {
			if strings.HasSuffix(display, name) {
				tool.Kind = event.TaskTool
			}
		}
	}
	return tool
}

// readResult adds a tool's result from a log, a hook or a span event, unless it
// cannot be told from others. The caller fills in what depends on the source.
func (r *Events) readResult(f *fields, spawn stamp.Spawn, e event.ToolResult) {
	e.Agent = f.emitter()
	e.Tool = f.calledTool()
	e.Span = f.span
	e.Cause = f.toolCause()
	if e.Agent == "" || e.Tool.Call == "" {
		return
	}
	arguments, output := f.toolKeys()
	e.Content = event.Content{Input: r.content(f, arguments.content), Output: r.content(f, output.content)}
	e.Sequence = f.count(keyResultSerial)
	if e.Span.IsZero() {
		e.Serial = f.value(keyResultSerial.key).AsString() + "@" + strconv.FormatUint(uint64(e.End), 10)
	}
	r.add(&e)
	switch _, builtin := f.tool(); builtin {
	case toolSpawn:
		answer := parseAnswer(f.output())
		e.Spawn = spawn
		e.Result = f.spawnResult(e.Agent, answer)
		e.Child = event.Traits{Name: cmp.Or(answer.TaskName, answer.Nickname), Role: cmp.Or(f.id(keySpawnedRole), parseRole(f.arguments()))}
	case event.CommandToolName:
		e.Tool.Process = f.header().Process
	case event.PollToolName:
		e.Tool.Polled = PolledProcess(f.arguments())
	case toolWait:
		e.TimedOut = f.timedOut()
	case toolSendInput:
		turn := event.TurnID(parseAnswer(f.output()).SubmissionID)
		r.addIf(turn != "" && !e.Span.IsZero() && !e.Unsampled, event.Task{Turn: turn, SentIn: e.Span})
	}
}

// readDecision leaves out what Codex's config decided, for which nobody waited.
func (r *Events) readDecision(f *fields, at event.Time) {
	e := event.Decision{Agent: f.emitter(), Call: f.callID(), At: at, Verdict: event.Deny}
	switch source := strings.ToLower(f.id(keyDecisionSource)); {
	case source == "user":
		e.By = event.ByUser
	case strings.Contains(source, "review"):
		e.By = event.ByReviewer
	}
	// There are several ways to approve, such as for the session, and several to refuse.
	if strings.HasPrefix(f.id(keyDecision), "approved") {
		e.Verdict = event.Approve
	}
	r.addIf(e.By != "" && e.Call != "" && f.has(keyDecision), e)
}

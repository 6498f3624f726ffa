package rollout

import (
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// item is Codex's own record of how a call ended: an item, or the event that legacy files have in its place.
// A call within a script has no other record.
type item struct{ gjson.Result }

func itemOf(payload gjson.Result) item {
	if payload.Get("type").Str == "item_completed" {
		return item{payload.Get("item")}
	}
	return item{payload}
}

func (l line) item() item { return itemOf(l.get("payload")) }

// id takes it from the first field that is one, since to look for a missing field is to read the whole record.
func (i item) id() (id lineage.CallID) {
	i.ForEach(func(key, value gjson.Result) bool {
		if key.Str == "id" || key.Str == "call_id" || key.Str == "event_id" {
			id = name[lineage.CallID](value)
		}
		return id == ""
	})
	return id
}

// killedCode is the exit code of a process that Codex ended itself, as it does with all of them when it exits.
const killedCode = -1

func (i item) wasKilled() bool {
	return i.Get("exit_code").Int() == killedCode && i.Get("process_id").Str != ""
}

// cause says why the call failed, if it did.
func (i item) cause() event.Cause {
	// Most events end like this, after all of a command's output or a patch's text. That is much to search.
	if strings.HasSuffix(i.Raw, `"status":"completed"}`) {
		return event.Cause{}
	}
	status := i.Get("status").Str
	switch {
	case status == "declined":
		return event.Cause{Type: event.Denied}
	case status == "completed", i.wasKilled():
		return event.Cause{}
	case i.Get("exit_code").Int() != 0:
		return exitCause(i.Get("exit_code").Int())
	case status == "failed", i.Get("success").Type == gjson.False, i.Get("result.Err").Exists(), i.Get("result.Ok.isError").Bool():
		return event.Cause{Type: event.ToolFailed}
	}
	return event.Cause{}
}

// mcpCall returns the part that has the server, the tool and the arguments.
func (i item) mcpCall() gjson.Result {
	if invocation := i.Get("invocation"); invocation.Exists() {
		return invocation
	}
	return i.Result
}

// The names of the tools whose records have none.
const (
	searchTool    = event.SearchToolName
	viewImageTool = "view_image"
	drawImageTool = event.DrawImageToolName
)

// recordedCall is for a call that the model's own records do not count. It leaves Serial, and so the keys of model calls, as they are.
func (r *Reader) recordedCall(tool event.Tool) ToolCall {
	r.Calls.Recorded++
	return ToolCall{Key: keyOf(tool.Name+string(tool.Call), r.Usage.Total, r.Calls.Recorded), Interval: event.Instant(r.Now), Tool: tool}
}

// readHosted returns the reader of a tool that the service runs itself, within a model call.
func readHosted(tool string) func(*Reader, line) {
	return func(r *Reader, l line) {
		r.noteAnswer(l)
		call := r.recordedCall(event.Tool{Name: tool, Call: name[lineage.CallID](l.opening().get("payload.id"))})
		if l.get("payload.status").Str == "failed" {
			call.Cause.Type = event.ToolFailed
		}
		r.toolCalls = append(r.toolCalls, call)
	}
}

// readItemOf returns the reader of one tool's items.
func readItemOf(tool string) func(*Reader, line) {
	return func(r *Reader, l line) { r.readItem(l, l.item(), "", tool) }
}

func (r *Reader) readMCPCall(l line) {
	it := l.item()
	r.readItem(l, it, "mcp__"+name[string](it.mcpCall().Get("server")), name[string](it.mcpCall().Get("tool")))
}

func (r *Reader) readDynamicCall(l line) {
	it := l.item()
	r.readItem(l, it, name[string](it.Get("namespace")), name[string](it.Get("tool")))
}

// readExtension reads the item of a tool such as a search, whose kind is all that names it.
func (r *Reader) readExtension(l line) {
	it := l.item()
	r.readItem(l, it, "", it.extensionTool())
}

func (i item) extensionTool() string {
	if kind := name[string](i.Get("kind")); kind != "web.search" {
		return kind
	}
	return searchTool
}

func (r *Reader) readItem(l line, it item, namespace, toolName string) {
	tool := codex.CalledTool(namespace, toolName, it.id())
	if i := r.pending(tool.Call); i >= 0 {
		// A spawn's output says why it was refused.
		if r.Pending[i].Tool.Kind != event.SpawnTool {
			r.Pending[i].Cause = it.cause()
		}
	} else if tool.Scripted {
		r.addScripted(l, it, tool)
	} else {
		r.endLate(tool.Call, it)
	}
}

// endLate takes the end of a command that was left running. If that is a failure, it repeats the call with its cause.
func (r *Reader) endLate(id lineage.CallID, it item) {
	i := slices.IndexFunc(r.Calls.Running, func(call ToolCall) bool { return call.Tool.Call == id })
	if i < 0 {
		return
	}
	call := r.Calls.Running[i]
	r.Calls.Running = slices.Delete(r.Calls.Running, i, i+1)
	call.Cause = it.cause()
	if call.Cause.Type == "" {
		return
	}
	r.changed = true
	if untaken := slices.IndexFunc(r.toolCalls, func(other ToolCall) bool { return other.Key == call.Key }); untaken >= 0 {
		r.toolCalls[untaken] = call
		return
	}
	call.Amends = true
	r.toolCalls = append(r.toolCalls, call)
}

func (r *Reader) addScripted(l line, it item, tool event.Tool) {
	r.touch(l)
	call := r.recordedCall(tool)
	call.Cause = it.cause()
	if tool.Kind == event.SpawnTool && call.Cause.Type != "" {
		call.Cause = event.Cause{Type: event.SpawnRefused}
	}
	if started := l.get("payload.started_at_ms").Int(); started > 0 {
		lasted := event.Time(max(0, l.get("payload.completed_at_ms").Int()-started)) * event.Time(time.Millisecond)
		sinceTurnBegan := call.End - min(call.End, r.Turn.Start)
		call.Start -= min(lasted, sinceTurnBegan)
	}
	if tool.Name == event.CommandToolName {
		r.Calls.ScriptsHaveItems = true
		call.Tool.Process = it.Get("process_id").Int()
	}
	if tool.Name == event.CommandToolName || tool.Name == patchTool {
		ran := time.Duration(it.Get("duration.secs").Int())*time.Second + time.Duration(it.Get("duration.nanos").Int())
		isEscalated := func(script PendingCall) bool { return script.Escalated }
		asked := call.Cause.Type == event.Denied || slices.ContainsFunc(r.Pending, isEscalated)
		call.Approval = r.waitBeforeRun(call.Interval, ran, asked)
	}
	r.toolCalls = append(r.toolCalls, call)
}

func (r *Reader) readActivity(l line) {
	if it := l.item(); it.Get("kind").Str == "started" {
		r.addSpawn(l, it.id(), it.Get("agent_thread_id"), event.Traits{Name: name[string](it.Get("agent_path"))})
	}
}

func (r *Reader) readDelegation(l line) {
	it := l.item()
	tool := name[string](it.Get("tool"))
	child := it.Get("receiver_thread_ids.0")
	switch {
	case tool == event.SpawnToolName && child.Exists():
		receiver := it.Get("receiver_agents.0")
		traits := event.Traits{Name: name[string](receiver.Get("agent_nickname")), Role: name[string](receiver.Get("agent_role"))}
		r.addSpawn(l, it.id(), child, traits)
	case tool == "wait":
		r.readItem(l, it, "", "wait_agent")
	default:
		r.readItem(l, it, "", tool)
	}
}

// readSpawnEnd takes the child's role, which the spawn's output lacks.
func (r *Reader) readSpawnEnd(l line) {
	it := l.item()
	if i := r.pending(it.id()); i >= 0 {
		r.Pending[i].ChildTraits.Role = name[string](it.Get("new_agent_role"))
	}
}

// addSpawn does not wait for the output, which an interrupt or a kill would take.
func (r *Reader) addSpawn(l line, id lineage.CallID, child gjson.Result, traits event.Traits) {
	r.touch(l)
	call := r.newCall(codex.CalledTool("", event.SpawnToolName, id))
	if i := r.pending(id); i >= 0 {
		call = r.takePending(i).ToolCall
	}
	// The record proves a spawn, in whatever namespace a user has put the tool.
	call.Tool.Name = event.SpawnToolName
	call.Tool.Kind = event.SpawnTool
	call.Child = name[lineage.AgentID](child)
	call.ChildTraits = traits
	r.toolCalls = append(r.toolCalls, call)
}

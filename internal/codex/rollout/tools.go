package rollout

import (
	"cmp"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxPending bounds the calls that wait for their output. Past it, the oldest is given up.
const maxPending = 256

func (r *Reader) newCall(namespace, tool string, id lineage.CallID) ToolCall {
	r.Serial++
	return ToolCall{Key: keyOf(string(id), r.Usage.Total, r.Serial), Interval: event.Instant(r.Now), Tool: codex.CalledTool(namespace, tool, id)}
}

func (r *Reader) readCall(l line) {
	r.noteAnswer(l)
	call := r.newCall(name[string](l.opening().get("payload.namespace")), name[string](l.get("payload.name")), name[lineage.CallID](l.get("payload.call_id")))
	r.Pending, r.Turn.Asking = append(r.Pending[max(0, len(r.Pending)+1-maxPending):], call), 0
}

// pending returns the index of the oldest call with the ID, or -1.
func (r *Reader) pending(id lineage.CallID) int {
	return slices.IndexFunc(r.Pending, func(call ToolCall) bool { return call.Tool.Call == id })
}

func (r *Reader) takePending(i int) ToolCall {
	call := r.Pending[i]
	call.End, r.Pending = max(call.Start, r.Now), slices.Delete(r.Pending, i, i+1)
	return call
}

func (r *Reader) readOutput(l line) {
	r.touch(l)
	if i := r.pending(name[lineage.CallID](l.get("payload.call_id"))); i >= 0 {
		call, output := r.takePending(i), l.get("payload.output")
		result := codex.ReadOutput(call.Tool, cmp.Or(output.Str, output.Get("0.text").Str))
		call.Cause, call.Child, call.TimedOut = cmp.Or(call.Cause, result.Cause), result.Child, result.TimedOut
		r.toolCalls = append(r.toolCalls, call)
	}
	if !r.Usage.Answering {
		r.Usage.Asked = r.Now
	}
	if len(r.Pending) == 0 && r.Turn.Outcome == "" {
		r.Turn.Asking = r.Now
	}
}

// abandonCalls ends those that have no output when their turn is over.
func (r *Reader) abandonCalls() {
	for _, call := range r.Pending {
		call.End, call.Cause = max(call.Start, r.Turn.End), event.Cause{Type: event.ToolAborted}
		r.toolCalls, r.changed = append(r.toolCalls, call), true
	}
	r.Pending = nil
}

func (r *Reader) readActivityEvent(l line) {
	if l.get("payload.kind").Str == "started" {
		r.addSpawn(l, l.get("payload.event_id"), l.get("payload.agent_thread_id"))
	}
}

func (r *Reader) readActivityItem(l line) {
	if l.get("payload.item.kind").Str == "started" {
		r.addSpawn(l, l.get("payload.item.id"), l.get("payload.item.agent_thread_id"))
	}
}

func (r *Reader) readDelegation(l line) {
	switch tool, child := l.get("payload.item.tool").Str, l.get("payload.item.receiver_thread_ids.0"); {
	case tool == event.SpawnToolName && child.Exists():
		r.addSpawn(l, l.get("payload.item.id"), child)
	case tool == "wait":
		r.readItem(l, "", "wait_agent")
	default:
		r.readItem(l, "", name[string](l.get("payload.item.tool")))
	}
}

// addSpawn does not wait for the output, which an interrupt or a kill would take.
func (r *Reader) addSpawn(l line, id, child gjson.Result) {
	r.touch(l)
	callID := name[lineage.CallID](id)
	call := r.newCall("", event.SpawnToolName, callID)
	if i := r.pending(callID); i >= 0 {
		call = r.takePending(i)
	}
	// The record proves a spawn, in whatever namespace a user has put the tool.
	call.Tool.Name, call.Tool.Kind, call.Child = event.SpawnToolName, event.SpawnTool, name[lineage.AgentID](child)
	r.toolCalls = append(r.toolCalls, call)
}

func (r *Reader) readCommand(l line) { r.readItem(l, "", "exec_command") }

func (r *Reader) readPatch(l line) { r.readItem(l, "", "apply_patch") }

func (r *Reader) readMCPCall(l line) {
	r.readItem(l, "mcp__"+name[string](l.get("payload.item.server")), name[string](l.get("payload.item.tool")))
}

// readItem adds to a call that waits for its output. A call within a script has no other record.
func (r *Reader) readItem(l line, namespace, tool string) {
	id := name[lineage.CallID](l.get("payload.item.id"))
	if i := r.pending(id); i >= 0 {
		r.Pending[i].readStatus(l)
	} else if codex.CalledTool(namespace, tool, id).Scripted {
		r.touch(l)
		call := r.newCall(namespace, tool, id)
		if started := l.get("payload.started_at_ms").Int(); started > 0 {
			call.Start -= min(call.End-min(call.End, r.Turn.Start), event.Time(max(0, l.get("payload.completed_at_ms").Int()-started))*1e6)
		}
		call.readStatus(l)
		r.toolCalls = append(r.toolCalls, call)
	}
}

func (c *ToolCall) readStatus(l line) {
	status := l.get("payload.item.status").Str
	if c.Declined = status == "declined"; !c.Declined && status != "failed" {
		return
	}
	switch code := l.get("payload.item.exit_code").Int(); {
	case c.Tool.Kind == event.SpawnTool && c.Tool.Scripted:
		c.Cause = event.Cause{Type: event.SpawnRefused}
	case c.Tool.Kind == event.SpawnTool: // its output says why
	case code != 0 && !c.Declined:
		c.Cause = event.Cause{Type: event.NonzeroExit, ExitCode: code}
	default:
		c.Cause = event.Cause{Type: event.ToolFailed}
	}
}

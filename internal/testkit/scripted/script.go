// Package scripted is a Responses API server that plays a script, so that real
// Codex can be run without a model. It streams and fails as OpenAI's service
// does, over HTTP and over a WebSocket.
//
// It also knows the true agent tree, from the model's side alone: each task
// carries a label, and the thread that then asks with that label is the child
// of that call. No ID that a linker joins on is consulted.
package scripted

import (
	"cmp"
	"fmt"
	"time"
)

// Dialect is the set of delegation tools that Codex offers a model.
type Dialect string

// The dialects.
const (
	V1 Dialect = "v1"
	V2 Dialect = "v2"
)

// Model returns the name of a model for which Codex chooses the dialect.
func (d Dialect) Model() string { return choose(d, "gpt-5.5", "gpt-5.6-sol") }

func choose[T any](d Dialect, v1, v2 T) T {
	if d == V1 {
		return v1
	}
	return v2
}

// Canary is in every prompt, task, answer and tool output, so a leak of content is one search away.
const Canary = "CANARY"

// Marker returns the text that makes the thread of a message the agent with the label.
func Marker(label string) string { return "[[agent:" + label + "]]" }

// Prompt returns what a user says to the root with the label.
func Prompt(label string) string { return Marker(label) + " " + Canary + "-prompt" }

func task(label string) string { return Marker(label) + " " + Canary + "-task for " + label }

// Script has each agent's steps, by label. An agent that runs out of steps gives final answers.
type Script map[string][]Step

// Step is the response to one model request. With no calls it is the turn's final answer.
type Step struct {
	Calls []Call
	// Started holds the response until these agents have asked the model.
	Started []string
	// After holds it until these agents have ended a turn: twice, if named twice.
	After []string
	Delay time.Duration
	// Fail is the answer to this request, and to each retry of it.
	Fail *Failure
	// Hang never answers.
	Hang bool
}

// Do returns a step that makes the calls in one response.
func Do(calls ...Call) Step { return Step{Calls: calls} }

// After returns a final answer that waits for the agents.
func After(labels ...string) Step { return Step{After: labels} }

// Call is a tool call.
type Call interface {
	// item returns it as the API has it. The model is locked.
	item(m *Model, caller string) item
}

// Spawn creates the agent with the label.
type Spawn struct {
	Label string
	// TaskName is the label, and CallID is random, unless set.
	TaskName, CallID string
	// Model, if Codex does not know it, gets the spawn refused.
	Model string
}

func (s Spawn) item(m *Model, caller string) item {
	arguments := delegation{Message: task(s.Label), Model: s.Model}
	if m.dialect == V2 {
		arguments.TaskName = cmp.Or(s.TaskName, s.Label)
		arguments.ForkTurns = "none"
	}
	call := m.delegate("spawn_agent", arguments)
	call.CallID = cmp.Or(s.CallID, call.CallID)
	m.spawns = append(m.spawns, spawn{child: s.Label, caller: caller, callID: call.CallID})
	return call
}

// Wait waits for the agent with this label, which must have started.
type Wait string

func (w Wait) item(m *Model, _ string) item {
	return m.delegate("wait_agent", delegation{TimeoutMS: 10_000, Targets: choose(m.dialect, []string{m.id(string(w))}, nil)})
}

// FollowUp gives the agent with this label a new task.
type FollowUp string

func (f FollowUp) item(m *Model, _ string) item {
	return m.delegate(choose(m.dialect, "send_input", "followup_task"), delegation{Target: m.id(string(f)), Message: Canary + "-followup"})
}

// Message sends the agent with this label a note that starts no turn. Only V2 has it.
type Message string

func (n Message) item(m *Model, _ string) item {
	return m.delegate("send_message", delegation{Target: m.id(string(n)), Message: Canary + "-note"})
}

// Interrupt stops the agent with this label.
type Interrupt string

func (i Interrupt) item(m *Model, _ string) item {
	return m.delegate(choose(m.dialect, "close_agent", "interrupt_agent"), delegation{Target: m.id(string(i))})
}

// Resume loads the agent with this label into a new process. Only V1 needs it.
type Resume string

func (r Resume) item(m *Model, _ string) item {
	return m.delegate("resume_agent", delegation{ID: m.id(string(r))})
}

// Shell runs this command.
type Shell string

func (s Shell) item(*Model, string) item {
	return functionCall("", "exec_command", map[string]Shell{"cmd": s})
}

// Escalated runs this command outside the sandbox, for which Codex asks approval.
type Escalated string

func (e Escalated) item(*Model, string) item {
	return functionCall("", "exec_command", map[string]string{
		"cmd":                 string(e),
		"sandbox_permissions": "require_escalated",
		"justification":       Canary + "-reason",
	})
}

// Code runs this JavaScript in code mode.
type Code string

func (c Code) item(*Model, string) item {
	return item{Type: "custom_tool_call", CallID: newID("call"), Name: "exec", Input: string(c)}
}

// SpawnInCode creates the agents with these labels at once, from one V1 code-mode
// script. Codex makes up the calls' IDs, so the truth has none.
type SpawnInCode []string

func (s SpawnInCode) item(m *Model, caller string) item {
	var tasks []string
	for _, label := range s {
		tasks = append(tasks, task(label))
		m.spawns = append(m.spawns, spawn{child: label, caller: caller})
	}
	const script = "text(await Promise.all(%s.map(message => tools.multi_agent_v1__spawn_agent({message}))))"
	return Code(fmt.Sprintf(script, toJSON(tasks))).item(m, caller)
}

//go:build e2e

package e2e

import (
	"cmp"
	"maps"
	"slices"
	"time"

	. "github.com/spawnlink/otelcol-codex/internal/testkit/scripted" //nolint:revive // Scripts read best without the prefix.
)

const (
	sampledParent   = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	unsampledParent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-00"
	otherParent     = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
)

// scenario is a script, and how Codex is run on it.
type scenario struct {
	about   string
	dialect Dialect
	model   string
	script  Script
	// agents is how many threads the script makes. A run that makes fewer proves nothing.
	agents int

	// runs are the arguments of each `codex exec`. The default is one, with the root's prompt.
	runs [][]string
	// waves, if set, go to one App Server instead, which then stays up until the stragglers end, and lingers.
	waves      [][]turnRequest
	stragglers []string
	linger     time.Duration
	killAfter  time.Duration
	// decisions answer an App Server's requests for approval, in order. With any, Codex is set to ask.
	decisions []string

	env, config    []string
	websocket, mcp bool
	// onlySignal, if set, is the one that is exported: "logs" or "traces".
	onlySignal string
	// slow ones are recorded, and left out of the tests.
	slow bool

	outcomes        map[string]string
	externalParents map[string][]string
}

func (s scenario) modelName() string { return cmp.Or(s.model, s.dialect.Model()) }

var shell = Do(Shell("echo " + Canary + "-output"))

func spawns(labels ...string) (step Step) {
	for _, label := range labels {
		step.Calls = append(step.Calls, Spawn{Label: label})
	}
	return step
}

func after(step Step, labels ...string) Step {
	step.After = labels
	return step
}

func delayed(step Step, delay time.Duration) Step {
	step.Delay = delay
	return step
}

func waitFor(label string) Step { return Step{Calls: []Call{Wait(label)}, Started: []string{label}} }

// nested returns the tree root → (a → a1, b). Labels get the prefix, and task names do not.
func nested(prefix, firstCallID, secondCallID string) Script {
	a, b, a1 := prefix+"a", prefix+"b", prefix+"a1"
	return Script{
		prefix + "root": {Do(Spawn{Label: a, TaskName: "a", CallID: firstCallID}, Spawn{Label: b, TaskName: "b", CallID: secondCallID}), waitFor(a), After(a, b)},
		a:               {Do(Spawn{Label: a1, TaskName: "a1", CallID: firstCallID}), waitFor(a1), After(a1)},
		b:               {shell, {}},
		a1:              {shell, {Delay: 300 * time.Millisecond}},
	}
}

// nestedBut returns the nested tree with some agents' steps replaced.
func nestedBut(changes Script) Script {
	script := nested("", "", "")
	maps.Copy(script, changes)
	return script
}

// scenarios are named as the captures are.
var scenarios = func() map[string]scenario {
	all := map[string]scenario{}
	for dialect, named := range map[Dialect][]map[string]scenario{V1: {inBoth(V1), onlyV1()}, V2: {inBoth(V2), onlyV2()}} {
		for _, group := range named {
			for name, s := range group {
				s.dialect = dialect
				all[name+"-"+string(dialect)] = s
			}
		}
	}
	return all
}()

func inBoth(dialect Dialect) map[string]scenario {
	resumedRoot := []Step{spawns("a"), After("a"), Do(FollowUp("a"), Spawn{Label: "c"}), After("c", "a", "a")}
	if dialect == V1 {
		resumedRoot = slices.Insert(resumedRoot, 2, Do(Resume("a")))
	}
	twoSessions := nested("x", "call_1", "call_2")
	maps.Copy(twoSessions, nested("y", "call_1", "call_2"))
	twoSessions["xroot"] = append(twoSessions["xroot"], Do(FollowUp("xb")), After("xb", "xb"))

	return map[string]scenario{
		"nested": {about: "The root spawns A and B in one response; A spawns A1.", agents: 4, script: nestedBut(nil)},
		"failures": {
			about:  "Of four spawns, Codex refuses one; one child gets an error from the model, and the root stops another.",
			agents: 4,
			script: Script{
				"root": {
					Do(Spawn{Label: "ok"}, Spawn{Label: "broken"}, Spawn{Label: "stuck"}, Spawn{Label: "refused", Model: "no-such-model"}),
					{Calls: []Call{Interrupt("stuck")}, Started: []string{"stuck"}, Delay: time.Second},
					After("ok", "broken"),
				},
				"ok": {shell, {}}, "broken": {{Fail: BadRequest}}, "stuck": {{Hang: true}},
			},
			outcomes: map[string]string{"ok": "completed", "broken": "failed", "stuck": "interrupted"},
		},
		"resumed": {
			about:  "The session goes on in a new process, with more work for its first child and a second child.",
			agents: 3,
			script: Script{"root": resumedRoot, "a": {shell, {}, shell, {}}, "c": {shell, {}}},
			runs:   [][]string{{Prompt("root")}, {"resume", "--last", Canary + "-prompt again"}},
		},
		"app-server": {
			about:  "Two sessions share an App Server, call IDs and task names; their turns have different parents, or none.",
			agents: 8, script: twoSessions,
			waves: [][]turnRequest{
				{{"xroot", traceContext{Parent: sampledParent}}, {label: "yroot"}},
				{{"xroot", traceContext{Parent: otherParent}}},
			},
			externalParents: map[string][]string{"xroot": {sampledParent, otherParent}},
		},
		"customers": {
			about:  "Two customers share an App Server and a trace. One's thread then serves a third, whose task finds a child idle, and then nobody.",
			agents: 8, script: twoSessions,
			waves: [][]turnRequest{
				{{"xroot", traceContext{sampledParent, "vendor=" + Canary + ",customer=acme"}}, {"yroot", traceContext{sampledParent, "customer=globex"}}},
				{{"xroot", traceContext{otherParent, "customer=initech"}}},
				{{label: "xroot"}},
			},
		},
		"logs-only": {
			about:  `Only otel.exporter is set, so no log carries a span ID. Agents "quiet" and "mute" call no tool.`,
			agents: 6, onlySignal: "logs",
			script: nestedBut(Script{"root": {spawns("a", "b", "quiet", "mute"), waitFor("a"), After("a", "b", "quiet", "mute")}}),
		},
		"traces-only": {
			about:  "Spans are the only signal, and one child has a follow-up turn.",
			agents: 4, onlySignal: "traces",
			script: nestedBut(Script{"root": {spawns("a", "b"), waitFor("a"), after(Do(FollowUp("b")), "a", "b"), After("b", "b")}}),
		},
		"repeated-call-id": {
			about:  "Both of the root's spawns have the call ID call_0.",
			agents: 3,
			script: Script{
				"root": {Do(Spawn{Label: "a", CallID: "call_0"}), Do(Spawn{Label: "b", CallID: "call_0"}), After("a", "b")},
				"a":    {shell, {Delay: time.Second}}, "b": {shell, {}},
			},
		},
	}
}

func onlyV1() map[string]scenario {
	return map[string]scenario{"code-mode": {
		about:  "A single code-mode script spawns three children in parallel.",
		agents: 4, model: "gpt-5.6-luna",
		script: Script{"root": {Do(SpawnInCode{"a", "b", "c"}), After("a", "b", "c")}},
	}}
}

func onlyV2() map[string]scenario {
	inCode := Do(Code("for (const n of [1, 2]) text(await tools.exec_command({cmd: 'echo " + Canary + "-output ' + n}))"))
	underParent := func(about, variable, parent string) scenario {
		return scenario{about: about, agents: 4, script: nestedBut(nil), env: []string{variable}, externalParents: map[string][]string{"root": {parent}}}
	}
	return map[string]scenario{
		"traceparent": underParent("codex exec started with TRACEPARENT set to a sampled application span.", "TRACEPARENT="+sampledParent, sampledParent),
		"unsampled":   underParent("codex exec started with TRACEPARENT set to an unsampled application span.", "TRACEPARENT="+unsampledParent, unsampledParent),
		"resource-parent": underParent("codex exec started with a traceparent in OTEL_RESOURCE_ATTRIBUTES only.",
			"OTEL_RESOURCE_ATTRIBUTES=codex.traceparent="+sampledParent+",team=payments", sampledParent),
		"code-shell": {
			about:  "The nested tree on the WebSocket transport, with its commands run from code-mode scripts.",
			agents: 4, websocket: true, script: nestedBut(Script{"b": {inCode, inCode, {}}, "a1": {inCode, {}}}),
		},
		"streamed": {
			about:  "The nested tree as OpenAI serves it: over a WebSocket, in Fast mode.",
			agents: 4, websocket: true, script: nestedBut(nil), config: []string{`service_tier = "priority"`},
		},
		"streamed-errors": {
			about:  "Over a WebSocket, five children meet five of the service's errors.",
			agents: 6, websocket: true, waves: [][]turnRequest{{{label: "root"}}},
			script: Script{
				"root":  {spawns("limit", "context", "busy", "policy", "request"), After("limit", "context", "busy", "policy", "request")},
				"limit": {{Fail: UsageLimit}}, "context": {{Fail: ContextFull}}, "busy": {{Fail: Overloaded}}, "policy": {{Fail: PolicyRefusal}}, "request": {{Fail: BadRequest}},
			},
			outcomes: map[string]string{"root": "completed", "limit": "failed", "context": "failed", "busy": "failed", "policy": "failed", "request": "failed"},
		},
		"content": {
			about:  "The nested tree, with Codex set to log prompts and answers.",
			agents: 4, script: nestedBut(nil), config: []string{"otel.log_user_prompt = true", "otel.log_agent_responses = true"},
		},
		"mcp-held": {
			about:  "The nested tree in an App Server, with one HTTP MCP server configured and never called.",
			agents: 4, mcp: true, script: nestedBut(nil), waves: [][]turnRequest{{{label: "root"}}},
			// Longer than Codex's export interval, so that only the held spans are left for its exit.
			linger: 7 * time.Second,
		},
		"slow": {
			about:  "The nested tree, slowed so that a turn's work is exported long before the turn.",
			agents: 4, slow: true,
			script: nestedBut(Script{"a1": slices.Repeat([]Step{delayed(shell, 7*time.Second)}, 5), "b": slices.Repeat([]Step{delayed(shell, 6*time.Second)}, 2)}),
		},
		"followup": {
			about:  "A finished child gets a second task from the root, and a third from its sibling.",
			agents: 3,
			script: Script{
				"root": {spawns("a", "b"), after(Do(FollowUp("a")), "a"), After("b")},
				"a":    {shell, {}, shell, {}},
				"b":    {after(Do(Message("a"), FollowUp("a")), "a", "a"), After("a", "a", "a")},
			},
		},
		"same-name": {
			about:  "The root reuses a task name, both while its first holder runs and after it is done.",
			agents: 2,
			script: Script{
				"root": {
					Do(Spawn{Label: "a", TaskName: "job"}, Spawn{Label: "twin", TaskName: "job"}),
					after(Do(Spawn{Label: "again", TaskName: "job"}), "a"),
				},
				"a": {shell, {}},
			},
		},
		"outlives-turn": {
			about:  "Under App Server, a child runs on past the end of the root's turn, and has a command exit with 3.",
			agents: 2, waves: [][]turnRequest{{{label: "root"}}}, stragglers: []string{"a"},
			script: Script{"root": {spawns("a"), {}}, "a": {delayed(Do(Shell("exit 3")), 3*time.Second), delayed(shell, 3*time.Second), {}}},
		},
		"killed": {
			about:  "SIGKILL ends Codex in the middle of every agent's turn.",
			agents: 3, slow: true, killAfter: 15 * time.Second,
			script: Script{"root": {spawns("a", "b"), {Hang: true}}, "a": {shell, {Hang: true}}, "b": {shell, {Hang: true}}},
		},
		"review": {
			about:  "A review, whose thread has no spawn call.",
			agents: 1, runs: [][]string{{"review", "--uncommitted"}},
		},
	}
}

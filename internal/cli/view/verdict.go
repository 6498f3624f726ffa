package view

import (
	"fmt"
	"io"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

// childUnproven is the problem of a spawn, where the gaps are those of agents.
const childUnproven = "child_unproven"

const (
	childUnprovenReason = "The spawn succeeded, but no ID leads to its child."
	childUnprovenCure   = "If agents are listed above, their cure applies. Otherwise the child's records are missing: " +
		"it may have only just started, or Codex ended before it exported them."
)

// partialSession is the problem of a session whose missing records may hold any number of edges.
const partialSession = "partial_session"

const (
	partialReason = "Some of this session's records are missing."
	partialCure   = "Restore any transcript that is missing or damaged, or leave the past out with `verify --since`. " +
		"Where Codex writes none, keep the collector running: `otelcol-codex setup` does that."
)

// Verdict says whether every spawned child has an exact edge.
type Verdict struct {
	agents, roots, exact, internal, idle int
	refused, interrupted                 int
	unlinked                             []*agenttree.Agent
	childless                            []childlessSpawn
	partial                              []*agenttree.Session
}

type childlessSpawn struct {
	caller *agenttree.Agent
	callID string
}

// Verify checks both ends of every edge: each agent must be a root, a thread
// of Codex's own or the child of a proven call, and each spawn that succeeded
// must have its child. Without the second, input that had lost a whole child would pass.
func Verify(tree *agenttree.Tree) *Verdict {
	v := &Verdict{}
	v.Add(tree)
	return v
}

// Add verifies more sessions, and keeps only what has a problem.
func (v *Verdict) Add(tree *agenttree.Tree) {
	for _, session := range tree.Sessions {
		if session.Partial {
			v.partial = append(v.partial, session)
		}
		for node := range Walk(Nodes(session)) {
			v.addAgent(node.Agent)
		}
	}
}

func (v *Verdict) addAgent(agent *agenttree.Agent) {
	v.agents++
	switch {
	case agent.LacksEdge():
		v.unlinked = append(v.unlinked, agent)
	case agent.Gap == agenttree.GapInternal || agent.Side != "":
		v.internal++
	case agent.Idle():
		v.idle++
	case agent.ParentID == "":
		v.roots++
	default:
		v.exact++
	}
	for _, step := range agent.Steps {
		switch {
		case step.SpawnStatus == spawnFailed:
			v.refused++
		case isInterrupted(step):
			v.interrupted++
		case step.SpawnStatus == spawnUnlinked:
			v.childless = append(v.childless, childlessSpawn{caller: agent, callID: step.CallID})
		}
	}
}

// Empty tells whether no agent was verified.
func (v *Verdict) Empty() bool { return v.agents == 0 }

// OK tells whether nothing is missing.
func (v *Verdict) OK() bool { return len(v.unlinked)+len(v.childless)+len(v.partial) == 0 }

// Text names each problem with its cure, and ends with one line of totals.
func (v *Verdict) Text(w io.Writer) error {
	p := newPrinter(w, Options{})
	p.gaps(v.unlinked)
	if len(v.childless) > 0 {
		var calls []string
		for _, spawn := range v.childless {
			calls = append(calls, terminal.Printable(spawn.callID)+", called by "+identify(spawn.caller))
		}
		p.problem(childUnproven, childUnprovenReason, childUnprovenCure, calls)
	}
	if len(v.partial) > 0 {
		var tops []string
		for _, session := range v.partial {
			tops = append(tops, identify(session.Tops[0]))
		}
		p.problem(partialSession, partialReason, partialCure, tops)
	}
	result := "OK:"
	if !v.OK() {
		result = p.paint(styleRed, "FAILED:")
	}
	totals := fmt.Sprintf("%s %s, %s", result, counted(v.roots, "root"), counted(v.exact, "linked subagent"))
	for _, part := range []struct {
		count      int
		noun, rest string
	}{
		{v.internal, "internal thread", ""},
		{v.idle, "idle thread", ""},
		{v.refused, "refused spawn", ""},
		{v.interrupted, "interrupted spawn", ""},
		{len(v.unlinked), "agent", " not linked"},
		{len(v.childless), "spawn", " without a proven child"},
		{len(v.partial), "session", " only partly known"},
	} {
		if part.count > 0 {
			totals += ", " + counted(part.count, part.noun) + part.rest
		}
	}
	p.paragraph()
	fmt.Fprintln(p.out, totals)
	return p.out.Flush()
}

type problem struct {
	Problem     string  `json:"problem"`
	AgentID     *string `json:"agent_id"`
	Name        *string `json:"name"`
	SessionID   *string `json:"session_id"`
	ParentID    *string `json:"parent_agent_id"`
	SpawnCallID *string `json:"spawn_tool_use_id"`
	Reason      string  `json:"reason"`
	Cure        string  `json:"cure"`
}

// JSON writes the same as Text, for programs.
func (v *Verdict) JSON(w io.Writer) error {
	problems := []problem{}
	for _, agent := range v.unlinked {
		reason, cure := Explain(agent.Gap)
		problems = append(problems, problem{
			Problem:   string(agent.Gap),
			AgentID:   &agent.ID,
			Name:      orNull(agent.Name),
			SessionID: orNull(agent.SessionID),
			ParentID:  orNull(agent.ParentID),
			Reason:    reason,
			Cure:      cure,
		})
	}
	for _, spawn := range v.childless {
		problems = append(problems, problem{
			Problem:     childUnproven,
			SessionID:   orNull(spawn.caller.SessionID),
			ParentID:    &spawn.caller.ID,
			SpawnCallID: orNull(spawn.callID),
			Reason:      childUnprovenReason,
			Cure:        childUnprovenCure,
		})
	}
	for _, session := range v.partial {
		problems = append(problems, problem{
			Problem:   partialSession,
			AgentID:   &session.Tops[0].ID,
			SessionID: orNull(session.ID),
			Reason:    partialReason,
			Cure:      partialCure,
		})
	}
	return writeJSON(w, struct {
		OK          bool      `json:"ok"`
		Agents      int       `json:"agents"`
		Roots       int       `json:"roots"`
		Exact       int       `json:"exact_edges"`
		Internal    int       `json:"internal_threads"`
		Idle        int       `json:"idle_threads"`
		Refused     int       `json:"refused_spawns"`
		Interrupted int       `json:"interrupted_spawns"`
		Problems    []problem `json:"problems"`
	}{v.OK(), v.agents, v.roots, v.exact, v.internal, v.idle, v.refused, v.interrupted, problems})
}

package breakdown

import (
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Thread is what the method needs of one agent. Its steps may be in any order, and may include steps that are of no use.
type Thread struct {
	Opening agenttree.Opening
	Steps   []agenttree.Step
	// Replies may be in any order too.
	Replies []Reply
}

// IsInScript reports a tool call that a script made. The model sees only what the script prints.
func IsInScript(tool *agenttree.Step) bool { return tool.Scripted || tool.ScriptCallID != "" }

func isHosted(tool *agenttree.Step) bool { return event.Tool{Name: tool.Name}.IsHosted() }

func isToolOfModel(step *agenttree.Step) bool {
	return step.Kind != agenttree.StepTurn && step.Kind != agenttree.StepModel && !IsInScript(step)
}

// round is a model call, with the tool calls around it.
type round struct {
	call *agenttree.Step
	// returned are the tools whose outputs it is the first to read, and asked those that it called.
	returned, asked []*agenttree.Step
	// replyTokens is the sum of the Replies that it is the first to read.
	replyTokens int64
}

// isInContext reports a single call that sends the agent's own context, whether or not its usage is known.
func isInContext(call *agenttree.Step) bool { return !call.Background && !call.Summed }

// rounds returns the thread's model calls in order. No ID ties a tool call to a model call, but an agent
// makes one model call at a time: the last that began before a tool has asked for it, and the next one reads its output.
func (t Thread) rounds() []round {
	var rounds []round
	var tools []*agenttree.Step
	for i := range t.Steps {
		switch step := &t.Steps[i]; {
		case step.Kind == agenttree.StepModel && step.IsCharged():
			rounds = append(rounds, round{call: step})
		case isToolOfModel(step):
			tools = append(tools, step)
		}
	}
	slices.SortStableFunc(rounds, func(a, b round) int { return a.call.End.Compare(b.call.End) })
	slices.SortStableFunc(tools, func(a, b *agenttree.Step) int { return a.Start.Compare(b.Start) })

	last := &round{}
	for i := range rounds {
		next := &rounds[i]
		if !isInContext(next.call) {
			continue
		}
		before := countUntil(tools, next.call.Start)
		for _, tool := range tools[:before] {
			last.addTool(tool, next)
		}
		tools = tools[before:]
		last = next
	}
	for _, tool := range tools {
		last.addTool(tool, &round{})
	}
	addReplies(rounds, t.Replies)
	return rounds
}

func addReplies(rounds []round, replies []Reply) {
	due := slices.SortedFunc(slices.Values(replies), func(a, b Reply) int { return a.At.Compare(b.At) })
	for i := range rounds {
		r := &rounds[i]
		for len(due) > 0 && isInContext(r.call) && !due[0].At.After(r.call.Start) {
			r.replyTokens += due[0].Tokens
			due = due[1:]
		}
	}
}

// countUntil counts the tools that had begun by a time. It goes by milliseconds, as transcripts do.
func countUntil(tools []*agenttree.Step, until time.Time) (count int) {
	for count < len(tools) && !tools[count].Start.Truncate(time.Millisecond).After(until) {
		count++
	}
	return count
}

func (r *round) addTool(tool *agenttree.Step, next *round) {
	// The service runs a hosted tool within the call, which so reads the output itself.
	if isHosted(tool) {
		r.returned = append(r.returned, tool)
		return
	}
	r.asked = append(r.asked, tool)
	next.returned = append(next.returned, tool)
}

// Idling is how a model call did nothing but wait.
type Idling int

// The ways to idle. A call that did anything else has the zero Idling.
const (
	// Polled is to ask a running command or script for more of its output.
	Polled Idling = iota + 1
	// Waited is to wait for other agents.
	Waited
)

func (r *round) idling() (idling Idling) {
	for _, tool := range r.asked {
		switch {
		case tool.Kind == agenttree.StepWait:
			idling = Waited
		case tool.Polled != 0 || tool.Name == event.PollToolName || tool.Name == event.ScriptWaitToolName:
			idling = max(idling, Polled)
		default:
			return 0
		}
	}
	return idling
}

package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// maxIndent is the level from which a row states its level and moves no further right.
const maxIndent = 6

// rowBuilder turns a session's agents into the rows of its table.
type rowBuilder struct {
	options Options
	// hasTokens is false for input without usage, where a 0 would be untrue.
	hasTokens bool
	// tier is the one that the session's heading states, so that no row need.
	tier string
	rows []row
}

// place is where a row hangs in the drawing of the tree.
type place struct{ branch, stem string }

func (p place) below(level int, last bool) place {
	switch {
	case level > maxIndent:
		return place{fmt.Sprintf("%s[%d] ", p.stem, level), p.stem}
	case last:
		return place{p.stem + "└─ ", p.stem + "   "}
	default:
		return place{p.stem + "├─ ", p.stem + "│  "}
	}
}

func (b *rowBuilder) addAgent(node *Node, at place) {
	children := slices.DeleteFunc(slices.Clone(node.Below), func(child *Node) bool { return !b.options.shows(child) || child.Unused() })
	spawns := slices.DeleteFunc(slices.Clone(node.Steps), func(step agenttree.Step) bool {
		showsUnlinked := step.SpawnStatus == spawnUnlinked && !b.options.Failed
		return step.SpawnStatus != spawnFailed && !showsUnlinked
	})
	remaining := len(children) + len(spawns)
	stem := at.stem + "   "
	if remaining > 0 && node.Level < maxIndent {
		stem = at.stem + "│  "
	}

	own := b.agentRow(node.Agent)
	own.branch = at.branch
	own.stem = stem
	b.rows = append(b.rows, own)
	if node.Descendants > 0 && (b.hasTokens || !node.First.IsZero()) {
		b.rows = append(b.rows, b.totalRow(node, stem))
	}
	for _, child := range children {
		remaining--
		b.addAgent(child, at.below(node.Level+1, remaining == 0))
	}
	for _, spawn := range spawns {
		remaining--
		b.rows = append(b.rows, childlessSpawnRow(spawn, at.below(node.Level+1, remaining == 0)))
	}
}

func (b *rowBuilder) totalRow(node *Node, branch string) row {
	r := row{branch: branch, caption: "with descendants", style: styleDim}
	if !node.First.IsZero() {
		r.cells[columnTime] = formatDuration(node.TotalActive)
	}
	b.fillUsage(&r, node.Total, FormatCost(node.TotalCost), node.totalUnknown())
	return r
}

func (b *rowBuilder) fillUsage(r *row, tokens event.Tokens, cost string, unknown bool) {
	switch {
	case !b.hasTokens:
	case unknown:
		r.cells[columnInput] = "unknown"
		r.cells[columnCost] = "unknown"
	default:
		r.cells[columnInput] = humanize.Comma(tokens.Input)
		r.cells[columnCached] = humanize.Comma(tokens.Cached)
		r.cells[columnOutput] = humanize.Comma(tokens.Output)
		r.cells[columnReasoning] = humanize.Comma(tokens.Reasoning)
		r.cells[columnCost] = cost
	}
}

func (b *rowBuilder) agentRow(agent *agenttree.Agent) row {
	r := row{cause: terminal.Printable(agent.Cause.Describe())}
	mark := ""
	outcome := agent.State
	switch {
	case outcome == outcomeFailed:
		mark = "✗ "
		r.style = styleRed
	case agent.LacksEdge():
		mark = "? "
		r.style = styleYellow
	case outcome != "" && outcome != outcomeCompleted && outcome != agenttree.StateRunning:
		r.style = styleYellow
	}
	if i := slices.IndexFunc(agent.Steps, isFailedTurn); i >= 0 && outcome != outcomeFailed {
		r.cause = "an earlier turn failed"
		if cause := agent.Steps[i].Cause.Describe(); cause != "" {
			r.cause += " (" + terminal.Printable(cause) + ")"
		}
		r.style = styleYellow
	}
	if streak, stuck := agent.Stuck(); stuck && r.cause == "" {
		r.cause = terminal.Printable(streak.Describe())
		r.style = styleYellow
	}
	call := agent.SpawnCallID
	switch {
	case agent.LacksEdge():
		call = "(unproven)"
	case agent.Idle():
		call = "(idle)"
	case agent.Gap == agenttree.GapInternal:
		call = "(internal)"
	}
	r.cells[columnAgent] = mark + terminal.Printable(Label(agent))
	if agent.Role != Label(agent) {
		r.cells[columnRole] = terminal.Printable(agent.Role)
	}
	r.cells[columnModel] = terminal.Printable(b.model(agent))
	r.cells[columnCall] = terminal.Printable(call)
	r.cells[columnOutcome] = terminal.Printable(outcome)
	if !agent.Start.IsZero() {
		r.cells[columnTime] = formatDuration(agent.Active)
	}
	if agent.ApprovalWait >= time.Second {
		r.cells[columnWaited] = formatDuration(agent.ApprovalWait)
	}
	if failed := agent.FailedCalls(); failed > 0 {
		r.cells[columnFailedCalls] = counted(failed, "call")
	}
	b.fillUsage(&r, agent.Own, FormatCost(agent.OwnCost), agent.UsageUnknown)
	if agent.ReportedUSD != nil {
		r.cells[columnReported] = FormatUSD(*agent.ReportedUSD)
	}
	return r
}

// model gives "gpt-6 high flex".
func (b *rowBuilder) model(agent *agenttree.Agent) string {
	words := []string{agent.Model, agent.Effort, agent.Tier}
	if b.tier != "" {
		words = words[:2]
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}

func isFailedTurn(step agenttree.Step) bool { return step.Outcome == outcomeFailed }

// childlessSpawnRow stands where the child would.
func childlessSpawnRow(spawn agenttree.Step, at place) row {
	r := row{branch: at.branch, stem: at.stem + "   ", style: styleYellow}
	r.cells[columnAgent] = "? unknown child"
	r.cells[columnCall] = terminal.Printable(spawn.CallID)
	switch {
	case spawn.SpawnStatus == spawnFailed:
		r.cells[columnAgent] = "✗ no child"
		r.cells[columnOutcome] = "refused"
		r.style = styleRed
		r.cause = terminal.Printable(event.Cause{Refusal: spawn.Cause.Refusal}.Describe())
	case isInterrupted(spawn):
		r.cells[columnAgent] = "no child seen"
		r.cells[columnOutcome] = "interrupted"
	}
	return r
}

package view

import (
	"fmt"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const (
	// maxIndent is the level from which a row states its level and moves no further right.
	maxIndent       = 6
	withDescendants = "with descendants"
)

// rowBuilder turns a session's agents into the rows of its table.
type rowBuilder struct {
	options Options
	// hasTokens is false for input without usage, where a 0 would be untrue.
	hasTokens bool
	rows      []row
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
	children := slices.DeleteFunc(slices.Clone(node.Below), func(child *Node) bool { return !b.options.shows(child) })
	spawns := slices.DeleteFunc(slices.Clone(node.Steps), func(step agenttree.Step) bool {
		return step.SpawnStatus != spawnFailed && (step.SpawnStatus != spawnUnlinked || b.options.Failed)
	})
	remaining := len(children) + len(spawns)
	stem := at.stem + "   "
	if remaining > 0 && node.Level < maxIndent {
		stem = at.stem + "│  "
	}

	own := agentRow(node.Agent)
	own.branch, own.stem = at.branch, stem
	b.add(own, node.Start, node.End, node.Own)
	if node.Descendants > 0 && (b.hasTokens || !node.First.IsZero()) {
		total := row{branch: stem, cells: [columnCount]string{columnAgent: withDescendants}, style: styleDim}
		b.add(total, node.First, node.Last, node.Total)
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

func (b *rowBuilder) add(r row, start, end time.Time, tokens agenttree.Tokens) {
	r.cells[columnTime] = formatElapsed(start, end)
	if b.hasTokens {
		r.cells[columnInput], r.cells[columnCached] = formatCount(tokens.Input), formatCount(tokens.Cached)
		r.cells[columnOutput], r.cells[columnReasoning] = formatCount(tokens.Output), formatCount(tokens.Reasoning)
	}
	b.rows = append(b.rows, r)
}

func agentRow(agent *agenttree.Agent) row {
	r := row{cause: terminal.Printable(DescribeCause(agent.Cause))}
	mark, outcome := "", agent.Outcome
	switch {
	case outcome == outcomeFailed:
		mark, r.style = "✗ ", styleRed
	case LacksEdge(agent):
		mark, r.style = "? ", styleYellow
	case outcome != "" && outcome != outcomeCompleted:
		r.style = styleYellow
	}
	if i := slices.IndexFunc(agent.Steps, isFailedTurn); i >= 0 && outcome != outcomeFailed {
		r.cause = "an earlier turn failed"
		if cause := DescribeCause(agent.Steps[i].Cause); cause != "" {
			r.cause += " (" + terminal.Printable(cause) + ")"
		}
		r.style = styleYellow
	}
	call := agent.SpawnCallID
	switch {
	case LacksEdge(agent):
		call = "(not proven)"
	case isIdle(agent):
		call = "(idle)"
	case agent.Gap == agenttree.GapInternal:
		call = "(internal)"
	}
	r.cells[columnAgent] = mark + terminal.Printable(Label(agent))
	r.cells[columnRole] = terminal.Printable(agent.Role)
	r.cells[columnCall] = terminal.Printable(call)
	r.cells[columnOutcome] = terminal.Printable(outcome)
	return r
}

func isFailedTurn(step agenttree.Step) bool { return step.Outcome == outcomeFailed }

// childlessSpawnRow stands where the child would.
func childlessSpawnRow(spawn agenttree.Step, at place) row {
	r := row{branch: at.branch, stem: at.stem + "   ", style: styleYellow}
	r.cells[columnAgent], r.cells[columnCall] = "? unknown child", terminal.Printable(spawn.CallID)
	switch {
	case spawn.SpawnStatus == spawnFailed:
		r.cells[columnAgent], r.cells[columnOutcome], r.style = "✗ no child", "refused", styleRed
	case isInterrupted(spawn):
		r.cells[columnAgent], r.cells[columnOutcome] = "no child seen", "interrupted"
	}
	return r
}

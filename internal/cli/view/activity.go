package view

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Activity writes who an agent is, and what it did in its turns.
func Activity(w io.Writer, story Story) error {
	p := newPrinter(w, Options{})
	turns := numberedTurns(story.Session.Works(), story.Agent, activity.NewOutline(story.Agent, story.Did))
	did, isFolded := story.told(turns)

	p.agentHeading(story.Session, story.Agent)
	if story.Turn != 0 {
		p.oneTurn(turns[story.Turn-1], did.Entries)
	} else {
		p.conversation(turns, did.Entries)
	}
	p.changes(did.Changes)
	// The table comes last, where a terminal leaves it in sight.
	if isFolded {
		p.turnTable(turns)
	}
	for _, note := range did.Notes {
		p.paragraph()
		p.note(styleYellow, terminal.Printable(note))
	}
	switch {
	case isFolded:
		p.paragraph()
		p.note(styleDim, "`--turn N` opens a turn, and `--all` shows everything.")
	case slices.ContainsFunc(did.Entries, activity.Entry.IsCut):
		p.paragraph()
		p.note(styleDim, "… marks what is left out. `--all` shows it.")
	}
	return p.out.Flush()
}

func (p *printer) agentHeading(session *agenttree.Session, agent *agenttree.Agent) {
	p.paragraph()
	identity := []phrase{{styleBold, Label(agent)}, {stylePlain, agent.ID}, {stylePlain, session.Project}}
	if !agent.Start.IsZero() {
		identity = append(identity, phrase{stylePlain, agent.Start.Local().Format(startLayout)})
	}
	p.phrases(identity)
	figures := []phrase{{stylePlain, costOfAgent(agent)}, {stylePlain, timeInTurns(agent)}, {stylePlain, agent.Model}}
	if problems := agent.Problems(); !slices.ContainsFunc(problems, func(each agenttree.Problem) bool { return each.Text == agent.State }) {
		figures = append(figures, phrase{stylePlain, agent.State})
	}
	for _, problem := range agent.Problems() {
		figures = append(figures, phrase{problemStyle(problem), problem.Text})
	}
	if agent.Cause.IsStop() {
		figures = append(figures, phrase{styleYellow, "cause: " + agent.Cause.Describe()})
	}
	p.phrases(figures)
}

func costOfAgent(agent *agenttree.Agent) string {
	if agent.TotalCost.Calls() == agent.OwnCost.Calls() {
		return OwnCost(agent)
	}
	return FormatCost(agent.TotalCost) + " with subagents, " + OwnCost(agent) + " without"
}

// conversation puts a heading before each turn. An agent's only turn needs none, unless it has subagents.
func (p *printer) conversation(turns []outlinedTurn, entries []activity.Entry) {
	unheaded := map[agenttree.TurnKey]outlinedTurn{}
	for _, turn := range turns {
		if len(turns) > 1 || turn.delegates() {
			unheaded[turn.Step.Turn()] = turn
		}
	}
	for _, entry := range entries {
		if entry.Skipped > 0 {
			p.paragraph()
			p.note(styleDim, fmt.Sprintf("… %d more", entry.Skipped))
		}
		if turn, isDue := unheaded[turnOf(entry.Entry)]; isDue {
			p.turnHeading(turn)
			delete(unheaded, turnOf(entry.Entry))
		}
		p.entry(entry, "")
	}
}

// oneTurn gives each entry its time. With no transcript, it has the calls by the names of their tools.
func (p *printer) oneTurn(turn outlinedTurn, entries []activity.Entry) {
	p.turnHeading(turn)
	for _, entry := range entries {
		p.entry(entry, formatTime(entry.At.Local(), time.TimeOnly))
	}
	if len(entries) > 0 {
		return
	}
	var tools []*agenttree.Step
	for _, item := range turn.Items {
		if item.Step != nil && item.Step.Kind != agenttree.StepModel {
			tools = append(tools, item.Step)
		}
	}
	if len(tools) > 0 {
		p.paragraph()
	}
	for _, call := range tools {
		p.phrases([]phrase{{styleBold, call.Name}, {styleRed, call.Cause.Describe()}, {styleDim, formatTime(call.Start, time.TimeOnly)}})
	}
}

func (p *printer) changes(changes []rollout.Change) {
	if len(changes) > 0 {
		p.paragraph()
		p.note(styleBold, "Files that its patches changed")
	}
	for _, change := range changes {
		fmt.Fprintf(p.out, "%s%-6s %s\n", gutter, terminal.Printable(change.Action), terminal.Printable(change.Path))
	}
}

func timeInTurns(agent *agenttree.Agent) string {
	if agent.ApprovalWait < time.Second {
		return formatDuration(agent.Active)
	}
	return formatDuration(agent.Active) + ", of which " + formatDuration(agent.ApprovalWait) + " waiting for approval"
}

func problemStyle(problem agenttree.Problem) style {
	switch {
	case problem.WentWrong:
		return styleRed
	case problem.Severity != "":
		return styleYellow
	}
	return stylePlain
}

// approvalPhrase is empty for a wait that nobody would notice.
func approvalPhrase(wait time.Duration) phrase {
	if wait < time.Second {
		return phrase{}
	}
	return phrase{stylePlain, "waited " + formatDuration(wait) + " for approval"}
}

func (p *printer) entry(e activity.Entry, at string) {
	p.paragraph()
	heading := styleBold
	if e.WentWrong() {
		heading = styleRed
	}
	p.phrases([]phrase{{heading, e.Heading()}, approvalPhrase(e.ApprovalWait), {styleDim, at}})
	if e.Encrypted {
		p.quote(styleDim, activity.Ciphertext)
	}
	if e.Kind == rollout.Command {
		p.quote(stylePlain, "$ "+e.Text)
	} else {
		p.quote(stylePlain, e.Text)
	}
	p.quote(styleDim, e.Context)
	if e.TextCut || e.OutputStartCut {
		p.quote(styleDim, "…")
	}
	p.quote(styleDim, e.Output)
	if e.OutputEndCut {
		p.quote(styleDim, "…")
	}
}

// quote indents every line of content, so that none can pass for a heading.
func (p *printer) quote(s style, text string) {
	for line := range strings.Lines(text) {
		line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    ")
		fmt.Fprintln(p.out, gutter+p.paint(s, terminal.Printable(line)))
	}
}

// maxPointedTo is how many agents of a session get a line that points to `show`.
const maxPointedTo = 3

// showHints names the agents in which something went wrong: first those with failed turns, and then those with the most failed calls.
func showHints(session *agenttree.Session) (hints []string) {
	agents := slices.DeleteFunc(slices.Collect(session.Agents()), func(agent *agenttree.Agent) bool { return !agent.WentWrong() })
	slices.SortStableFunc(agents, func(a, b *agenttree.Agent) int {
		return cmp.Or(b.FailedTurns-a.FailedTurns, b.FailedCalls()-a.FailedCalls())
	})
	for _, agent := range agents[:min(len(agents), maxPointedTo)] {
		hints = append(hints, terminal.Printable("What went wrong in "+Label(agent)+": otelcol-codex show "+ShortID(agent.ID)))
	}
	return hints
}

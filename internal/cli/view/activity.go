package view

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Activity writes who an agent is, and what it did.
func Activity(w io.Writer, session *agenttree.Session, agent *agenttree.Agent, did activity.Activity) error {
	p := newPrinter(w, Options{})
	p.paragraph()
	identity := []phrase{{styleBold, Label(agent)}, {stylePlain, agent.ID}, {stylePlain, session.Project}}
	if !agent.Start.IsZero() {
		identity = append(identity, phrase{stylePlain, agent.Start.Local().Format(startLayout)})
	}
	p.phrases(identity)
	figures := []phrase{{stylePlain, OwnCost(agent)}, {stylePlain, formatDuration(agent.Active)}, {stylePlain, agent.Model}}
	if problems := agent.Problems(); !slices.ContainsFunc(problems, func(each agenttree.Problem) bool { return each.Text == agent.State }) {
		figures = append(figures, phrase{stylePlain, agent.State})
	}
	for _, problem := range agent.Problems() {
		figures = append(figures, phrase{styleRed, problem.Text})
	}
	p.phrases(figures)

	shortened := false
	for _, entry := range did.Entries {
		p.entry(entry)
		shortened = shortened || entry.Skipped > 0 || entry.TextCut || entry.OutputCut
	}
	if len(did.Changes) > 0 {
		p.paragraph()
		p.note(styleBold, "Files that its patches changed")
	}
	for _, change := range did.Changes {
		fmt.Fprintf(p.out, "%s%-6s %s\n", gutter, terminal.Printable(change.Action), terminal.Printable(change.Path))
	}
	for _, note := range did.Notes {
		p.paragraph()
		p.note(styleYellow, terminal.Printable(note))
	}
	if shortened {
		p.paragraph()
		p.note(styleDim, "… marks what is left out. `--all` shows it.")
	}
	return p.out.Flush()
}

// entry indents every line of content, so that none can pass for a heading.
func (p *printer) entry(e activity.Entry) {
	if p.paragraph(); e.Skipped > 0 {
		p.note(styleDim, fmt.Sprintf("… %d more", e.Skipped))
		p.paragraph()
	}
	heading, prompt := styleBold, ""
	if e.WentWrong() {
		heading = styleRed
	}
	if e.Kind == rollout.Command {
		prompt = "$ "
	}
	p.phrases([]phrase{{heading, e.Heading()}})
	quote := func(shown bool, s style, text string) {
		for line := range strings.Lines(text) {
			if line = strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "    "); shown {
				fmt.Fprintln(p.out, gutter+p.paint(s, terminal.Printable(line)))
			}
		}
	}
	quote(e.Encrypted, styleDim, activity.Ciphertext)
	quote(true, stylePlain, prompt+e.Text)
	quote(e.TextCut || e.OutputCut, styleDim, "…")
	quote(true, styleDim, e.Output)
}

// maxPointedTo is how many agents of a session get a line that points to `show`.
const maxPointedTo = 3

// showHints names first the agents that failed, and then those with the most failed calls.
func showHints(session *agenttree.Session) (hints []string) {
	agents := slices.DeleteFunc(slices.Collect(session.Agents()), func(agent *agenttree.Agent) bool { return !agent.HadFailure() })
	weight := func(agent *agenttree.Agent) int { return agent.FailedTurns<<20 + agent.FailedCalls() }
	slices.SortStableFunc(agents, func(a, b *agenttree.Agent) int { return weight(b) - weight(a) })
	for _, agent := range agents[:min(len(agents), maxPointedTo)] {
		hints = append(hints, terminal.Printable("What went wrong in "+Label(agent)+": otelcol-codex show "+ShortID(agent.ID)))
	}
	return hints
}

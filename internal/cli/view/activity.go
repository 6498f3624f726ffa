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

// Activity writes who an agent is, and what it did.
func Activity(w io.Writer, session *agenttree.Session, agent *agenttree.Agent, did activity.Activity) error {
	p := newPrinter(w, Options{})
	p.paragraph()
	identity := []phrase{{styleBold, Label(agent)}, {stylePlain, agent.ID}, {stylePlain, session.Project}}
	if !agent.Start.IsZero() {
		identity = append(identity, phrase{stylePlain, agent.Start.Local().Format(startLayout)})
	}
	p.phrases(identity)
	figures := []phrase{{stylePlain, OwnCost(agent)}, {stylePlain, timeInTurns(agent)}, {stylePlain, agent.Model}}
	if problems := agent.Problems(); !slices.ContainsFunc(problems, func(each agenttree.Problem) bool { return each.Text == agent.State }) {
		figures = append(figures, phrase{stylePlain, agent.State})
	}
	for _, problem := range agent.Problems() {
		figures = append(figures, phrase{problemStyle(problem), problem.Text})
	}
	p.phrases(figures)

	shortened := false
	for _, entry := range did.Entries {
		p.entry(entry)
		shortened = shortened || entry.IsCut()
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

func (p *printer) entry(e activity.Entry) {
	p.paragraph()
	if e.Skipped > 0 {
		p.note(styleDim, fmt.Sprintf("… %d more", e.Skipped))
		p.paragraph()
	}
	heading := styleBold
	if e.WentWrong() {
		heading = styleRed
	}
	p.phrases([]phrase{{heading, e.Heading()}, approvalPhrase(e.ApprovalWait)})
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

package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const (
	defaultWidth = 120
	startLayout  = "2006-01-02 15:04 MST"
)

// Text writes a table for each session, and then the agents that lack an exact
// edge. It uses colour if w is a terminal and NO_COLOR is not set.
func Text(w io.Writer, tree *agenttree.Tree, options Options) error {
	p := newPrinter(w, options)
	var titles []*Node
	var unlinked []*agenttree.Agent
	for _, session := range tree.Sessions {
		tops := Nodes(session)
		if !slices.ContainsFunc(tops, options.shows) {
			continue
		}
		if session.Side() == agenttree.SideTitle && !options.Titles && !options.Failed {
			titles = append(titles, tops...)
			continue
		}
		p.session(session, tops)
		for node := range Walk(tops) {
			if LacksEdge(node.Agent) && options.shows(node) {
				unlinked = append(unlinked, node.Agent)
			}
		}
	}
	p.foldedTitles(titles)
	p.gaps(unlinked)
	return p.out.Flush()
}

type printer struct {
	painter
	// out keeps the first error for Flush.
	out     *bufio.Writer
	options Options
	started bool
}

func newPrinter(w io.Writer, options Options) *printer {
	columns, isTerminal := terminal.Width(w)
	options.Width = cmp.Or(options.Width, columns, defaultWidth)
	return &printer{painter: painter(isTerminal && os.Getenv("NO_COLOR") == ""), out: bufio.NewWriter(w), options: options}
}

// paragraph starts a block of output with its first line.
func (p *printer) paragraph(line string) {
	if p.started {
		fmt.Fprintln(p.out)
	}
	p.started = true
	fmt.Fprintln(p.out, line)
}

func (p *printer) session(session *agenttree.Session, tops []*Node) {
	sum := summarise(tops)
	p.paragraph(p.headline(session, sum))
	builder := rowBuilder{options: p.options, hasTokens: sum.tokens > 0}
	for _, top := range tops {
		if p.options.shows(top) {
			builder.addAgent(top, place{})
		}
	}
	writeTable(p.out, builder.rows, p.options.Width, p.painter)
	if sum.warmup > 0 {
		fmt.Fprintln(p.out, p.paint(styleDim, "Not counted above: "+formatCount(sum.warmup)+" tokens of connection warm-up."))
	}
}

type summary struct {
	agents, failed, refused int
	tokens, warmup          int64
}

func summarise(tops []*Node) summary {
	var sum summary
	for node := range Walk(tops) {
		sum.agents++
		sum.tokens += node.Own.Input + node.Own.Output
		sum.warmup += node.Warmup.Input + node.Warmup.Output
		if node.Outcome == outcomeFailed {
			sum.failed++
		}
		for _, step := range node.Steps {
			if step.SpawnStatus == spawnFailed {
				sum.refused++
			}
		}
	}
	return sum
}

func (p *printer) headline(session *agenttree.Session, sum summary) string {
	title := "Session "
	if session.Side() == agenttree.SideTitle {
		title = "Title thread "
	}
	parts := []string{p.paint(styleBold, title+terminal.Printable(cmp.Or(session.ID, "unknown")))}
	if !session.Start.IsZero() {
		parts = append(parts, session.Start.Local().Format(startLayout))
	}
	parts = append(parts, counted(sum.agents, "agent"))
	if sum.failed > 0 {
		parts = append(parts, p.paint(styleRed, formatCount(int64(sum.failed))+" failed"))
	}
	if sum.refused > 0 {
		parts = append(parts, p.paint(styleRed, counted(sum.refused, "spawn")+" refused"))
	}
	return strings.Join(parts, " · ")
}

func (p *printer) foldedTitles(titles []*Node) {
	if len(titles) > 0 {
		p.paragraph(p.paint(styleDim, fmt.Sprintf("Folded away: %s of the TUI, with %s tokens. `tree --titles` shows them.",
			counted(len(titles), "title thread"), formatCount(summarise(titles).tokens))))
	}
}

// gaps lists agents under the reason that they share, so that each cure is given once.
func (p *printer) gaps(agents []*agenttree.Agent) {
	slices.SortStableFunc(agents, func(a, b *agenttree.Agent) int { return cmp.Compare(a.Gap, b.Gap) })
	var subjects []string
	for i, agent := range agents {
		subjects = append(subjects, identify(agent))
		if i == len(agents)-1 || agents[i+1].Gap != agent.Gap {
			reason, cure := Explain(agent.Gap)
			p.problem(string(agent.Gap), reason, cure, subjects)
			subjects = nil
		}
	}
}

// problem lists what lacks an edge for one reason. The subjects are already printable.
func (p *printer) problem(name, reason, cure string, subjects []string) {
	p.paragraph(p.paint(styleYellow, fmt.Sprintf("No exact edge (%s): %s", name, reason)))
	for _, subject := range subjects {
		fmt.Fprintln(p.out, "  ?", subject)
	}
	fmt.Fprint(p.out, wrap("Cure: "+cure, "  ", p.options.Width))
}

// identify gives an agent's whole ID, and its name if it has one.
func identify(agent *agenttree.Agent) string {
	return terminal.Printable(strings.TrimSpace(agent.ID + " " + agent.Name))
}

package view

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

const defaultWidth = 100

// Text writes a table for each session, then how costs were priced, and the agents
// that lack an exact edge. It uses colour if w is a terminal and NO_COLOR is not set.
func Text(w io.Writer, tree *agenttree.Tree, options Options) error {
	p := newPrinter(w, options)
	var folded []*agenttree.Agent
	var shown agenttree.Tree
	var unlinked []*agenttree.Agent
	for _, session := range tree.Sessions {
		tops := Nodes(session)
		if !slices.ContainsFunc(tops, options.shows) {
			continue
		}
		shown.Sessions = append(shown.Sessions, session)
		if session.IsSide() && !options.SideThreads && !options.Failed {
			folded = append(folded, session.Tops...)
			continue
		}
		p.session(session, tops)
		for node := range Walk(tops) {
			if node.LacksEdge() && options.shows(node) {
				unlinked = append(unlinked, node.Agent)
			}
		}
	}
	p.folded(folded)
	p.prices(&shown)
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
	return &printer{
		painter: painter(isTerminal && os.Getenv("NO_COLOR") == ""),
		out:     bufio.NewWriter(w),
		options: options,
	}
}

// paragraph starts a block of output.
func (p *printer) paragraph() {
	if p.started {
		fmt.Fprintln(p.out)
	}
	p.started = true
}

// note writes a sentence that is already printable, over as many lines as it needs.
func (p *printer) note(s style, sentence string) {
	for line := range strings.Lines(wrap(sentence, "", p.options.Width)) {
		fmt.Fprintln(p.out, p.paint(s, strings.TrimSuffix(line, "\n")))
	}
}

func (p *printer) session(session *agenttree.Session, tops []*Node) {
	sum := summarise(session)
	p.paragraph()
	p.heading(session, sum)
	builder := rowBuilder{options: p.options, hasTokens: session.Cost.Calls() > 0, tier: sum.tier}
	for _, top := range tops {
		if p.options.shows(top) {
			builder.addAgent(top, place{})
		}
	}
	writeTable(p.out, builder.rows, p.options.Width, p.painter)
	p.hits(session)
	if p.options.Title != nil {
		for _, hint := range showHints(session) {
			fmt.Fprintln(p.out, p.paint(styleDim, hint))
		}
	}
	if session.Partial {
		p.note(styleYellow, PartlyKnown)
	}
	for _, sentence := range sum.notes() {
		p.note(styleDim, sentence)
	}
}

func (p *printer) folded(threads []*agenttree.Agent) {
	if len(threads) == 0 {
		return
	}
	kinds := map[string]int{}
	var tokens event.Tokens
	var cost agenttree.Cost
	for _, thread := range threads {
		if thread.Side == "" || thread.Unused() {
			kinds["unused"]++
		} else {
			kinds[string(thread.Side)]++
		}
		tokens = tokens.Plus(thread.Total)
		cost = cost.Plus(thread.TotalCost)
	}
	var counts []string
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		counts = append(counts, counted(kinds[kind], kind+" thread"))
	}
	sentence := "Folded away: " + strings.Join(counts, ", ")
	if cost.Calls() > 0 {
		sentence += " (" + describeSpend(tokens, cost) + ")"
	}
	p.paragraph()
	p.note(styleDim, sentence+". `tree --side-threads` shows them.")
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
	p.paragraph()
	p.note(styleYellow, fmt.Sprintf("Not linked (%s): %s", name, reason))
	for _, subject := range subjects {
		fmt.Fprintln(p.out, "  ?", subject)
	}
	fmt.Fprint(p.out, wrap("Cure: "+cure, "  ", p.options.Width))
}

// identify gives an agent's whole ID, and its name if it has one.
func identify(agent *agenttree.Agent) string {
	return terminal.Printable(strings.TrimSpace(agent.ID + " " + agent.Name))
}

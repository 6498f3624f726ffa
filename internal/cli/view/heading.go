package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

const (
	startLayout = "2006-01-02 15:04 MST"
	separator   = " · "
)

// summary is what the lines around a session's table state.
type summary struct {
	agents, failed, refused int
	// tier is set if every agent that called a model last asked for the same one.
	tier           string
	background     event.Tokens
	backgroundCost agenttree.Cost
	retried        []event.Cause
	// stops counts the turns that a guard has interrupted, of which lastStop is the latest.
	stops    int
	lastStop *agenttree.Step
}

func summarise(session *agenttree.Session) summary {
	var sum summary
	tiers := map[string]bool{}
	for agent := range session.Agents() {
		if agent.Side == "" {
			sum.agents++
		}
		if agent.Outcome == outcomeFailed {
			sum.failed++
		}
		for i := range agent.Steps {
			sum.retried = append(sum.retried, agent.Steps[i].Retried...)
		}
		for _, turn := range agent.Stops() {
			sum.stops++
			if sum.lastStop == nil || turn.End.After(sum.lastStop.End) {
				sum.lastStop = turn
			}
		}
		sum.refused += agent.RefusedSpawns
		if agent.OwnCost.Calls() > 0 {
			sum.tier = agent.Tier
			tiers[agent.Tier] = true
		}
		sum.background = sum.background.Plus(agent.Background)
		sum.backgroundCost = sum.backgroundCost.Plus(agent.BackgroundCost)
	}
	if len(tiers) > 1 {
		sum.tier = ""
	}
	return sum
}

// notes says what the table's figures hide.
func (sum summary) notes() []string {
	var notes []string
	if sum.stops > 0 {
		notes = append(notes, "The guard interrupted "+counted(sum.stops, "turn")+", the last "+sum.lastStop.Cause.DescribeStop()+".")
	}
	if n := len(sum.retried); n > 0 {
		notes = append(notes, "Codex retried "+counted(n, "request")+" to the model ("+terminal.Printable(sum.retried[n-1].Describe())+").")
	}
	if calls := sum.backgroundCost.Calls(); calls > 0 {
		spent := describeSpend(sum.background, sum.backgroundCost)
		notes = append(notes, fmt.Sprintf("Not counted above: %s that summarised old sessions (%s).", counted(calls, "call"), spent))
	}
	return notes
}

// phrase is a part of a heading.
type phrase struct {
	style style
	text  string
}

// heading says on one line which session this is, and on the next what it came to.
func (p *printer) heading(session *agenttree.Session, sum summary) {
	name := "Session " + cmp.Or(session.ID, "unknown")
	switch top := session.Tops[0]; {
	case session.Side() != "":
		name = "Side thread " + top.ID
	case top.Gap == agenttree.GapClient:
		name = "Session " + top.ID
	}
	identity := []phrase{{styleBold, name}, {stylePlain, session.Project}}
	if !session.Start.IsZero() {
		identity = append(identity, phrase{stylePlain, session.Start.Local().Format(startLayout)})
	}
	p.phrases(identity)
	p.title(stylePlain, "", session.ID)

	var figures []phrase
	addIf := func(applies bool, s style, text string) {
		if applies {
			figures = append(figures, phrase{s, text})
		}
	}
	addIf(session.Running, styleBold, agenttree.StateRunning)
	addIf(session.Partial, styleYellow, "partly known")
	addIf(session.Cost.Calls() > 0, styleBold, FormatCost(session.Cost))
	addIf(sum.tier != "", stylePlain, sum.tier+" tier")
	addIf(sum.agents > 0, stylePlain, counted(sum.agents, "agent"))
	addIf(sum.failed > 0, styleRed, humanize.Comma(int64(sum.failed))+" failed")
	addIf(sum.refused > 0, styleRed, counted(sum.refused, "spawn")+" refused")
	p.phrases(figures)
}

// title has a line of its own.
func (p *printer) title(s style, indent, session string) {
	if p.options.Title != nil {
		title := indent + terminal.Printable(p.options.Title(session))
		title = cellWidth.Truncate(title, p.options.Width, "…")
		p.phrases([]phrase{{s, strings.TrimRight(title, " ")}})
	}
}

// phrases writes those that are not empty, and breaks the line only between two.
func (p *printer) phrases(phrases []phrase) {
	var used int
	for _, each := range phrases {
		text := terminal.Printable(each.text)
		width := cellWidth.StringWidth(text)
		switch {
		case width == 0:
			continue
		case used == 0:
		case used+cellWidth.StringWidth(separator)+width > p.options.Width:
			fmt.Fprintln(p.out)
			used = 0
		default:
			fmt.Fprint(p.out, separator)
			used += cellWidth.StringWidth(separator)
		}
		fmt.Fprint(p.out, p.paint(each.style, text))
		used += width
	}
	if used > 0 {
		fmt.Fprintln(p.out)
	}
}

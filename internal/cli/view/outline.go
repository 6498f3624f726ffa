package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file puts an agent's turns into words: as a table, and as the heading of each.

// ErrNoSuchTurn refuses a value of --turn, for an agent that has so many.
func ErrNoSuchTurn(agent *agenttree.Agent, number, turns int) error {
	return fmt.Errorf("there is no turn %d: %s has %s", number, terminal.Printable(Label(agent)), counted(turns, "turn"))
}

// outlinedTurn is a turn that has a Step, with its figures.
type outlinedTurn struct {
	activity.Turn
	work *agenttree.Work
}

// numberedTurns leaves out what is in no known turn.
func numberedTurns(works agenttree.Works, agent *agenttree.Agent, outline activity.Outline) (turns []outlinedTurn) {
	for _, turn := range outline.Turns {
		if turn.Step != nil {
			turns = append(turns, outlinedTurn{Turn: turn, work: works.Of(agent, turn.Step.Turn())})
		}
	}
	return turns
}

func (t outlinedTurn) delegates() bool { return len(t.work.Started) > 0 }

// wentWrong is like that of an agent.
func (t outlinedTurn) wentWrong() bool {
	isRefused := func(item activity.Item) bool { return item.Step != nil && item.Step.SpawnStatus == spawnFailed }
	return t.Step.Outcome == outcomeFailed || slices.ContainsFunc(t.Items, isRefused)
}

// remark is the outcome, unless that is the usual one.
func (t outlinedTurn) remark() phrase {
	switch outcome := t.Step.Outcome; {
	case t.Step.Open && t.work.Agent.State == agenttree.StateRunning:
		return phrase{styleBold, agenttree.StateRunning}
	case outcome == outcomeCompleted:
		return phrase{}
	case outcome == outcomeFailed && t.Step.Cause != (event.Cause{}):
		return phrase{styleRed, outcome + ": " + t.Step.Cause.Describe()}
	case outcome == outcomeFailed:
		return phrase{styleRed, outcome}
	case t.Step.Cause.IsStop():
		return phrase{styleYellow, outcome + ": " + t.Step.Cause.Describe()}
	default:
		return phrase{styleYellow, outcome}
	}
}

func (t outlinedTurn) duration() string {
	if d, isKnown := elapsed(t.Step.Start, t.Step.End); isKnown {
		return formatDuration(d)
	}
	return ""
}

// costOfTurn is empty where nothing is known of it.
func costOfTurn(cost agenttree.Cost) string {
	if cost.Calls()+cost.Unmetered == 0 {
		return ""
	}
	return FormatCost(cost)
}

func formatTime(at time.Time, layout string) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(layout)
}

// turnTable has a line for each turn. It has the day where the turns are on several, and their own cost where any has subagents.
func (p *printer) turnTable(turns []outlinedTurn) {
	layout := "15:04"
	if formatTime(turns[0].Step.Start, time.DateOnly) != formatTime(turns[len(turns)-1].Step.Start, time.DateOnly) {
		layout = "Jan 02 15:04"
	}
	cells := [][]string{{"TURN", "STARTED", "TIME", "OWN", "COST"}}
	for _, turn := range turns {
		own := ""
		if turn.delegates() {
			own = costOfTurn(turn.Step.Cost)
		}
		cells = append(cells, []string{
			strconv.Itoa(turn.Number),
			formatTime(turn.Step.Start, layout),
			turn.duration(),
			own,
			costOfTurn(turn.work.Cost),
		})
	}
	if !slices.ContainsFunc(turns, outlinedTurn.delegates) {
		ownColumn := slices.Index(cells[0], "OWN")
		for i := range cells {
			cells[i] = slices.Delete(cells[i], ownColumn, ownColumn+1)
		}
	}

	figures := alignColumns(cells, 0)
	p.paragraph()
	fmt.Fprintln(p.out, p.paint(styleDim, figures[0]+gutter+"PROMPT"))
	for i, turn := range turns {
		line := figures[i+1]
		room := p.options.Width - cellWidth.StringWidth(line)
		if remark := turn.remark(); remark.text != "" {
			text := gutter + "(" + terminal.Printable(remark.text) + ")"
			line += p.paint(remark.style, text)
			room -= cellWidth.StringWidth(text)
		}
		if name := turn.Name(); name != "" {
			line += cellWidth.Truncate(gutter+terminal.Printable(name), max(room, minPromptWidth), "…")
		}
		fmt.Fprintln(p.out, line)
	}
}

// minPromptWidth is how much of a prompt is shown however narrow the terminal is.
const minPromptWidth = 24

// turnHeading gives a turn's figures, and those of the turns that it started.
func (p *printer) turnHeading(turn outlinedTurn) {
	cost := costOfTurn(turn.Step.Cost)
	if turn.delegates() {
		cost = FormatCost(turn.work.Cost) + " with subagents, " + FormatCost(turn.Step.Cost) + " without"
	}
	p.paragraph()
	p.phrases([]phrase{
		{styleBold, fmt.Sprint("── Turn ", turn.Number)},
		{stylePlain, formatTime(turn.Step.Start, startLayout)},
		{stylePlain, turn.duration()},
		{stylePlain, cost},
		turn.remark(),
	})
	if !turn.delegates() {
		return
	}
	var cells [][]string
	for _, started := range turn.work.Started {
		cells = append(cells, []string{terminal.Printable(Label(started.Agent)), cmp.Or(costOfTurn(started.Cost), "unknown")})
	}
	for _, line := range alignColumns(cells, 1) {
		fmt.Fprintln(p.out, gutter+line)
	}
}

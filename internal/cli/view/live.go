package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Moment is what is at work at some time.
type Moment struct {
	Sessions []*agenttree.Session
	// Title takes a session's key.
	Title func(string) string
	Plans []rollout.Plan
	Now   time.Time
}

// Screen is what Live draws on.
type Screen struct {
	Columns, Lines int
	Colour         bool
}

// The figures' columns have fixed widths, so that nothing jumps as they count up.
const (
	liveTimeWidth  = len("59m59s")
	liveCostWidth  = len("no price")
	minDoingWidth  = len("in a tool or a wait")
	maxDoingWidth  = 40
	maxTitleWidth  = 48
	liveIdleNotice = "No session is running. One appears here as soon as Codex works."
)

// liveRow is a line below the heading. Its text is already printable.
type liveRow struct {
	branch, name, doing, since, active, model, cost string
	// wide stands in place of all but the cost.
	wide  string
	style style
}

// Live draws sessions at work, in no more lines and columns than the screen has.
// If they do not fit, the agents that have finished give way first.
func Live(at Moment, screen Screen) []string {
	head := []liveRow{liveTotal(at.Sessions)}
	for _, line := range PlanLines(at.Plans, at.Now) {
		head = append(head, liveRow{wide: line})
	}
	if len(at.Sessions) == 0 {
		head = append(head, liveRow{wide: liveIdleNotice, style: styleDim})
	} else {
		head = append(head, liveRow{
			name:   "AGENT",
			doing:  "DOING",
			since:  "FOR",
			active: "TIME",
			model:  "MODEL",
			cost:   "COST",
			style:  styleDim,
		})
	}
	room := screen.Lines - len(head)
	rows := liveRows(at, false)
	if len(rows) > room {
		rows = liveRows(at, true)
	}
	if shown := max(0, room-1); len(rows) > room {
		rows = append(rows[:shown], liveRow{wide: "… " + counted(len(rows)-shown, "more line"), style: styleDim})
	}
	rows = append(head, rows...)
	rows = rows[:min(len(rows), screen.Lines)]

	layout := fitLive(rows, screen.Columns)
	lines := make([]string, len(rows))
	for i, r := range rows {
		lines[i] = painter(screen.Colour).paint(r.style, cellWidth.Truncate(layout.format(r), screen.Columns, "…"))
	}
	return lines
}

func liveTotal(sessions []*agenttree.Session) liveRow {
	var running, silent int
	var cost agenttree.Cost
	for _, session := range sessions {
		cost = cost.Plus(session.Cost)
		for agent := range session.Agents() {
			if agent.State == agenttree.StateRunning {
				running++
			} else if agent.Silent {
				silent++
			}
		}
	}
	counts := counted(running, "agent") + " running"
	if silent > 0 {
		counts += fmt.Sprintf("%s%d silent", separator, silent)
	}
	return liveRow{wide: counts + separator + "q quits", cost: FormatCost(cost), style: styleBold}
}

func liveRows(at Moment, runningOnly bool) []liveRow {
	var rows []liveRow
	for _, session := range at.Sessions {
		title := cellWidth.Truncate(at.Title(session.Key()), maxTitleWidth, "…")
		name := []string{session.Project, title, ShortID(session.Key())}
		name = slices.DeleteFunc(name, func(part string) bool { return part == "" })
		heading := liveRow{
			wide:  terminal.Printable(strings.Join(name, separator)),
			cost:  FormatCost(session.Cost),
			style: styleBold,
		}
		rows = append(rows, liveRow{}, heading)
		b := liveBuilder{now: at.Now, runningOnly: runningOnly}
		for _, top := range Nodes(session) {
			b.add(top, place{})
		}
		rows = append(rows, b.rows...)
		if b.leftOut > 0 {
			rows = append(rows, liveRow{
				wide:  "and " + counted(b.leftOut, "finished agent"),
				cost:  FormatCost(b.leftOutCost),
				style: styleDim,
			})
		}
	}
	return rows
}

// ShortID returns the end of an ID, which is where Codex's differ. `--session` takes it.
func ShortID(id string) string {
	const length = 8
	runes := []rune(id)
	return string(runes[max(0, len(runes)-length):])
}

type liveBuilder struct {
	now         time.Time
	runningOnly bool
	rows        []liveRow
	leftOut     int
	leftOutCost agenttree.Cost
}

func (b *liveBuilder) add(node *Node, at place) {
	doing, since := Doing(node.Agent)
	name := Label(node.Agent)
	if name == node.ID { // as it is for a moment after a spawn; a whole ID would move the columns
		name = "…" + ShortID(name)
	}
	r := liveRow{
		branch: at.branch,
		name:   terminal.Printable(name),
		doing:  terminal.Printable(doing),
		model:  terminal.Printable(strings.TrimSpace(node.Model + " " + node.Effort)),
		cost:   OwnCost(node.Agent),
		style:  styleDim,
	}
	active := node.Active
	switch {
	case node.Silent:
		r.since = formatClock(b.now.Sub(since))
		r.style = styleYellow
		active += max(0, b.now.Sub(node.End))
	case node.State == agenttree.StateRunning:
		r.since = formatClock(b.now.Sub(since))
		r.style = stylePlain
		active += max(0, b.now.Sub(node.End))
	case node.State == outcomeFailed:
		r.style = styleRed
	}
	if isFailing(node.Agent) {
		r.style = styleRed
	}
	r.active = formatClock(active)
	b.rows = append(b.rows, r)

	children := slices.DeleteFunc(slices.Clone(node.Below), func(child *Node) bool { return child.Unused() || b.leavesOut(child) })
	for i, child := range children {
		b.add(child, at.below(child.Level, i == len(children)-1))
	}
}

// leavesOut counts an agent and those below it, if they get no rows.
func (b *liveBuilder) leavesOut(node *Node) bool {
	if !b.runningOnly {
		return false
	}
	for below := range Walk([]*Node{node}) {
		if below.State == agenttree.StateRunning || below.Silent {
			return false
		}
	}
	b.leftOut += 1 + node.Descendants
	b.leftOutCost = b.leftOutCost.Plus(node.TotalCost)
	return true
}

// formatClock counts in whole seconds, which is calmer to watch than tenths.
func formatClock(d time.Duration) string {
	if d < time.Minute {
		return fmt.Sprintf("%ds", max(0, d)/time.Second)
	}
	return formatDuration(d.Truncate(time.Second))
}

// liveLayout has the widths that vary. A column of no width is left out.
type liveLayout struct{ agent, doing, since, active, model, cost int }

func (l liveLayout) total() int {
	total := -len(gutter)
	for _, width := range []int{l.agent, l.doing, l.since, l.active, l.model, l.cost} {
		if width > 0 {
			total += width + len(gutter)
		}
	}
	return total
}

func fitLive(rows []liveRow, columns int) liveLayout {
	const (
		roomyAgent = 24
		leastAgent = 12
	)
	l := liveLayout{agent: roomyAgent, doing: minDoingWidth, since: liveTimeWidth, active: liveTimeWidth, cost: liveCostWidth}
	for _, r := range rows {
		l.agent = max(l.agent, cellWidth.StringWidth(r.branch+r.name))
		l.model = max(l.model, cellWidth.StringWidth(r.model))
		l.cost = max(l.cost, cellWidth.StringWidth(r.cost))
	}
	shrink := func(width *int, floor int) { *width = min(*width, max(floor, *width+columns-l.total())) }
	drop := func(width *int) {
		if l.total() > columns {
			*width = 0
		}
	}
	// What an agent does needs more room than the least before the model is worth its own.
	l.doing = (minDoingWidth + maxDoingWidth) / 2
	shrink(&l.agent, 2*roomyAgent)
	drop(&l.model)
	shrink(&l.doing, minDoingWidth)
	shrink(&l.agent, roomyAgent)
	drop(&l.active)
	shrink(&l.agent, leastAgent)
	shrink(&l.doing, len("DOING"))
	l.doing = min(maxDoingWidth, l.doing+max(0, columns-l.total()))
	return l
}

func (l liveLayout) format(r liveRow) string {
	left := func(text string, width int) string {
		return cellWidth.FillRight(cellWidth.Truncate(text, width, "…"), width)
	}
	if r.name == "" && r.cost == "" {
		return r.wide
	}
	cells := []string{left(r.wide, l.total()-l.cost-len(gutter))}
	if r.wide == "" {
		name := r.branch + shorten(r.name, max(1, l.agent-cellWidth.StringWidth(r.branch)))
		cells = []string{left(name, l.agent), left(r.doing, l.doing), cellWidth.FillLeft(r.since, l.since)}
		if l.active > 0 {
			cells = append(cells, cellWidth.FillLeft(r.active, l.active))
		}
		if l.model > 0 {
			cells = append(cells, left(r.model, l.model))
		}
	}
	return strings.Join(append(cells, cellWidth.FillLeft(r.cost, l.cost)), gutter)
}

// OwnCost puts the cost of an agent's own calls in words.
func OwnCost(agent *agenttree.Agent) string {
	if agent.UsageUnknown {
		return "unknown"
	}
	return FormatCost(agent.OwnCost)
}

// watchedStreak is the length from which a run of failures shows while it goes on. That is early enough to step in.
const watchedStreak = 3

func isFailing(agent *agenttree.Agent) bool {
	return agent.State == agenttree.StateRunning && agent.Failing().Length >= watchedStreak
}

// Doing says what an agent is doing, and since when if it is running or silent.
// A run of failures comes first, so that a narrow screen still has it.
func Doing(agent *agenttree.Agent) (doing string, since time.Time) {
	doing, since = currentStep(agent)
	switch streak := agent.Failing(); {
	case isFailing(agent):
		doing = fmt.Sprintf("%d failures in a row, %s", streak.Length, doing)
	case streak.Length >= agenttree.StuckAfter && !agent.Silent:
		doing = fmt.Sprintf("%s after %d failures in a row", doing, streak.Length)
	}
	return doing, since
}

// currentStep has no name for a tool that is running, as Codex names one only when its call ends.
func currentStep(agent *agenttree.Agent) (doing string, since time.Time) {
	switch cause := agent.Cause.Describe(); {
	case agent.Silent:
		return "may be asking you", agent.LastSeen
	case agent.State != agenttree.StateRunning && cause != "":
		return agent.State + ": " + cause, time.Time{}
	case agent.State != agenttree.StateRunning:
		return cmp.Or(agent.State, "idle"), time.Time{}
	case !agent.AwaitsModelSince.IsZero():
		return "asking the model", agent.AwaitsModelSince
	}
	doing = "in a new turn"
	since = agent.Start
	for _, step := range agent.Steps {
		switch {
		case step.Kind == agenttree.StepTurn && step.Start.After(since):
			doing = "in a new turn"
			since = step.Start
		case step.Kind == agenttree.StepTurn || step.Background || !step.End.After(since):
		case step.Kind != agenttree.StepModel:
			doing = "after " + step.Name
			since = step.End
		case step.Cause.Type != "":
			doing = "after " + step.Cause.Describe()
			since = step.End
		default:
			doing = "in a tool or a wait"
			since = step.End
		}
	}
	return doing, since
}

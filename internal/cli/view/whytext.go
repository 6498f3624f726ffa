package view

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const (
	// smallShare is the share of a cost below which something gets no row of its own.
	smallShare = 0.02
	// namedSubagents is how many of a turn's are named.
	namedSubagents = 3
)

// WhyText writes the parts of a cost, and the dearest things in it. With a Title, it also points to the next command.
func WhyText(w io.Writer, why *Why, options Options) error {
	p := whyPrinter{printer: newPrinter(w, options), why: why}
	p.paragraph()
	if why.SessionCount == 0 {
		p.nothing()
	} else {
		p.subject()
		p.parts()
		p.overlaps()
		p.spenders()
		p.outputs()
	}
	p.footer()
	return p.out.Flush()
}

type whyPrinter struct {
	*printer
	why *Why
}

func (p whyPrinter) nothing() {
	if p.why.Turn != nil {
		p.note(stylePlain, "That turn has no model call with any usage.")
		return
	}
	p.note(stylePlain, "No model call matches. "+whereCallsAre(p.why.Project))
}

// marked gives an amount within the total, with the total's marks.
func (p whyPrinter) marked(usd float64) string {
	cost := p.why.Total
	cost.USD = math.Abs(usd)
	if usd < 0 {
		return strings.Replace(FormatCost(cost), "$", "-$", 1)
	}
	return FormatCost(cost)
}

func (p whyPrinter) share(usd float64) float64 {
	if p.why.Total.USD == 0 {
		return 0
	}
	return usd / p.why.Total.USD
}

func formatShare(share float64) string {
	percent := math.Round(100 * share)
	if percent == 0 {
		return "<1%"
	}
	return fmt.Sprintf("%.0f%%", percent)
}

func (p whyPrinter) subject() {
	why := p.why
	total := phrase{styleBold, FormatCost(why.Total) + " in " + counted(why.Total.Calls(), "model call")}
	period := phrase{stylePlain, describePeriod(why.Since, why.Until)}
	if why.SessionCount > 1 {
		p.phrases([]phrase{total, {stylePlain, counted(why.SessionCount, "session")}, {stylePlain, why.Project}, period})
		return
	}
	session := why.Sessions()[0]
	if turn := why.Turn; turn != nil {
		p.phrases([]phrase{total, {stylePlain, turnLabel(turn.Agent, turn.Number)}, {stylePlain, "session " + session.Key}})
		p.cut(stylePlain, terminal.Printable(why.Prompts[TurnOf{turn.Agent.ID, turn.Number}]))
		return
	}
	p.phrases([]phrase{total, {stylePlain, "session " + session.Key}, {stylePlain, session.Project}, period})
	p.title(stylePlain, "", session.Key)
}

func describePeriod(since, until time.Time) string {
	var bounds []string
	if !since.IsZero() {
		bounds = append(bounds, "since "+formatBound(since))
	}
	if !until.IsZero() {
		bounds = append(bounds, "before "+formatBound(until))
	}
	return strings.Join(bounds, ", ")
}

func formatBound(at time.Time) string {
	return strings.TrimSuffix(at.Local().Format("2006-01-02 15:04"), " 00:00")
}

// cut writes a line that is already printable, as far as it fits. It leaves out an empty one.
func (p whyPrinter) cut(s style, line string) {
	if line != "" {
		fmt.Fprintln(p.out, p.paint(s, strings.TrimRight(cellWidth.Truncate(line, p.options.Width, "…"), " ")))
	}
}

// listRow is figures, and then a text that may be cut. All is already printable.
type listRow struct {
	figures []string
	text    string
	// below are sentences under the text. Any may be empty.
	below []string
}

// list writes rows under a heading, with the figures aligned to the right.
func (p whyPrinter) list(heading listRow, rows []listRow) {
	if len(rows) == 0 {
		return
	}
	cells := [][]string{heading.figures}
	for _, row := range rows {
		cells = append(cells, row.figures)
	}
	figures := alignColumns(cells, 0)
	indent := strings.Repeat(" ", cellWidth.StringWidth(figures[0]+gutter))
	p.paragraph()
	p.cut(styleDim, figures[0]+gutter+heading.text)
	for i, row := range rows {
		p.cut(stylePlain, figures[i+1]+gutter+row.text)
		for _, sentence := range row.below {
			for line := range strings.Lines(wrap(sentence, indent+gutter, p.options.Width)) {
				p.cut(styleDim, strings.TrimSuffix(line, "\n"))
			}
		}
	}
}

func (p whyPrinter) amountRow(usd float64, text string, below ...string) listRow {
	return listRow{figures: []string{p.marked(usd), formatShare(p.share(usd))}, text: text, below: below}
}

// parts gives the smallest ones one row together, if there are several.
func (p whyPrinter) parts() {
	dollars := &p.why.Parts
	isLarger := func(part breakdown.Part) bool { return math.Abs(p.share(dollars[part])) >= smallShare }
	small := slices.DeleteFunc(dollars.Dearest(), isLarger)
	if len(small) == 1 {
		small = nil
	}
	var rows []listRow
	var smallUSD float64
	var smallLabels []string
	for _, part := range dollars.Dearest() {
		words := part.Words()
		switch {
		case slices.Contains(small, part):
			smallUSD += dollars[part]
			smallLabels = append(smallLabels, words.Label)
		case part == breakdown.ToolOutput:
			rows = append(rows, p.amountRow(dollars[part], words.Label+": "+words.Meaning, p.describeTools(), dollars.Remedy(part)))
		default:
			rows = append(rows, p.amountRow(dollars[part], words.Label+": "+words.Meaning, dollars.Remedy(part)))
		}
	}
	if len(small) > 0 {
		rows = append(rows, p.amountRow(smallUSD, "The rest: "+strings.ToLower(strings.Join(smallLabels, ", "))))
	}
	p.list(listRow{figures: []string{"COST", "SHARE"}, text: "PART"}, rows)
}

func (p whyPrinter) describeTools() string {
	var tools []string
	for _, tool := range p.why.dearestTools() {
		tools = append(tools, terminal.Printable(tool.Name)+" "+p.marked(tool.USD))
	}
	return "Dearest tools: " + strings.Join(tools, ", ")
}

// overlaps writes what the parts have already, as far as it has a share to speak of.
func (p whyPrinter) overlaps() {
	why := p.why
	var rows []listRow
	add := func(amount breakdown.Amount, text string, below ...string) {
		if p.share(amount.USD) >= smallShare {
			rows = append(rows, p.amountRow(amount.USD, text, below...))
		}
	}
	add(why.Polling, counted(why.Polling.Calls, "model call")+" that only polled a running command")
	add(why.Waiting, counted(why.Waiting.Calls, "model call")+" that only waited for other agents", why.WaitingRemedy())
	for _, misses := range firstOf(why.LargeMisses(), why.Limit) {
		add(misses.Amount, english.Plural(misses.Calls, "large cache miss", "large cache misses")+" "+misses.After.Words())
	}
	p.list(listRow{figures: []string{"COST", "SHARE"}, text: "WITHIN THOSE PARTS"}, rows)
}

// spenders lists the dearest of what is within the subject.
func (p whyPrinter) spenders() {
	switch {
	case p.why.Turn != nil:
		for _, turn := range p.why.Turns() {
			p.subagents(turn.Subagents)
		}
	case p.why.SessionCount == 1:
		p.turns()
	default:
		p.sessions()
		p.turns()
	}
}

// subagents gives those past the limit one row together.
func (p whyPrinter) subagents(all []breakdown.AgentCost) {
	listed := firstOf(all, p.why.Limit)
	var rows []listRow
	for _, subagent := range listed {
		figures := []string{FormatCost(subagent.Cost), printableID(subagent.Agent.ID)}
		rows = append(rows, listRow{figures: figures, text: terminal.Printable(subagent.Agent.Name)})
	}
	if rest := all[len(listed):]; len(rest) > 0 {
		rows = append(rows, listRow{figures: []string{FormatCost(costOfAll(rest)), ""}, text: fmt.Sprint(len(rest), " more")})
	}
	p.list(listRow{figures: []string{"COST", "AGENT"}, text: "DEAREST SUBAGENTS"}, rows)
}

func costOfAll(agents []breakdown.AgentCost) (sum agenttree.Cost) {
	for _, agent := range agents {
		sum = sum.Plus(agent.Cost)
	}
	return sum
}

func (p whyPrinter) sessions() {
	var rows []listRow
	for _, session := range p.why.Sessions() {
		about := []string{formatDay(session.Start), session.Project}
		if p.options.Title != nil {
			about = append(about, p.options.Title(session.Key))
		}
		rows = append(rows, listRow{figures: []string{FormatCost(session.Cost), printableID(session.Key)}, text: joinKnown(about...)})
	}
	p.list(listRow{figures: []string{"COST", "SESSION"}, text: "DEAREST SESSIONS"}, rows)
}

func formatDay(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format(time.DateOnly)
}

func printableID(id string) string { return terminal.Printable(ShortID(id)) }

// joinKnown makes one printable line of the texts that are not empty.
func joinKnown(texts ...string) string {
	return terminal.Printable(strings.Join(slices.DeleteFunc(texts, func(text string) bool { return text == "" }), separator))
}

// isSubagent reports an agent whose turns are not those of its session's user.
func isSubagent(agent breakdown.AgentRef) bool { return agent.ID != agent.Session }

func turnLabel(agent breakdown.AgentRef, number int) string {
	if isSubagent(agent) {
		return fmt.Sprintf("turn %d of %s", number, cmp.Or(agent.Name, agent.ID))
	}
	return fmt.Sprintf("turn %d", number)
}

// where gives the values of --session and --turn that lead to a turn. The first is left out where it goes without saying.
func (p whyPrinter) where(agent breakdown.AgentRef, turn breakdown.TurnRef) string {
	number := "?"
	if turn.Number > 0 {
		number = strconv.Itoa(turn.Number)
	}
	if p.why.SessionCount == 1 && !isSubagent(agent) {
		return number
	}
	return fmt.Sprintf("%s %2s", printableID(agent.ID), number)
}

// subagentName is empty for a root.
func subagentName(agent breakdown.AgentRef) string {
	if isSubagent(agent) {
		return agent.Name
	}
	return ""
}

func (p whyPrinter) turns() {
	var rows []listRow
	for _, turn := range p.why.Turns() {
		prompt := p.why.Prompts[TurnOf{turn.Agent.ID, turn.Turn.Number}]
		if prompt == "" && !turn.Start.IsZero() {
			prompt = turn.Start.Local().Format(startLayout)
		}
		rows = append(rows, listRow{
			figures: []string{FormatCost(turn.Cost), p.where(turn.Agent, turn.Turn)},
			text:    joinKnown(subagentName(turn.Agent), prompt),
			below:   []string{describeSubagents(turn)},
		})
	}
	p.list(listRow{figures: []string{"COST", "TURN"}, text: "DEAREST TURNS"}, rows)
}

func describeSubagents(turn breakdown.TurnCost) string {
	if len(turn.Subagents) == 0 {
		return ""
	}
	var named []string
	for _, subagent := range firstOf(turn.Subagents, namedSubagents) {
		named = append(named, path.Base(cmp.Or(subagent.Agent.Name, ShortID(subagent.Agent.ID)))+" "+FormatCost(subagent.Cost))
	}
	if len(turn.Subagents) > namedSubagents {
		named[namedSubagents-1] += "…"
	}
	all := FormatCost(costOfAll(turn.Subagents)) + " in " + counted(len(turn.Subagents), "subagent")
	return terminal.Printable(all + ": " + strings.Join(named, ", "))
}

func (p whyPrinter) outputs() {
	var rows []listRow
	for _, output := range p.why.Outputs() {
		tokens := humanize.Comma(output.Tokens)
		if output.Split {
			tokens = "~" + tokens
		}
		cost := agenttree.Cost{USD: output.USD, Priced: 1, Estimated: output.Split || p.why.Total.Estimated}
		if output.USD == 0 && p.why.Total.Unpriced > 0 {
			cost = agenttree.Cost{Unpriced: 1}
		}
		command := p.why.Commands[CallOf{output.Agent.ID, output.CallID, output.At.UnixNano()}]
		rows = append(rows, listRow{
			figures: []string{FormatCost(cost), p.where(output.Agent, output.Turn), tokens, humanize.Comma(int64(output.Reads))},
			text:    joinKnown(subagentName(output.Agent), cmp.Or(command, output.Tool)),
		})
	}
	p.list(listRow{figures: []string{"COST", "TURN", "TOKENS", "READS"}, text: "DEAREST OUTPUTS"}, rows)
}

func (p whyPrinter) footer() {
	why := p.why
	p.plans(slices.Concat(PlanLines(why.Plans, time.Now()), paceLines(why.Plans, time.Now())))
	warnings := slices.Concat(why.Missing, whyInexactInBrief(why.Unpriced, why.Total))
	if why.SessionCount == 0 && len(warnings) == 0 {
		return
	}
	p.paragraph()
	for _, sentence := range warnings {
		p.note(styleYellow, sentence)
	}
	p.note(styleDim, AboutPrices)
	if next := p.nextCommand(); next != "" {
		fmt.Fprintln(p.out, p.paint(styleDim, next))
	}
}

// nextCommand leads from a period or a session to its dearest turn, and from a turn to its conversation.
func (p whyPrinter) nextCommand() string {
	turns := p.why.Turns()
	switch {
	case p.options.Title == nil:
		return "" // The sessions are from files, and not this machine's.
	case p.why.Turn != nil:
		return fmt.Sprintf("What happened in it: otelcol-codex show %s --turn %d", printableID(p.why.Turn.Agent.ID), p.why.Turn.Number)
	case len(turns) > 0:
		dearest := turns[0]
		return fmt.Sprintf("The dearest turn: otelcol-codex why --session %s --turn %d", printableID(dearest.Agent.ID), dearest.Turn.Number)
	}
	return ""
}

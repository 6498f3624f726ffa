package view

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// maxPrintedHits is how many of a session's hits text has.
const maxPrintedHits = 5

// placedHit is a hit with its agent and the number of its turn, which is 0 if that is unknown.
type placedHit struct {
	search.Hit
	agent  *agenttree.Agent
	number int
}

// placeHits keeps the order of the hits, and leaves out those of other agents.
func placeHits(agents []*agenttree.Agent, hits []search.Hit) (placed []placedHit) {
	numbers := map[*agenttree.Agent]map[agenttree.TurnKey]int{}
	for _, hit := range hits {
		i := slices.IndexFunc(agents, func(agent *agenttree.Agent) bool { return agent.ID == string(hit.Thread) })
		if i < 0 {
			continue
		}
		agent := agents[i]
		if numbers[agent] == nil {
			numbers[agent] = turnNumbers(agent)
		}
		placed = append(placed, placedHit{Hit: hit, agent: agent, number: numbers[agent][hit.Turn]})
	}
	return placed
}

func turnNumbers(agent *agenttree.Agent) map[agenttree.TurnKey]int {
	numbers := map[agenttree.TurnKey]int{}
	for _, turn := range activity.NewOutline(agent, activity.Activity{}).Turns {
		if turn.Step != nil {
			numbers[turn.Step.Turn()] = turn.Number
		}
	}
	return numbers
}

func inOrderOfTime(a, b placedHit) int { return cmp.Or(a.At.Compare(b.At), a.number-b.number) }

// hits writes the best that the search found in a session, and the command that leads to the very best.
func (p *printer) hits(session *agenttree.Session) {
	hits := placeHits(slices.Collect(session.Agents()), p.options.Hits[session.Key()])
	if len(hits) == 0 {
		return
	}
	printed := slices.SortedFunc(slices.Values(hits[:min(len(hits), maxPrintedHits)]), inOrderOfTime)
	var places [][]string
	for _, hit := range printed {
		place := shorten(terminal.Printable(Label(hit.agent)), maxNameWidth)
		if hit.number > 0 {
			place += fmt.Sprint(" turn ", hit.number)
		}
		places = append(places, []string{place, string(hit.Deed)})
	}

	found := "Found in " + counted(len(hits), "turn")
	if len(printed) < len(hits) {
		found += ", such as"
	}
	p.note(styleBold, found+":")
	for i, place := range alignColumns(places, len(places[0])) {
		line := gutter + place + gutter
		if !p.options.hidesContent {
			line += p.excerpt(printed[i].Excerpt, p.options.Width-cellWidth.StringWidth(line))
		}
		fmt.Fprintln(p.out, strings.TrimRight(line, " "))
	}
	// Only then are the sessions this machine's.
	if p.options.Title != nil {
		fmt.Fprintln(p.out, p.paint(styleDim, "To read on: "+terminal.Printable(hits[0].showCommand())))
	}
}

func (h placedHit) showCommand() string {
	command := "otelcol-codex show " + ShortID(h.agent.ID)
	if h.number > 0 {
		command += fmt.Sprint(" --turn ", h.number)
	}
	return command
}

// excerpt fits one into some columns. What follows the match is cut first, and the match never.
func (p *printer) excerpt(e search.Excerpt, columns int) string {
	before := terminal.Printable(e.Before)
	match := terminal.Printable(e.Match)
	after := terminal.Printable(e.After)
	if cellWidth.StringWidth(before+match) >= columns {
		before = ""
	}
	rest := max(1, columns-cellWidth.StringWidth(before+match))
	return before + p.paint(styleYellow, match) + cellWidth.Truncate(after, rest, "…")
}

// HitRecord says in JSON where a search found something. It has none of the text.
type HitRecord struct {
	Turn   *int         `json:"turn"`
	TurnID *string      `json:"turn_id"`
	CallID *string      `json:"tool_use_id"`
	Deed   rollout.Deed `json:"deed"`
}

func newHitRecords(agent *agenttree.Agent, ofSession []search.Hit) (records []HitRecord) {
	hits := placeHits([]*agenttree.Agent{agent}, ofSession)
	slices.SortFunc(hits, inOrderOfTime)
	for _, hit := range hits {
		record := HitRecord{TurnID: orNull(hit.TurnID), CallID: orNull(string(hit.Call)), Deed: hit.Deed}
		if hit.number > 0 {
			record.Turn = &hit.number
		}
		records = append(records, record)
	}
	return records
}

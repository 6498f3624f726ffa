//go:build browser

package ui

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

const (
	openTurnName = ".turn-line[aria-expanded=true] .name"
	firstPrompt  = "Add discount codes to the checkout. Look at how the cart computes its total first"
)

// workday began on a day of its own, so that no time in the page depends on today.
func workday(subagents int) codextest.Workday {
	return codextest.Workday{Start: time.Date(2026, time.December, 15, 9, 5, 0, 0, time.Local), Subagents: subagents}
}

// openTurns shows so many turns of it.
func openTurns(t *testing.T, day codextest.Workday, turns int) (*server, *browsertest.Tab) {
	t.Helper()
	t.Setenv(codexhome.TranscriptsVariable, "")
	s := start(t)
	day.WriteTurns(t, s.codexHome, 1, turns)
	b := browsertest.Open(t, s.address.String()+"#session="+codextest.WorkdayRoot, s.address.String())
	b.Await(turnLine(1)+" .name", firstPrompt)
	return s, b
}

func turnLine(number int) string { return fmt.Sprintf(".turn-line[data-key^='%d ']", number) }

func dollarsIn(t *testing.T, texts []string) (amounts []float64, sum float64) {
	t.Helper()
	for _, text := range texts {
		usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		require.NoError(t, err)
		amounts = append(amounts, usd)
		sum += usd
	}
	return amounts, sum
}

func TestThreeStepsLeadToTheDearestTurnAndTheOutputThatMadeItSo(t *testing.T) {
	_, b := openTurns(t, workday(0), codextest.WorkdayTurns)
	assert.Len(t, b.Texts(".turn-line"), codextest.WorkdayTurns)
	assert.Empty(t, b.Texts(".item-line"), "all turns are folded")

	b.Click("#turn-columns .cost")
	costs, _ := dollarsIn(t, b.Texts(".turn-line .cost"))
	slices.Reverse(costs)
	assert.IsNonDecreasing(t, costs)

	b.Click(".turn-line")
	assert.Equal(t, []string{codextest.WorkdayDearestPrompt}, b.Texts(openTurnName))
	assert.Equal(t, codextest.WorkdayDearestPrompt, b.Text("pre.task"))
	assert.Regexp(t, `^\d\d:\d\d:\d\d$`, b.Text(".item-line time"))
	assert.Equal(t, "Tool output", b.Text(".about-turn .parts span"))
	assert.Equal(t, "turn 14 · 46K tokens · 44 of 95 reads", b.Text(".about-turn .outputs small"))

	b.Click(".about-turn .outputs a")
	b.Await("pre.command", codextest.WorkdayLongCommand)
	assert.True(t, b.IsInSight(selectedLine))
	assert.True(t, b.HasFocus(selectedLine))

	b.Click(".turn-line")
	assert.Empty(t, b.Texts(".item-line"), "the turn folds again")
}

func TestAllOfALongOutputCanBeReachedWithTheKeyboard(t *testing.T) {
	_, b := openTurns(t, workday(0), codextest.WorkdayTurns)
	b.Click("#dearest a")
	b.Await(".pager span", "Lines 1–500 of 15,000")
	assert.True(t, strings.HasPrefix(b.Text("pre.output"), codextest.WorkdayFirstLine))
	assert.Less(t, b.Box("pre.output").Height, 720.0)

	b.Click(".pager [name=Next]")
	b.Press(kb.Enter)
	assert.Equal(t, "Lines 1,001–1,500 of 15,000", b.Text(".pager span"))
	assert.True(t, strings.HasPrefix(b.Text("pre.output"), "    --- PASS: TestCheckout/cart_1001 "))

	b.Press(kb.Tab, kb.Enter)
	assert.True(t, strings.HasSuffix(b.Text("pre.output"), codextest.WorkdayLastLine))
	assert.True(t, b.HasFocus(".pager [name=End]"))
}

func TestATurnHasItsCostWithAndWithoutItsSubagents(t *testing.T) {
	_, b := openTurns(t, workday(12), codextest.WorkdayTurns)
	b.Resize(1366, 650)
	assert.Len(t, b.Texts(agentNames), 13)
	assert.True(t, b.IsInSight(agentNames), "all 13 agents are in sight")

	review := turnLine(codextest.WorkdayReviewTurn)
	ownAndAll, _ := dollarsIn(t, b.Texts(review+" > :is(.own, .cost)"))
	_, subagents := dollarsIn(t, b.Texts(".row .cost")[1:])
	assert.InDelta(t, subagents, ownAndAll[1]-ownAndAll[0], 0.07)

	b.Click(review)
	b.Screenshot("subagents")
	dearest := b.Text(".started a")
	b.Click(".started a")
	assert.Equal(t, dearest, b.Text(selectedName)+" "+b.Text(".turn-line .cost"))
	assert.Equal(t, "Dearest outputs of "+b.Text(selectedName), b.Text("#dearest h3"))
	assert.True(t, b.HasFocus(selectedLine), "the link that had the focus is gone")

	b.Click("#agent-notes a")
	assert.Equal(t, "/root", b.Text(selectedName))
	assert.True(t, b.HasFocus(selectedLine+".spawn"))
}

func TestTheContextLeadsFromAJumpToItsCauseAndBack(t *testing.T) {
	_, b := openTurns(t, workday(0), codextest.WorkdayTurns)
	_, parts := dollarsIn(t, b.Texts("#session-parts li b"))
	_, total := dollarsIn(t, b.Texts("#session-figures [data-key=Cost] dd"))
	assert.InDelta(t, total, parts, 0.04, "the parts add up")
	layers := browsertest.Evaluate[[]string](b, `[...document.querySelectorAll(".layer")].map((layer) => layer.dataset.key)`)
	assert.Equal(t, []string{"tool_output", "own_output", "prompts", "summary", "start"}, layers)
	assert.Equal(t, []string{"4 large cache misses", "2 compactions"}, b.Texts("#context-reading :is(.miss, .compaction)"))

	// The pointer is a little beside the jump, and well below its mark.
	plot, mark := b.Box("#context-plot"), b.Box("#context-plot .rank:last-child")
	jump := mark.X + mark.Width/2
	b.ClickAt(jump+3, plot.Y+plot.Height-20)
	b.Await(selectedLine+" .name", codextest.WorkdayLongCommand)
	assert.True(t, b.IsInSight(selectedLine))
	assert.InDelta(t, jump, b.Box(".step-band").X, 1, "the chart shows the selected step")

	b.Click("#context-plot .miss")
	b.Await(selectedLine+" .note", "cache miss")
	assert.Contains(t, b.Text(".body [data-key='Cache miss']"), "after a pause")
	assert.Contains(t, b.Texts(".turn-line[aria-expanded=true] .number"), strconv.Itoa(codextest.WorkdayPauseEvery))

	b.Click("#context-plot .compaction")
	b.Await(selectedLine+" .note", "after a compaction")
	b.Travel(-2)
	b.Await(selectedLine+" .name", codextest.WorkdayLongCommand)
}

func TestNewTurnsLeaveTheReaderInPlace(t *testing.T) {
	const before = codextest.WorkdayDearestTurn - 1
	day := workday(3)
	s, b := openTurns(t, day, before)
	b.Click("#turn-columns .latest")
	b.Click(turnLine(5))
	b.Click(".item-line.tool")
	address, line, output := b.Address(), b.Box(selectedLine), b.Text("pre.output")

	// These come in above the reader, and bring the first subagents.
	day.WriteTurns(t, s.codexHome, before+1, codextest.WorkdayTurns)
	b.Await(turnLine(codextest.WorkdayReviewTurn)+" .name", codextest.WorkdayReviewPrompt)
	b.Await("#agents-name", "4 agents")
	assert.Equal(t, address, b.Address())
	assert.InDelta(t, line.Y, b.Box(selectedLine).Y, 1)
	assert.Equal(t, output, b.Text("pre.output"))
	assert.True(t, b.HasFocus(selectedLine))
}

func TestAVeryLongSessionIsDrawnAStretchAtATime(t *testing.T) {
	const turns = 450
	_, b := openTurns(t, workday(0), turns)
	assert.Len(t, b.Texts(".turn-line"), 200)
	assert.Equal(t, "Show more of the 250 turns below", b.Text(".stretch"))
	b.Click(".stretch")
	assert.True(t, b.HasFocus(turnLine(201)), "the focus goes on to the first new turn")
	b.Click(".stretch")
	assert.Len(t, b.Texts(".turn-line"), turns)
	b.Press(kb.ArrowDown, kb.Enter)
	assert.Equal(t, []string{"402"}, b.Texts(".turn-line[aria-expanded=true] .number"))

	b.Click("#dearest a")
	b.Await(selectedLine+" .name", codextest.WorkdayLongCommand)
	assert.Contains(t, b.Text("#context-name"), "over calls 1–")
	b.Click("#context-name [data-key=later]")
	b.Await("#context-name a", "Earlier", "Later")
}

func TestOnAPhoneNothingCoversTheSelectedStep(t *testing.T) {
	_, b := openTurns(t, workday(3), codextest.WorkdayTurns)
	b.Resize(390, 780)
	b.Await("#dearest a")
	b.Click("#why summary")
	b.Click("#dearest a")
	b.Await("pre.command", codextest.WorkdayLongCommand)
	b.Screenshot("phone-step")
	assert.True(t, b.IsInSight(selectedLine))
	assert.True(t, b.IsInSight(openTurnName), "its turn stays in sight")
	assert.Zero(t, browsertest.Evaluate[int](b, `((main) => main.scrollWidth - main.clientWidth)(document.getElementById("session"))`))
}

func TestASessionAtWorkOpensOnItsRunningTurn(t *testing.T) {
	const turnCalls, turns = 2, 60
	s := startWithTranscripts(t)
	session := codextest.Session{Root: "root", Start: time.Now().Add(-turns * turnCalls * time.Second), TurnCalls: turnCalls}
	session.Append(t, s.codexHome, session.Lines(0, turns*turnCalls-1))
	b := browsertest.Open(t, s.address.String()+"#session=root", s.address.String())
	b.Await(openTurnName, "Turn 60")
	assert.True(t, b.IsInSight(openTurnName))
	assert.Equal(t, "running", b.Text(turnLine(turns)+" .note"))
}

func TestALongSessionAtWorkKeepsTheNumbersOfItsTurns(t *testing.T) {
	const turnCalls, turns = 30, 100
	s := startWithTranscripts(t)
	session := codextest.Session{Root: "root", Start: time.Now().Add(-turns * turnCalls * time.Second), TurnCalls: turnCalls}
	session.Append(t, s.codexHome, session.Lines(0, turns*turnCalls-1))
	b := browsertest.Open(t, s.address.String()+"#session=root", s.address.String())
	b.Await(openTurnName, "Turn 100")
	assert.NotContains(t, b.Texts(".turn-line .name"), "Turn 1")
	assert.Contains(t, b.Text("#notes"), "are counted and not shown")
	_, parts := dollarsIn(t, b.Texts("#session-parts li b"))
	assert.InDelta(t, (turns*turnCalls-1)*codextest.CallUSD, parts, 0.03)
}

// `make screenshot` puts the picture in the README.
func TestSessionAtAGlance(t *testing.T) {
	_, b := openTurns(t, workday(3), codextest.WorkdayTurns)
	b.Resize(1400, 880)
	b.Click("#turn-columns .cost")
	b.Click(turnLine(codextest.WorkdayReviewTurn))
	b.Screenshot("readme")
	assert.True(t, b.IsInSight("#dearest a"))
}

package agenttree

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

func second(n int) time.Time { return time.Unix(1_800_000_000+int64(n), 0) }

func turnStep(id string, start, end int) Step {
	return Step{Kind: StepTurn, TurnID: id, Start: second(start), End: second(end)}
}

// modelStep costs a dollar for each million input tokens, at dollarPrices.
func modelStep(turn string, end int, input int64) Step {
	return Step{Kind: StepModel, Name: "m", TurnID: turn, Start: second(end - 1), End: second(end), Tokens: event.Tokens{Input: input}, UsageKnown: true}
}

func waitStep(turn string, start, end int, timedOut bool) Step {
	return Step{Kind: StepWait, TurnID: turn, Start: second(start), End: second(end), TimedOut: timedOut}
}

func dollarPrices(t *testing.T) price.Table {
	t.Helper()
	prices, err := price.New(price.Overrides{"m": {Card: price.Card{Rates: price.Rates{Input: new(1.0), Output: new(1.0)}}}})
	require.NoError(t, err)
	return prices
}

func TestTimeIsCountedInTurnsAndOnlyOnce(t *testing.T) {
	approved := Step{Kind: StepTool, Start: second(1), End: second(9), Approval: Approval{Wait: 4 * time.Second}}
	root := &Agent{ID: "root", Steps: []Step{turnStep("1", 0, 10), approved, approved, turnStep("2", 100, 105)}}
	child := &Agent{ID: "child", ParentID: "root", Steps: []Step{turnStep("3", 8, 20)}}
	Arrange([]*Agent{root, child}).Derive(price.Table{}, time.Time{})
	assert.Equal(t, 15*time.Second, root.Active)
	assert.Equal(t, 25*time.Second, root.TotalActive)
	assert.Equal(t, 4*time.Second, root.ApprovalWait)
}

func TestALaterPriceAppliesToThePast(t *testing.T) {
	summary := modelStep("", 3, 5e6)
	summary.Background, summary.Effort = true, "minimal"
	root := &Agent{ID: "root", SessionID: "root", Steps: []Step{turnStep("1", 0, 9), modelStep("1", 2, 1e6), summary}}
	reviewer := &Agent{ID: "reviewer", Side: event.Guardian, ServesID: "root", Steps: []Step{modelStep("2", 5, 2e6)}}
	tree := Arrange([]*Agent{root, reviewer})

	tree.Derive(price.Table{}, time.Time{})
	assert.Equal(t, Cost{Unpriced: 3}, tree.Spent())
	assert.Equal(t, []string{"m"}, tree.UnpricedModels())

	tree.Derive(dollarPrices(t), time.Time{})
	assert.Equal(t, Cost{USD: 1, Priced: 1}, root.OwnCost)
	assert.Equal(t, root.OwnCost, root.Steps[0].Cost)
	assert.Empty(t, root.Effort)
	assert.Equal(t, Cost{USD: 3, Priced: 2}, tree.Sessions[0].Cost)
	assert.Equal(t, Cost{USD: 8, Priced: 3}, tree.Spent())
	assert.Empty(t, tree.UnpricedModels())
}

func TestWaitsThatTimedOutAreCounted(t *testing.T) {
	root := &Agent{ID: "root", Steps: []Step{waitStep("1", 1, 10, true), waitStep("1", 12, 20, false), waitStep("2", 21, 30, true)}}
	Arrange([]*Agent{root}).Derive(dollarPrices(t), time.Time{})
	assert.Equal(t, 2, root.TimedOutWaits)
}

func TestAnAgentRunsWhileItOrADescendantIsHeard(t *testing.T) {
	open := turnStep("1", 0, 1)
	open.Open = true
	root := &Agent{ID: "root", Outcome: "incomplete", LastSeen: second(1), Steps: []Step{open}}
	child := &Agent{ID: "child", ParentID: "root", Outcome: "completed", LastSeen: second(3600)}
	tree := Arrange([]*Agent{root, child})
	for now, want := range map[time.Time]string{second(3601): StateRunning, second(3600).Add(RunningWindow): "incomplete", {}: "incomplete"} {
		tree.Derive(price.Table{}, now)
		assert.Equal(t, want, root.State)
		assert.Equal(t, want == StateRunning, tree.Sessions[0].Running)
		assert.Equal(t, "completed", child.State)
	}
}

func TestAgentsThatServeEachOtherAreNotLost(t *testing.T) {
	tree := Arrange([]*Agent{{ID: "a", ServesID: "b"}, {ID: "b", ServesID: "a"}, {ID: "c", ServesID: "c"}})
	var agents []*Agent
	for _, session := range tree.Sessions {
		agents = slices.AppendSeq(agents, session.Agents())
	}
	assert.Len(t, agents, 3)
}

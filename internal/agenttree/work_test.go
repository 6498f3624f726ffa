package agenttree

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// dollarTurn is a turn with one model call that costs some dollars, and with other calls.
func dollarTurn(id string, dollars int64, calls ...Step) []Step {
	steps := []Step{turnStep(id, 0, 1), modelStep(id, 1, dollars*1e6)}
	for _, call := range calls {
		call.TurnID = id
		steps = append(steps, call)
	}
	return steps
}

func sentBy(agent, call string, turn []Step) []Step {
	turn[0].Sender = Sender{agent, call}
	return turn
}

func agentWith(id, parent string, turns ...[]Step) *Agent {
	agent := &Agent{ID: id, ParentID: parent, SessionID: "root"}
	for _, turn := range turns {
		agent.Steps = append(agent.Steps, turn...)
	}
	return agent
}

// unstartedCosts returns the dollars of each Work that nothing started, by its turn's ID.
func unstartedCosts(t *testing.T, agents ...*Agent) map[string]float64 {
	t.Helper()
	tree := Arrange(agents)
	tree.Derive(dollarPrices(t), time.Time{})
	costs := map[string]float64{}
	for _, work := range tree.Sessions[0].Works().All {
		if work.StartedBy == nil {
			costs[work.Turn.TurnID] = work.Cost.USD
		}
	}
	return costs
}

func TestATurnsWorkHasItsSpawnsAndFollowUpsAtAnyDepth(t *testing.T) {
	root := agentWith("root", "",
		dollarTurn("first", 1, Step{Kind: StepSpawn, CallID: "spawn", ChildID: "child"}),
		dollarTurn("second", 2, Step{Kind: StepTool, CallID: "follow-up"}))
	child := agentWith("child", "root",
		dollarTurn("spawned", 4),
		sentBy("root", "follow-up", dollarTurn("sent", 8, Step{Kind: StepSpawn, CallID: "spawn", ChildID: "grandchild"})),
		dollarTurn("unproven", 16))
	grandchild := agentWith("grandchild", "child", dollarTurn("deep", 32))
	assert.Equal(t, map[string]float64{"first": 1 + 4, "second": 2 + 8 + 32, "unproven": 16}, unstartedCosts(t, root, child, grandchild))
}

func TestATurnWhoseCallIsUnknownIsInTheWorkOfTheRootThatItNames(t *testing.T) {
	followUp := dollarTurn("follow-up", 4)
	followUp[0].RootTurnID = "second"
	root := agentWith("root", "", dollarTurn("first", 1), dollarTurn("second", 2))
	assert.Equal(t, map[string]float64{"first": 1, "second": 2 + 4}, unstartedCosts(t, root, agentWith("child", "root", followUp)))
}

func TestACallIDThatSeveralTurnsHaveStartsNothing(t *testing.T) {
	call := Step{Kind: StepTool, CallID: "same"}
	root := agentWith("root", "", dollarTurn("first", 1, call), dollarTurn("second", 2, call), dollarTurn("third", 4, call))
	child := agentWith("child", "root", sentBy("root", "same", dollarTurn("sent", 8)))
	assert.Equal(t, map[string]float64{"first": 1, "second": 2, "third": 4, "sent": 8}, unstartedCosts(t, root, child))
}

func TestTurnsThatStartedEachOtherAreCountedOnce(t *testing.T) {
	call := Step{Kind: StepTool, CallID: "call"}
	root := agentWith("root", "", sentBy("child", "call", dollarTurn("one", 1, call)))
	child := agentWith("child", "root", sentBy("root", "call", dollarTurn("other", 2, call)))
	assert.Equal(t, map[string]float64{"other": 3}, unstartedCosts(t, root, child))
}

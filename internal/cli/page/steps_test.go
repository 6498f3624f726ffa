package page

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

func outlineOf(steps ...agenttree.Step) []string {
	root := viewtest.Root("root")
	root.Steps = steps
	var lines []string
	for _, s := range NewSession(viewtest.Session(root)).Agents[0].Steps {
		lines = append(lines, strings.Repeat(" ", s.Depth)+s.ID)
	}
	return lines
}

func TestCallsAreListedUnderTheirTurnAndScript(t *testing.T) {
	assert.Equal(t,
		[]string{"turn.t1@0", " call.z@0", "  call.inner@0", " model.0.0@0", "turn.t2@0", " call.a@0", " call.a@0~2", "call.loose@0"},
		outlineOf(
			agenttree.Step{Kind: agenttree.StepTool, CallID: "loose", TurnID: "unheard of"},
			agenttree.Step{Kind: agenttree.StepTurn, TurnID: "t1"},
			agenttree.Step{Kind: agenttree.StepTurn, TurnID: "t2"},
			agenttree.Step{Kind: agenttree.StepTool, CallID: "a", TurnID: "t2"},
			agenttree.Step{Kind: agenttree.StepTool, CallID: "z", TurnID: "t1"},
			agenttree.Step{Kind: agenttree.StepModel, TurnID: "t1"},
			agenttree.Step{Kind: agenttree.StepSpawn, CallID: "inner", ScriptCallID: "z"},
			agenttree.Step{Kind: agenttree.StepWait, CallID: "a", TurnID: "t2"},
		))
}

func TestScriptsThatNameEachOtherLoseNoStep(t *testing.T) {
	assert.Equal(t, []string{"call.a@0", "call.b@0", "call.self@0"}, outlineOf(
		agenttree.Step{Kind: agenttree.StepTool, CallID: "a", ScriptCallID: "b"},
		agenttree.Step{Kind: agenttree.StepTool, CallID: "b", ScriptCallID: "a"},
		agenttree.Step{Kind: agenttree.StepTool, CallID: "self", ScriptCallID: "self"},
	))
}

func TestFollowUpLeadsToItsCallOnlyIfOneCallHasTheID(t *testing.T) {
	for calls, want := range []string{"", "call.send@0", ""} {
		t.Run(fmt.Sprint(calls), func(t *testing.T) {
			root := viewtest.Root("root")
			viewtest.Spawn(root, "a").Steps[0].Sender = agenttree.Sender{AgentID: "root", CallID: "send"}
			for range calls {
				root.Steps = append(root.Steps, agenttree.Step{Kind: agenttree.StepTool, CallID: "send"})
			}
			turn := NewSession(viewtest.Session(root)).Agents[1].Steps[0]
			assert.Equal(t, "root", turn.SenderID)
			assert.Equal(t, want, turn.SenderStep)
		})
	}
}

func TestTheTurnsOfAPartlyKnownSessionAreMarkedAsTooLow(t *testing.T) {
	for _, isPartial := range []bool{false, true} {
		root := viewtest.Root("root")
		viewtest.Spawn(root, "a")
		root.Steps[len(root.Steps)-1].TurnID = root.Steps[0].TurnID
		session := viewtest.Session(root)
		session.Partial = isPartial
		viewtest.Tree(session)
		turn := NewSession(session).Agents[0].Steps[0]
		assert.Equal(t, isPartial, turn.Cost.Partial)
		assert.Equal(t, isPartial, turn.WithSubagents.Partial)
	}
}

func TestAWaitForApprovalIsNotTheRunningTimeOfItsScriptOrItsModelCall(t *testing.T) {
	at := func(seconds int64) time.Time { return time.Unix(1e9+seconds, 0) }
	agent := &agenttree.Agent{Steps: []agenttree.Step{
		{Kind: agenttree.StepModel, Start: at(0), Answered: at(3), End: at(7205)},
		{Kind: agenttree.StepTool, Name: "exec", Start: at(3), End: at(7205)},
		{Kind: agenttree.StepTool, Name: "exec_command", Start: at(4), End: at(7205), Approval: agenttree.Approval{Wait: 2 * time.Hour}},
	}}
	tree := agenttree.Tree{Sessions: []*agenttree.Session{{Tops: []*agenttree.Agent{agent}}}}
	tree.Derive(price.Table{}, time.Time{})
	var ranMS []int64
	for _, s := range NewSession(tree.Sessions[0]).Agents[0].Steps {
		ranMS = append(ranMS, s.To-s.From-s.QueuedMS-s.ApprovalMS)
	}
	assert.Equal(t, []int64{3000, 2000, 1000}, ranMS)
}

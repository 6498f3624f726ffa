package agenttree

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

var exitedWith1 = event.Cause{Type: event.NonzeroExit, ExitCode: 1}

// afterCalls plays a letter for each call: a command (c), a patch (p), or a poll (w). A capital
// fails. A call after "+" runs beside the one before, and "|" begins another turn.
func afterCalls(calls string) *Agent {
	tools := map[string]string{"c": event.CommandToolName, "p": "apply_patch", "w": event.PollToolName}
	agent := &Agent{}
	agent.Tally = Tally{}.clone()
	at := time.Unix(1e9, 0)
	for turn := range strings.SplitSeq(calls, "|") {
		id := at.String()
		agent.add(&Step{Kind: StepTurn, TurnID: id}, price.Table{})
		for letter := range strings.SplitSeq(turn, "") {
			if letter == "+" {
				at = at.Add(-time.Second)
				continue
			}
			call := Step{Kind: StepTool, Name: tools[strings.ToLower(letter)], TurnID: id, Start: at, End: at.Add(time.Second)}
			if letter == strings.ToUpper(letter) {
				call.Cause = exitedWith1
			}
			agent.add(&call, price.Table{})
			at = call.End
		}
	}
	return agent
}

func TestAnAgentIsStuckOnlyIfOneToolFailsAgainAndAgain(t *testing.T) {
	for calls, want := range map[string]struct {
		failed, failing int
		stuck           bool
	}{
		"CCCC":        {4, 4, false},
		"CCCCC":       {5, 5, true},
		"CCCCCc":      {5, 0, false},
		"CCCCCCCCCCc": {10, 0, true},
		"CCCCC|c":     {5, 0, true},
		"CCCCC|":      {5, 0, true},
		"CpCpCwCpC":   {5, 5, true},
		"PcPcPcPcP":   {5, 5, true},
		"CCCcCCCcCC":  {8, 2, false},
		"C+C+C+C+C":   {5, 1, false},
		"CCC|CCC":     {6, 3, false},
	} {
		agent := afterCalls(calls)
		assert.Equal(t, want.failed, agent.FailedCalls(), calls)
		assert.Equal(t, want.failing, agent.Failing().Length, calls)
		assert.Equal(t, want.stuck, agent.WentWrong(), calls)
		assert.Equal(t, want.stuck, agent.Problems()[0].WentWrong, calls)
	}
}

func TestAPollKeepsAFailureOnlyIfNoCommandHasIt(t *testing.T) {
	poll := func(process int64) Step { return Step{Name: event.PollToolName, Polled: process, Cause: exitedWith1} }
	folded := Tally{}.clone()
	folded.add(&Step{Kind: StepTool, Process: 3, Cause: exitedWith1}, price.Table{})
	steps := []Step{{Process: 1}, {Process: 2, Cause: exitedWith1}, poll(1), poll(0), poll(3), poll(4)}
	placeFailures(steps, &folded)
	var failed []int
	for i, step := range steps {
		if step.Cause == exitedWith1 {
			failed = append(failed, i)
		}
	}
	assert.Equal(t, []int{0, 1, 5}, failed)
}

package view

import (
	"math"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Story is what one agent did, and how much of it the user wants.
type Story struct {
	Session *agenttree.Session
	Agent   *agenttree.Agent
	// Did is not shortened.
	Did activity.Activity
	// Turn is the number of the only turn to show, or 0. The agent has it.
	Turn int
	// All means that nothing is to be shortened.
	All bool
}

// everyEntry keeps the start of each.
var everyEntry = activity.Extent{Entries: math.MaxInt32, Lines: activity.Short.Lines}

const (
	// With more than fewTurns, most are only in the table. maxWrongTurns is how many that went wrong stay open.
	fewTurns      = 3
	maxWrongTurns = 3
)

func turnOf(entry *rollout.Entry) agenttree.TurnKey {
	return agenttree.TranscriptTurnKey(entry.Turn, entry.TurnStart)
}

// chosen returns the entries of the turn that the user wants, or all.
func (s Story) chosen() activity.Activity {
	if s.Turn == 0 {
		return s.Did
	}
	wanted := activity.NewOutline(s.Agent, activity.Activity{}).Turns[s.Turn-1].Step.Turn()
	return s.Did.Only(func(entry *rollout.Entry) bool { return turnOf(entry) == wanted })
}

// told returns the entries that text has, and whether the turns are folded into a table. They are if they do not all fit.
func (s Story) told(turns []outlinedTurn) (did activity.Activity, isFolded bool) {
	did = s.chosen()
	fits := len(did.Entries) > 0 && (s.All || len(did.Entries) <= activity.Short.Entries)
	isFolded = s.Turn == 0 && len(turns) > 1 && !fits
	switch {
	case s.All:
		return did, isFolded
	case s.Turn != 0:
		return did.Shorten(everyEntry), false
	case isFolded && len(turns) > fewTurns:
		isClosed := s.closedTurns(turns)
		open := did.Only(func(entry *rollout.Entry) bool { return !isClosed[turnOf(entry)] })
		did.Entries = open.Entries
	}
	return did.Shorten(activity.Short), isFolded
}

// closedTurns are all but those that a reader looks for first: from the last prompt on, and the latest that went wrong.
func (s Story) closedTurns(turns []outlinedTurn) map[agenttree.TurnKey]bool {
	streak, isStuck := s.Agent.Stuck()
	closed := map[agenttree.TurnKey]bool{}
	hasLastPrompt := false
	wrongTurns := 0
	for _, turn := range slices.Backward(turns) {
		switch key := turn.Step.Turn(); {
		case !hasLastPrompt:
			hasLastPrompt = turn.Prompt() != nil
		case isStuck && key == streak.Turn():
		case turn.wentWrong() && wrongTurns < maxWrongTurns:
			wrongTurns++
		default:
			closed[key] = true
		}
	}
	return closed
}

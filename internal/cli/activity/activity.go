// Package activity reads what agents were asked, ran and answered from Codex's
// transcripts. All of it is content: it is read when someone asks, and only shown.
package activity

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Activity is what an agent did, or a part of that.
type Activity struct {
	Entries []Entry
	// Changes are those of every patch that was applied, also if Shorten leaves its entry out.
	Changes []rollout.Change
	// Notes say what could not be read, and why.
	Notes []string
}

// Entry is one of a transcript's, which may have been shortened.
type Entry struct {
	*rollout.Entry
	// Skipped counts the entries that are left out before it.
	Skipped int
	// These tell what is left out: the end of its text, and the start or the end of its output.
	TextCut, OutputStartCut, OutputEndCut bool
	// ApprovalWait is how long its call waited for a decision.
	ApprovalWait time.Duration
}

// Read has only notes if the transcript cannot be had.
func Read(ctx context.Context, agent *agenttree.Agent, source Source) Activity {
	return read(ctx, agent, source, nil)
}

// ReadWithOutputsOf is Read with the outputs of some calls alone, which leaves room for the entries of a far longer transcript.
func ReadWithOutputsOf(ctx context.Context, agent *agenttree.Agent, source Source, calls ...lineage.CallID) Activity {
	return read(ctx, agent, source, func(call lineage.CallID) bool { return slices.Contains(calls, call) })
}

func read(ctx context.Context, agent *agenttree.Agent, source Source, keepsOutput func(lineage.CallID) bool) (a Activity) {
	thread := lineage.AgentID(agent.ID)
	files, whyNone := source(thread)
	if len(files) == 0 {
		return Activity{Notes: []string{whyNone}}
	}
	own := map[agenttree.TurnKey]bool{}
	for i := range agent.Steps {
		own[agent.Steps[i].Turn()] = true
	}
	isOwn := func(id event.TurnID, start event.Time) bool { return own[agenttree.TranscriptTurnKey(id, start)] }
	content := rollout.NewContent(thread, isOwn)
	content.KeepsOutput = keepsOutput
	for _, file := range files {
		if err := file.Read(ctx, content.Begin()); err != nil {
			a.Notes = append(a.Notes, fmt.Sprintf("%s cannot be read to its end: %v.", file.Name, err))
		}
	}
	entries := content.Entries()
	if content.HasCopies && len(entries) == 0 {
		note := "It is a fork, and no ID tells its own turns from those that it copied. They are all in " + files[0].Name + "."
		a.Notes = append(a.Notes, note)
	}
	if content.Dropped > 0 {
		note := fmt.Sprintf("%d early entries, and any files that they changed, are too many to show. They are in %s.",
			content.Dropped, files[0].Name)
		a.Notes = append(a.Notes, note)
	}
	moveTasksToTheirTurns(agent, entries)
	waits := approvalWaits(agent)
	for _, entry := range entries {
		dropStyling(entry)
		call := callInTurn{agenttree.TranscriptTurnKey(entry.Turn, entry.TurnStart), string(entry.Call)}
		a.Entries = append(a.Entries, Entry{Entry: entry, ApprovalWait: waits[call]})
	}
	return a.Only(func(*rollout.Entry) bool { return true })
}

// moveTasksToTheirTurns gives a task that was written between two turns, as a goal is, to the turn that it began.
func moveTasksToTheirTurns(agent *agenttree.Agent, entries []*rollout.Entry) {
	ends := map[agenttree.TurnKey]time.Time{}
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.Kind == agenttree.StepTurn {
			ends[step.Turn()] = step.End
		}
	}
	for i := len(entries) - 2; i >= 0; i-- {
		entry := entries[i]
		next := entries[i+1]
		end, hasEnd := ends[agenttree.TranscriptTurnKey(entry.Turn, entry.TurnStart)]
		isBeforeAnyTurn := entry.Turn == "" && entry.TurnStart == 0
		// A line that is in no turn has the time of the last one that was.
		isAfterItsTurn := hasEnd && !entry.At.Local().Before(end)
		nextTurnLacksTask := next.TurnStart != entry.TurnStart && next.Kind != rollout.Task
		isOutsideTurns := isBeforeAnyTurn || isAfterItsTurn
		if entry.Kind == rollout.Task && nextTurnLacksTask && isOutsideTurns {
			entry.At = next.TurnStart
			entry.Turn = next.Turn
			entry.TurnStart = next.TurnStart
		}
	}
}

type callInTurn struct {
	turn agenttree.TurnKey
	call string
}

// approvalWaits gives none to the calls that share their ID, as with some providers.
func approvalWaits(agent *agenttree.Agent) map[callInTurn]time.Duration {
	waits := map[callInTurn]time.Duration{}
	for i := range agent.Steps {
		step := &agent.Steps[i]
		call := callInTurn{step.Turn(), step.CallID}
		if _, isShared := waits[call]; isShared {
			waits[call] = 0
		} else {
			waits[call] = step.Approval.Wait
		}
	}
	return waits
}

// dropStyling leaves a call's input as it is, since a code in it is part of what was run.
func dropStyling(e *rollout.Entry) {
	e.Output = terminal.AsSeen(e.Output)
	if e.Call == "" {
		e.Text = terminal.Unstyled(e.Text)
		e.Context = terminal.Unstyled(e.Context)
	}
}

// Only returns the entries that pass a test, and their changes.
func (a Activity) Only(wanted func(*rollout.Entry) bool) Activity {
	part := Activity{Notes: slices.Clip(a.Notes)}
	listed := map[rollout.Change]bool{}
	for _, entry := range a.Entries {
		if !wanted(entry.Entry) {
			continue
		}
		part.Entries = append(part.Entries, entry)
		for _, change := range entry.Changes {
			if entry.Status == "" && !listed[change] {
				listed[change] = true
				part.Changes = append(part.Changes, change)
			}
		}
	}
	if len(part.Entries)+len(part.Notes) == 0 {
		part.Notes = []string{"Its transcript has nothing of this."}
	}
	return part
}

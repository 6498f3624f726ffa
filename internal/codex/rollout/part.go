// Package rollout reads Codex's transcripts, which Codex calls rollouts, into
// values that have no content, or else into a Content that is only shown. It knows no database.
//
// A file can be read in pieces, and more than once. Each Part stands by itself,
// and what two have in common has equal IDs or keys.
package rollout

import (
	"cmp"
	"math/rand/v2"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// The types of this file are stored, by the names in their tags. Add fields, and change none.

// Part is what some lines in a row say of a thread.
type Part struct {
	Thread Thread `json:"thread"`
	Turns  []Turn `json:"turns,omitzero"`
	// Continues means that the thread's first lines are elsewhere, and Damaged that a line which may be of use was spoilt.
	Continues bool `json:"continues,omitzero"`
	Damaged   bool `json:"damaged,omitzero"`
	// File is the same for a file wherever it is kept, and Reading for the parts of one pass through it.
	File    Key     `json:"file,omitzero"`
	Reading Reading `json:"reading,omitzero"`
	// Reach is how many of the file's bytes had been read by the end of the part, or 0 if that is not known.
	Reach int64 `json:"reach,omitzero"`
	// Home is where the file was. It is 0 in the parts that were stored before homes were told apart.
	Home HomeID `json:"home,omitzero"`
	// Unreadable means that the rest of the file could not be read, and Cut that it is empty or ends in a torn line.
	// Both hold until a later part of the file says otherwise.
	Unreadable bool `json:"unreadable,omitzero"`
	Cut        bool `json:"cut,omitzero"`
}

// Version is raised in a release whose Reader makes something else of the same lines. Stored files are then read again.
const Version = 1

// Reading is one pass through a file from its first line, which goes on as the file grows.
// It is zero in the parts that were stored before the reader had a version.
type Reading struct {
	ID      int64 `json:"id"`
	Version int   `json:"version"`
}

// NewReading returns one that differs from all others.
func NewReading() Reading {
	return Reading{ID: rand.Int64(), Version: Version} //nolint:gosec // It is no secret.
}

// HomeID stands for one of Codex's homes in a history.
type HomeID int64

// Key is a hash that stands for something with no ID of its own.
type Key uint64

// Thread is a transcript's header.
type Thread struct {
	ID lineage.AgentID `json:"id"`
	// Session is its own ID for a root. Old releases name no child's.
	Session lineage.AgentID `json:"session,omitzero"`
	// Parent spawned it or, if it is a side thread, is the agent that it serves.
	Parent lineage.AgentID `json:"parent,omitzero"`
	// Source is the thread with copies of whose turns it may begin.
	Source  lineage.AgentID `json:"source,omitzero"`
	Traits  event.Traits    `json:"traits,omitzero"`
	Start   event.Time      `json:"start,omitzero"`
	Project project.Key     `json:"project,omitzero"`
	// Client is the program that began it, by the name that it gave Codex.
	Client string `json:"client,omitzero"`
	// Forked means that it began with another thread's context, whether or not it has copies of its turns.
	Forked bool `json:"forked,omitzero"`
	// Remote is the "owner/name" of a Project that is a path.
	Remote project.Key `json:"remote,omitzero"`
	// Unattended marks a root of `codex exec`, which never waits for a person.
	Unattended bool `json:"unattended,omitzero"`
}

// HasHeader reports that it is more than an ID from a file's name.
func (t *Thread) HasHeader() bool { return t.Session != "" || t.Parent != "" || t.Traits.Side != "" }

// Turn is a turn as far as it has been read, with only the calls that are new in its Part.
type Turn struct {
	// ID is empty in old files. Start then tells the thread's turns apart.
	ID event.TurnID `json:"id,omitzero"`
	event.Interval
	// Started means that the file has its first line, and Own that an ID proves it to be no copy.
	Started bool `json:"started,omitzero"`
	Own     bool `json:"own,omitzero"`
	// Hidden stands for a turn that is kept out. It has only its ID, by which its copies are still known.
	Hidden bool `json:"hidden,omitzero"`
	// Damaged means that a spoilt line is in it or follows it, so that it may have taken calls of the next turn.
	Damaged bool `json:"damaged,omitzero"`
	// Root is the first turn in the chain of work that led to this one, in any of the session's threads.
	// That is its own ID for a turn that no other led to. Old releases name none.
	Root event.TurnID `json:"root,omitzero"`
	// Asked means that it has a prompt, or follows a goal that its user has just set. ForGoal means that Codex began it for a goal.
	Asked   bool `json:"asked,omitzero"`
	ForGoal bool `json:"for_goal,omitzero"`
	// Answered means that a model did.
	Answered bool `json:"answered,omitzero"`
	// Asking is since when it has waited for the model, if it does.
	Asking event.Time `json:"asking,omitzero"`
	// Outcome is empty until it ends, and Incomplete if the file does not say how.
	Outcome event.Outcome `json:"outcome,omitzero"`
	Cause   event.Cause   `json:"cause,omitzero"`
	Model   string        `json:"model,omitzero"`
	Project project.Key   `json:"project,omitzero"`
	Branch  string        `json:"branch,omitzero"`
	Plans   Plans         `json:"plans,omitzero"`
	// Tiers are those in the thread's settings from its start until the next turn's, in order.
	Tiers []TierChoice `json:"tiers,omitzero"`

	ModelCalls []ModelCall `json:"model_calls,omitzero"`
	ToolCalls  []ToolCall  `json:"tool_calls,omitzero"`
}

// Update takes what another part says of the turn, but for its calls. That part may be behind, if it is from a copy of the file.
func (t *Turn) Update(more *Turn) {
	known := *t
	isFurther := more.End >= known.End || more.Outcome != ""
	if known.Outcome == "" && isFurther {
		*t = *more
		t.Start = min(cmp.Or(known.Start, more.Start), more.Start)
	}
	t.Started = known.Started || more.Started
	t.Own = known.Own || more.Own
	t.Root = cmp.Or(known.Root, more.Root)
	t.Asked = known.Asked || more.Asked
	t.ForGoal = known.ForGoal || more.ForGoal
	t.Answered = known.Answered || more.Answered
	t.Damaged = known.Damaged || more.Damaged
	t.Plans = known.Plans.With(more.Plans)
	t.Tiers = known.Tiers
	if len(more.Tiers) > len(known.Tiers) {
		t.Tiers = more.Tiers
	}
	t.ModelCalls = known.ModelCalls
	t.ToolCalls = known.ToolCalls
}

// ModelCall has no Tokens if the model answered and no usage was written.
type ModelCall struct {
	Key Key `json:"key"`
	event.Interval
	Model  event.Model  `json:"model,omitzero"`
	Tokens event.Tokens `json:"tokens,omitzero"`
	// Estimated means that the file lacks its tier or its cache writes.
	Estimated bool `json:"estimated,omitzero"`
	// Answered is when the answer was complete, if tools ran between then and End, which is when its usage was written.
	Answered event.Time `json:"answered,omitzero"`
	Prelude  Prelude    `json:"prelude,omitzero"`
}

// ToolCall is a call that has ended, or has spawned its Child.
type ToolCall struct {
	Key Key `json:"key"`
	event.Interval
	Tool     event.Tool      `json:"tool"`
	Cause    event.Cause     `json:"cause,omitzero"`
	Child    lineage.AgentID `json:"child,omitzero"`
	TimedOut bool            `json:"timed_out,omitzero"`
	// OutputBytes is the size of what the model was given, or 0 if that is not known.
	OutputBytes int64 `json:"output_bytes,omitzero"`
	// ChildTraits are what the spawn says of its child, whose own file may be missing.
	ChildTraits event.Traits `json:"child_traits,omitzero"`
	// Queued is how much of its time went to other calls, since outputs are written in the order of their calls.
	Queued time.Duration `json:"queued,omitzero"`
	// Approval is when it waited for a decision.
	Approval event.Interval `json:"approval,omitzero"`
	// Amends marks the repeat of a call from an earlier Part, with the Cause of a command that has failed since.
	Amends bool `json:"amends,omitzero"`
	// Declined is only in parts that were stored before a Cause could be Denied.
	Declined bool `json:"declined,omitzero"`
}

// Agents lists the threads that the part names. Some may be empty.
func (p *Part) Agents() []lineage.AgentID {
	agents := []lineage.AgentID{p.Thread.ID, p.Thread.Session, p.Thread.Parent, p.Thread.Source}
	for i := range p.Turns {
		for _, call := range p.Turns[i].ToolCalls {
			if call.Child != "" {
				agents = append(agents, call.Child)
			}
		}
	}
	return agents
}

// Hide keeps out the turns that began from one time until another, and reports whether any other is left.
func (p *Part) Hide(from, until time.Time) (shows bool) {
	for i, turn := range p.Turns {
		if IsWithin(turn.Start, from, until) {
			p.Turns[i] = Turn{ID: turn.ID, Hidden: true}
		}
		shows = shows || !p.Turns[i].Hidden
	}
	return shows
}

// IsWithin compares in milliseconds, as transcripts have no finer time.
func IsWithin(at event.Time, from, until time.Time) bool {
	return !at.Local().Before(from.Truncate(time.Millisecond)) && at.Local().Before(until)
}

// Records counts its header, turns and calls.
func (p *Part) Records() int {
	records := 1
	for i := range p.Turns {
		records += 1 + len(p.Turns[i].ModelCalls) + len(p.Turns[i].ToolCalls)
	}
	return records
}

// End is the time of the last line that was of use.
func (p *Part) End() event.Time {
	end := p.Thread.Start
	for i := range p.Turns {
		end = max(end, p.Turns[i].End)
	}
	return end
}

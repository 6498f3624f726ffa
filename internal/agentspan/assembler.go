package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Options are an Assembler's settings.
type Options struct {
	// Settle is how long a span waits for details from the other signal.
	Settle time.Duration
	// Timeout is the silence after which a session's open work is emitted.
	Timeout time.Duration
	// InteractiveTimeout replaces Timeout for a turn that may be waiting for a person.
	InteractiveTimeout time.Duration
	// ExitWait is the longest that a command which Codex left running waits, within its turn, for its exit code.
	ExitWait time.Duration
	// MaxBytes is the caller's bound on memory, of which nodes take only a share. With 0 there is none.
	MaxBytes int64
	// Unlogged says what becomes of work that spans show and no log does.
	Unlogged Unlogged
	// CodexStarted is when every Codex that sends here was last started, if that is known. Older work cannot go on.
	CodexStarted event.Time
	// Content makes turns wait for their prompts and answers.
	Content bool
	// Parent is the configured external parent, if any.
	Parent Parent
	// OmitOnInvalid drops a turn whose traceparent is invalid, and does not just skip the value.
	OmitOnInvalid bool
	// IgnoreParents emits every turn, whatever its external parent says.
	IgnoreParents bool
	// Stored makes the Assembler remember its changes until Save.
	Stored bool
	// Notice is called for each irregularity, with the offending value if there is one.
	Notice func(kind Notice, value string)
}

// Notice is an irregularity that is worth counting.
type Notice string

// The notices.
const (
	InvalidParent Notice = "invalid_parent"
	UnknownShape  Notice = "unknown_shape"
	NoAgent       Notice = "no_agent"
	Unsampled     Notice = "unsampled"
	// NoLog is a call that was left out, since another collector may have its log.
	NoLog Notice = "no_log"
	// TurnConflict is a second agent with a turn's ID.
	TurnConflict Notice = "turn_conflict"
	// Overflow is a session whose open work was emitted early, for want of memory.
	Overflow Notice = "overflow"
)

// Assembler holds what is known of one tenant's sessions.
//
// Invariants:
//   - A call is emitted once. It then leaves a tombstone, which stops its records from making it again.
//   - Bytes and Save see a change to a record only once tracker.update has been called for it.
//   - Nothing is decided in Add. Spans come only from an examination.
type Assembler struct {
	options Options

	sessions map[lineage.AgentID]*session
	agents   map[lineage.AgentID]*agent
	// unowned holds the work whose agent no record has named yet. It is not among the agents.
	unowned *agent

	seeds        map[string]*seed
	seedsChecked time.Time

	// turns has the emitted turns too. calls and chats have only what has not been emitted.
	turns map[lineage.SpanID]*turn
	calls map[lineage.SpanID]*call
	chats map[lineage.SpanID]*chat
	// loops finds an open turn by Codex's span of its latest loop.
	loops map[lineage.Span]*turn
	// callsIn finds a call by one of Codex's spans. It has nil for a span that two calls claim.
	callsIn map[lineage.Span]*call
	spawns  map[spawnKey]*call

	nodes      table[nodeKey, node]
	tombstones table[lineage.SpanID, struct{}]
	forgotten  table[lineage.SpanID, countedUntil]
	watermark  *watermark

	schedule schedule
	tracker  tracker

	// now and output belong to the exported method that is running.
	now    time.Time
	output []Span
}

// New returns an empty Assembler.
func New(options Options) *Assembler {
	if options.Notice == nil {
		options.Notice = func(Notice, string) {}
	}
	as := &Assembler{
		options:   options,
		sessions:  map[lineage.AgentID]*session{},
		agents:    map[lineage.AgentID]*agent{},
		unowned:   &agent{session: &session{}, launch: &launch{}},
		watermark: &watermark{},
		seeds:     map[string]*seed{},
		turns:     map[lineage.SpanID]*turn{},
		calls:     map[lineage.SpanID]*call{},
		chats:     map[lineage.SpanID]*chat{},
		loops:     map[lineage.Span]*turn{},
		callsIn:   map[lineage.Span]*call{},
		spawns:    map[spawnKey]*call{},
		tracker:   tracker{stored: options.Stored},
	}
	as.nodes = newNodes(&as.tracker)
	as.tombstones = newTombstones(&as.tracker)
	as.forgotten = newForgotten(&as.tracker)
	return as
}

// Add takes in events. The same event twice is as good as once.
func (as *Assembler) Add(now time.Time, events ...event.Event) {
	as.now = now
	for _, e := range events {
		as.merge(e)
	}
}

// Emit returns the spans that are ready, and forgets what is too old.
func (as *Assembler) Emit(now time.Time) []Span {
	as.now = now
	if as.unowned.session.isDue(now) {
		as.adopt()
	}
	as.examine(as.schedule.takeDue(now))
	as.expire()
	return as.takeOutput()
}

// Finish returns every span that has not been emitted.
func (as *Assembler) Finish(now time.Time) []Span {
	as.now = now
	as.adopt()
	as.close(as.schedule.all())
	as.dropUnowned(now)
	return as.takeOutput()
}

func (as *Assembler) takeOutput() []Span {
	output := as.output
	as.output = nil
	return output
}

// Bytes estimates the memory in use. It is 0 when nothing is remembered.
func (as *Assembler) Bytes() int64 { return as.tracker.bytes }

// OpenSessions returns how many sessions have work that has not been emitted.
func (as *Assembler) OpenSessions() (open int) {
	for _, s := range as.sessions {
		if s.hasOpenWork() {
			open++
		}
	}
	return open
}

// Profile is what is known of an agent, beside its spans.
type Profile struct {
	ID lineage.AgentID
	event.Traits
	// Serves is the agent that a side thread works for, where IDs prove it.
	Serves lineage.AgentID
	// Active covers the agent's logs and hooks.
	Active event.Interval
	// Asked is the start of its last request to the model, unless that failed.
	Asked event.Time
	// Unattended means that no person can answer it.
	Unattended bool
}

// Profiles returns every agent's profile, in no particular order.
func (as *Assembler) Profiles() []Profile {
	profiles := make([]Profile, 0, len(as.agents))
	for _, a := range as.agents {
		profile := Profile{
			ID:         a.id(),
			Traits:     a.description(),
			Serves:     a.serves,
			Active:     a.active,
			Unattended: a.launch.Unattended,
		}
		last := a.timeline.lastAttempt(a.active, func(a attempt) bool { return a.kind != spannedRequest })
		if !last.failed() {
			profile.Asked = last.Start
		}
		profiles = append(profiles, profile)
	}
	return profiles
}

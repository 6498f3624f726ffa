package agenttree

import (
	"math"
	"time"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Builder collects telemetry, raw or linked, and transcripts, in any order. Its
// memory follows the number of agents and calls.
type Builder struct {
	// ResultsElsewhere reports whether the numbers of some time may be in records that it does not get. It may be nil.
	ResultsElsewhere func(start, end time.Time) bool
	// Earlier has agents as earlier records show them, by ID. Their lineage counts for those that it hears of.
	Earlier map[string]*Agent
	// OnFinal is told of each step that Update or Advance folds away, once. It may be nil.
	OnFinal func(agent string, step Step)
	// KeptSteps is how many of the latest steps Update does not fold. There can be twice as many.
	KeptSteps int

	linker    *lineage.Linker
	assembler *agentspan.Assembler
	// now stands still, except in Update.
	now time.Time
	// spawns are kept back until the linker has their children.
	spawns      map[spawnKey]heldSpawn
	extras      extras
	facts       codex.Facts
	drafts      map[lineage.AgentID]draft
	transcripts transcripts
	// elsewhere has those of the homes that the tree is not about.
	elsewhere transcripts
	marks     []mark
	// holes are those among the marks that were folded away.
	holes []hole
	late  lateness
	// outdated is set once a record has changed what was final.
	outdated bool
}

type heldSpawn struct {
	*event.ToolResult
	came time.Time
}

// spawnKey is what makes two results the same record.
type spawnKey struct {
	result lineage.Result
	source event.Source
	serial string
}

// NewBuilder returns a Builder that accepts the named kinds of evidence, or
// every kind if none is named.
func NewBuilder(evidence []string) (*Builder, error) {
	accepted, err := lineage.AllEvidence.Parse(evidence...)
	if err != nil {
		return nil, err
	}
	if accepted == 0 {
		accepted = lineage.AllEvidence
	}
	return &Builder{
		KeptSteps:   keptSteps,
		linker:      lineage.New(lineage.Options{Evidence: accepted, MaxAgents: math.MaxInt, Retention: never}),
		assembler:   agentspan.New(agentspan.Options{IgnoreParents: true, Settle: settle, Timeout: never, InteractiveTimeout: never, MaxBytes: maxBytes}),
		now:         time.Unix(1, 0),
		extras:      newExtras(),
		late:        newLateness(),
		spawns:      map[spawnKey]heldSpawn{},
		drafts:      map[lineage.AgentID]draft{},
		transcripts: transcripts{},
	}, nil
}

// AddLogs reads a batch, which it does not keep, and returns how many of its records are Codex's.
func (b *Builder) AddLogs(logs plog.Logs) int {
	b.facts.Reset()
	for _, group := range logs.ResourceLogs().All() {
		b.facts.ReadStamps(group.Resource().Attributes())
		for _, scope := range group.ScopeLogs().All() {
			for _, record := range scope.LogRecords().All() {
				b.facts.ReadLog(record)
			}
		}
	}
	var events codex.Events
	events.ReadLogs(logs)
	return b.add(events.List)
}

// AddTraces reads a batch, which it does not keep, and returns how many of its spans are Codex's.
func (b *Builder) AddTraces(traces ptrace.Traces) int {
	b.facts.Reset()
	for _, group := range traces.ResourceSpans().All() {
		b.facts.ReadStamps(group.Resource().Attributes())
		for _, scope := range group.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				b.facts.ReadSpan(span)
			}
		}
	}
	var events codex.Events
	events.ReadTraces(traces)
	return b.add(events.List)
}

// AddTranscript takes the parts of each file in their order.
func (b *Builder) AddTranscript(part *rollout.Part) { b.transcripts.add(part) }

func (b *Builder) add(events []event.Event) int {
	b.linker.Learn("", b.now, b.facts.List)
	for _, e := range events {
		b.addEvent(e)
	}
	return b.facts.Records
}

// addEvent keeps lineage from the assembler: earlier stamps count only through the linker.
func (b *Builder) addEvent(e event.Event) {
	b.extras.add(e)
	if b.late.noteEvent(e) {
		b.outdated = true
	}
	if m, isMark := markOf(e); isMark {
		b.marks = append(b.marks, m)
	}
	switch e := e.(type) {
	case *event.Heard:
		e.Emitter = stamp.Unknown(e.Emitter.Agent)
	case *event.ToolResult:
		if e.Tool.Kind == event.SpawnTool {
			b.spawns[spawnKey{e.Result, e.Source, e.Serial}] = heldSpawn{e, b.now}
			return
		}
	}
	b.assembler.Add(b.now, e)
}

// Build returns the tree. The Builder is then spent.
func (b *Builder) Build() *Tree {
	verdicts := b.link(0)
	addSteps(b.drafts, b.assembler.Finish(b.now))
	tree := b.assemble(verdicts, b.drafts)
	b.markPartial(tree, findHoles(tree, b.marks))
	tree.Derive(price.Table{}, time.Time{})
	return tree
}

// link gives the assembler the verdicts, and the spawns that have their children or have waited for them.
func (b *Builder) link(wait time.Duration) map[lineage.AgentID]lineage.Verdict {
	b.linker.Learn("", b.now, b.transcripts.facts())
	verdicts := b.verdicts()
	for _, verdict := range verdicts {
		b.assembler.Add(b.now, &event.Heard{Emitter: stamp.Emitter{Verdict: verdict}})
	}
	for key, spawn := range b.spawns {
		if fate := b.fate(spawn.ToolResult); fate.Status != stamp.Unlinked || b.now.Sub(spawn.came) >= wait {
			spawn.Spawn = fate
			b.assembler.Add(b.now, spawn.ToolResult)
			delete(b.spawns, key)
		}
	}
	return verdicts
}

// verdicts covers the agents that were heard or have a proven edge, and their
// ancestors. An ID that only some output mentions is no agent.
func (b *Builder) verdicts() map[lineage.AgentID]lineage.Verdict {
	verdicts := map[lineage.AgentID]lineage.Verdict{}
	include := func(id lineage.AgentID) {
		if id != "" {
			verdicts[id] = b.linker.Verdict("", id)
		}
	}
	profiles := b.assembler.Profiles()
	for _, profile := range profiles {
		b.recall(string(profile.ID))
	}
	for id := range b.transcripts {
		b.recall(string(id))
	}
	for _, profile := range profiles {
		include(profile.ID)
	}
	for id, t := range b.transcripts {
		if !t.isOnlyImported() {
			include(id)
		}
	}
	for verdict := range b.linker.Verdicts("") {
		if verdict.Session != "" || verdict.Parent != "" || verdict.Conflict {
			include(verdict.Agent)
			include(verdict.Parent)
		}
	}
	return verdicts
}

// recall takes what earlier records proved of an agent and its ancestors, as it would a stamp.
func (b *Builder) recall(id string) {
	for a := b.Earlier[id]; a != nil; a = b.Earlier[a.ParentID] {
		evidence, _ := lineage.AllEvidence.Parse(a.Evidence)
		b.linker.Learn("", b.now, stamp.Emitter{Verdict: lineage.Verdict{
			Agent: lineage.AgentID(a.ID), Session: lineage.AgentID(a.SessionID), Parent: lineage.AgentID(a.ParentID),
			Call: lineage.CallID(a.SpawnCallID), Scope: lineage.Scope(a.Scope), Evidence: evidence,
		}}.AppendFacts(nil))
	}
}

func (b *Builder) fate(e *event.ToolResult) stamp.Spawn {
	if e.Cause.Type == event.SpawnRefused {
		return stamp.Spawn{Status: stamp.Failed}
	}
	child, _ := b.linker.ChildOf("", e.Result)
	if child == "" && e.Spawn.Child != "" {
		// The evidence may be in a file that has been rotated away.
		stamped := e.Result
		stamped.Child = e.Spawn.Child
		child, _ = b.linker.ChildOf("", stamped)
	}
	if child == "" {
		return stamp.Spawn{Status: stamp.Unlinked}
	}
	return stamp.Spawn{Status: stamp.Linked, Child: child}
}

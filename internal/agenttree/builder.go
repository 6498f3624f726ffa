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

// Builder collects telemetry, raw or linked, and transcripts, in any order. Its memory follows the number of agents and calls.
//
// A record that is added twice counts once. Only the linker decides on lineage: the stamps of an earlier collector
// and the IDs in a transcript are evidence for it, and never reach a tree directly.
//
// A Builder gives one tree through Build, or a series of trees through Update. It is not safe for concurrent use.
type Builder struct {
	// ResultsElsewhere reports whether records that the Builder does not get may have tool results from a period.
	// Such results can explain a hole in the sequence numbers. It may be nil.
	ResultsElsewhere func(start, end time.Time) bool
	// Earlier has agents as earlier records show them, by ID. An agent's lineage there counts once the Builder has a record of it.
	Earlier map[string]*Agent
	// OnFold is called once for each step that Update or Advance folds. It may be nil.
	OnFold func(agent string, step Step)
	// KeptSteps is how many of the latest steps a fold leaves. Twice as many can gather before the next fold. It must be positive.
	KeptSteps int

	linker    *lineage.Linker
	assembler *agentspan.Assembler
	// now is the clock of the linker and the assembler. Only Update and Advance move it.
	now time.Time
	// facts is a buffer for the evidence in one batch.
	facts codex.Facts
	// heldSpawns are kept from the assembler until the linker has their children.
	heldSpawns map[spawnKey]heldSpawn
	extras     extras
	drafts     map[lineage.AgentID]draft

	transcripts transcripts
	// elsewhere has the transcripts in the homes that the tree is not about.
	elsewhere transcripts

	// sequence has the numbered results and the starts of threads, among which findHoles looks.
	sequence []sequenceEntry
	// oldHoles are the holes among the entries that trimSequence has dropped.
	oldHoles []hole

	lateness lateness
	// outdated is set for good once a record has changed what was final.
	outdated bool
}

const (
	// settle is how long, under Update, a call waits for its other record.
	settle = 10 * time.Second
	// never is so long that no silence ends a turn, and the linker forgets no agent.
	never = 10 * 365 * 24 * time.Hour
	// maxAssemblerBytes bounds what the assembler keeps of Codex's spans under Update.
	maxAssemblerBytes = 128 << 20
)

// NewBuilder returns a Builder that accepts the named kinds of evidence, or every kind if none is named.
func NewBuilder(evidence []string) (*Builder, error) {
	accepted, err := lineage.AllEvidence.Parse(evidence...)
	if err != nil {
		return nil, err
	}
	if accepted == 0 {
		accepted = lineage.AllEvidence
	}
	linker := lineage.New(lineage.Options{
		Evidence:  accepted,
		MaxAgents: math.MaxInt,
		Retention: never,
	})
	assembler := agentspan.New(agentspan.Options{
		IgnoreParents:      true,
		Unlogged:           agentspan.CountUnlogged,
		Settle:             settle,
		Timeout:            never,
		InteractiveTimeout: never,
		MaxBytes:           maxAssemblerBytes,
	})
	return &Builder{
		KeptSteps:   keptSteps,
		linker:      linker,
		assembler:   assembler,
		now:         time.Unix(1, 0),
		heldSpawns:  map[spawnKey]heldSpawn{},
		extras:      newExtras(),
		drafts:      map[lineage.AgentID]draft{},
		transcripts: transcripts{},
		lateness:    newLateness(),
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
	b.addBatch(b.facts.List, events.List)
	return b.facts.Records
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
	b.addBatch(b.facts.List, events.List)
	return b.facts.Records
}

// AddTranscript takes a part of a transcript. The parts of each file must come in their order.
func (b *Builder) AddTranscript(part *rollout.Part) { b.transcripts.add(part) }

func (b *Builder) addBatch(facts []lineage.Fact, events []event.Event) {
	b.linker.Learn("", b.now, facts)
	for _, e := range events {
		b.addEvent(e)
	}
}

func (b *Builder) addEvent(e event.Event) {
	b.extras.add(e)
	isLate := b.lateness.noteEvent(e)
	if isLate {
		b.outdated = true
	}
	if entry, ok := sequenceEntryOf(e); ok {
		b.sequence = append(b.sequence, entry)
	}
	// The assembler must get lineage from link alone, so an earlier collector's stamps are kept from it.
	switch e := e.(type) {
	case *event.Sighting:
		e.Emitter = stamp.Unknown(e.Emitter.Agent)
	case *event.ToolResult:
		if e.Tool.Kind == event.SpawnTool {
			b.holdSpawn(e)
			return
		}
	}
	b.assembler.Add(b.now, e)
}

// Build returns the tree of all that was added. It waits for nothing and folds nothing. The Builder cannot be used afterwards.
func (b *Builder) Build() *Tree {
	verdicts := b.link(0)
	addSpans(b.drafts, b.assembler.Finish(b.now))
	tree := b.assemble(verdicts, b.drafts)
	b.markHoles(tree, findHoles(tree, b.sequence))
	tree.Derive(price.Table{}, time.Time{})
	return tree
}

package agenttree

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// This file asks the linker which call spawned each agent, and passes the answers on to the assembler.

// verdictsByAgent has the linker's verdict on each agent that belongs in the tree.
type verdictsByAgent map[lineage.AgentID]lineage.Verdict

// heldSpawn is the result of a spawn call that the assembler does not have yet.
type heldSpawn struct {
	result *event.ToolResult
	// since is by the Builder's clock.
	since time.Time
}

// spawnKey is equal for two results that are the same record.
type spawnKey struct {
	result lineage.Result
	source event.Source
	serial string
}

func (b *Builder) holdSpawn(e *event.ToolResult) {
	key := spawnKey{result: e.Result, source: e.Source, serial: e.Serial}
	b.heldSpawns[key] = heldSpawn{result: e, since: b.now}
}

// link works out the verdicts and gives them to the assembler. A spawn with no child yet is held for at most maxWait.
func (b *Builder) link(maxWait time.Duration) verdictsByAgent {
	b.transcripts.findOwnTurns()
	b.transcripts.findRoots()
	b.linker.Learn("", b.now, b.transcripts.facts())
	verdicts := b.verdicts()
	for _, verdict := range verdicts {
		b.assembler.Add(b.now, &event.Sighting{Emitter: stamp.Emitter{Verdict: verdict}})
	}
	b.releaseSpawns(maxWait)
	return verdicts
}

// releaseSpawns gives the assembler the spawns that are linked, were refused, or have waited long enough.
func (b *Builder) releaseSpawns(maxWait time.Duration) {
	for key, held := range b.heldSpawns {
		spawn := b.spawnOf(held.result)
		awaitsChild := spawn.Status == stamp.Unlinked && b.now.Sub(held.since) < maxWait
		if awaitsChild {
			continue
		}
		held.result.Spawn = spawn
		b.assembler.Add(b.now, held.result)
		delete(b.heldSpawns, key)
	}
}

// spawnOf returns what the linker knows of a spawn call so far.
func (b *Builder) spawnOf(e *event.ToolResult) stamp.Spawn {
	if e.Cause.Type == event.SpawnRefused {
		return stamp.Spawn{Status: stamp.Failed}
	}
	child, _ := b.linker.ChildOf("", e.Result)
	if child == "" && e.Spawn.Child != "" {
		// An earlier collector stamped the child. Its evidence may be in a file that has been rotated away.
		stamped := e.Result
		stamped.Child = e.Spawn.Child
		child, _ = b.linker.ChildOf("", stamped)
	}
	if child == "" {
		return stamp.Spawn{Status: stamp.Unlinked}
	}
	return stamp.Spawn{Status: stamp.Linked, Child: child}
}

// verdicts covers the agents that have a record or a proven edge, and their ancestors.
// An ID that only some output mentions is no agent.
func (b *Builder) verdicts() verdictsByAgent {
	profiles := b.assembler.Profiles()
	for _, profile := range profiles {
		b.learnEarlierLineage(profile.ID)
	}
	for id := range b.transcripts {
		b.learnEarlierLineage(id)
	}

	verdicts := verdictsByAgent{}
	include := func(id lineage.AgentID) {
		if id != "" {
			verdicts[id] = b.linker.Verdict("", id)
		}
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
		hasLineage := verdict.Session != "" || verdict.Parent != "" || verdict.Conflict
		if hasLineage {
			include(verdict.Agent)
			include(verdict.Parent)
		}
	}
	return verdicts
}

// learnEarlierLineage gives the linker what earlier records proved of an agent and its ancestors, in the form of stamps.
func (b *Builder) learnEarlierLineage(id lineage.AgentID) {
	for a := b.Earlier[string(id)]; a != nil; a = b.Earlier[a.ParentID] {
		evidence, _ := lineage.AllEvidence.Parse(a.Evidence)
		stamped := stamp.Emitter{Verdict: lineage.Verdict{
			Agent:    lineage.AgentID(a.ID),
			Session:  lineage.AgentID(a.SessionID),
			Parent:   lineage.AgentID(a.ParentID),
			Call:     lineage.CallID(a.SpawnCallID),
			Scope:    lineage.Scope(a.Scope),
			Evidence: evidence,
		}}
		b.linker.Learn("", b.now, stamped.AppendFacts(nil))
	}
}

// facts returns what the transcripts' headers and own turns say of lineage. It must follow findOwnTurns.
func (all transcripts) facts() (facts []lineage.Fact) {
	for id, t := range all {
		if t.isOnlyImported() {
			continue
		}
		facts = append(facts, lineage.Fact{Kind: lineage.Seen, Agent: id})
		if t.Traits.Side == "" {
			facts = append(facts, lineage.Fact{Kind: lineage.Announced, Agent: t.Parent, Other: id})
		}
		// A parent knows the session better than a child that was resumed by itself.
		if all[t.Parent] == nil {
			facts = append(facts, lineage.Fact{Kind: lineage.Member, Agent: id, Other: t.Session})
		}
		for turn, spawn := range t.spawns {
			// A fork may have a copied turn that is mistaken for its own, and must not get the child that was spawned there.
			cannotBeCopy := t.Source == "" || turn.Own
			child := all[spawn.Child]
			childAgrees := child != nil && child.Parent == id
			if cannotBeCopy || childAgrees {
				facts = append(facts, lineage.Fact{
					Kind:     lineage.Proven,
					Evidence: lineage.Transcript,
					Agent:    id,
					Call:     spawn.Tool.Call,
					Other:    spawn.Child,
				})
			}
		}
	}
	return facts
}

package agenttree

import (
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Checkpoint is all that a Builder knows, if it has had transcripts alone: the linker learns from those again at each
// Update. Its size follows the number of turns, and eight bytes for each call. Package snapshot can save it.
type Checkpoint struct {
	transcripts transcripts
	drafts      map[lineage.AgentID]draft
}

// Checkpoint shares the Builder's memory, and so is valid until that is used again.
func (b *Builder) Checkpoint() Checkpoint {
	return Checkpoint{transcripts: b.transcripts, drafts: b.drafts}
}

// Resume makes a new Builder go on from a checkpoint. What was folded keeps the costs that it had then.
func (b *Builder) Resume(from Checkpoint) {
	b.transcripts = from.transcripts
	b.drafts = from.drafts
}

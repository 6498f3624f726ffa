package history

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// checkpoint is a tail of transcripts, as it was when calls last became final. Chunks that came later are read again.
// It is stored by the names of its fields, so a change to it takes a new indexVersion.
type checkpoint struct {
	Builder agenttree.Checkpoint
	// Read has the chunks that the builder has had.
	Read   []chunkID
	Agents []savedProgress
}

// savedProgress is the agentProgress of an agent whose rows have been written.
type savedProgress struct {
	Agent       string
	Final       int
	LastTurn    agenttree.TurnKey
	LastProject project.Key
	LastBranch  string
}

// saveCheckpoint must be called in the transaction that has written the tail's rows.
func (tl *tail) saveCheckpoint(t *transaction) {
	saved := checkpoint{Builder: tl.reader.builder.Checkpoint(), Read: tl.reader.readChunks}
	for agent, p := range tl.progress {
		saved.Agents = append(saved.Agents, savedProgress{
			Agent:       agent,
			Final:       p.finalCalls,
			LastTurn:    p.lastTurn,
			LastProject: p.lastPlace.project,
			LastBranch:  p.lastPlace.branch,
		})
	}
	data, err := cbor.Marshal(saved)
	t.ok(err)
	t.exec(`INSERT OR REPLACE INTO checkpoint VALUES (?, ?)`, tl.reader.bundle, compress(data))
}

// resume makes a tail that has just started go on from the bundle's checkpoint. The revision is that of the bundle's rows.
// A checkpoint that cannot be read is ignored, which only costs the time to read the records.
func (tl *tail) resume(t *transaction, revision Revision) {
	stored := column[[]byte](t, `SELECT state FROM checkpoint WHERE bundle = ?`, tl.reader.bundle)
	if len(stored) == 0 {
		return
	}
	data, err := decompress(stored[0])
	if err != nil {
		return
	}
	var saved checkpoint
	if cborDecoder().Unmarshal(data, &saved) != nil {
		return
	}
	tl.reader.builder.Resume(saved.Builder)
	tl.reader.readChunks = saved.Read
	tl.revision = revision
	for _, p := range saved.Agents {
		tl.progress[p.Agent] = &agentProgress{
			begun:      true,
			finalCalls: p.Final,
			lastTurn:   p.LastTurn,
			lastPlace:  place{p.LastProject, p.LastBranch},
		}
	}
}

package history

import (
	"github.com/fxamacker/cbor/v2"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// checkpoint is a tail of transcripts, as it was when calls last became final. Chunks that came later are read again.
// It is stored, so a change to it takes a new indexVersion.
type checkpoint struct {
	Builder agenttree.Checkpoint
	Read    []chunkID
	Agents  []savedProgress
}

// savedProgress is that of an agent whose rows have been written.
type savedProgress struct {
	Agent       string
	Final       int
	LastTurn    agenttree.TurnKey
	LastProject project.Key
	LastBranch  string
}

// saveCheckpoint is due in the transaction that has written the tail's rows.
func (tl *tail) saveCheckpoint(t *transaction) {
	saved := checkpoint{Builder: tl.reader.builder.Checkpoint(), Read: tl.reader.read}
	for agent, p := range tl.progress {
		saved.Agents = append(saved.Agents, savedProgress{agent, p.final, p.lastTurn, p.lastPlace.project, p.lastPlace.branch})
	}
	data, err := cbor.Marshal(saved)
	t.ok(err)
	t.exec(`INSERT OR REPLACE INTO checkpoint VALUES (?, ?)`, tl.reader.bundle, packer().EncodeAll(data, nil))
}

// resume makes a tail that has just started go on from the bundle's checkpoint, whose rows have a revision.
// A checkpoint that cannot be read only costs the time to read the records.
func (tl *tail) resume(t *transaction, revision Revision) {
	for _, stored := range column[[]byte](t, `SELECT state FROM checkpoint WHERE bundle = ?`, tl.reader.bundle) {
		var saved checkpoint
		data, err := unpacker().DecodeAll(stored, nil)
		if err != nil || partDecoder().Unmarshal(data, &saved) != nil {
			return
		}
		tl.reader.builder.Resume(saved.Builder)
		tl.reader.read = saved.Read
		tl.revision = revision
		for _, p := range saved.Agents {
			last := place{p.LastProject, p.LastBranch}
			tl.progress[p.Agent] = &agentProgress{begun: true, final: p.Final, lastTurn: p.LastTurn, lastPlace: last}
		}
	}
}

package history

import (
	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// unread is what the last read of transcripts has left out, with no mark of that in the history.
// It is kept in memory, since a history that cannot be written is one of the causes, and each read finds it anew.
type unread struct {
	// isSome is set by a folder that cannot be listed, a file that names no thread and cannot be read, or a failed write.
	isSome bool
	// threads are those with lines that a failed write may have left out.
	threads map[lineage.AgentID]bool
}

func (u *unread) noteFailure(files []*changedFile) {
	u.isSome = true
	u.threads = map[lineage.AgentID]bool{}
	for _, file := range files {
		u.threads[file.path.Thread()] = true
	}
}

// leavesOut reports that queries lack some records, which may be of any session and any time.
func (s *Store) leavesOut() bool {
	left := s.unread.Load()
	return s.behind.Load() || (left != nil && left.isSome)
}

// markUnread marks the sessions whose latest lines could not be stored.
func (s *Store) markUnread(tree *agenttree.Tree) {
	left := s.unread.Load()
	if left == nil || len(left.threads) == 0 {
		return
	}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			session.Partial = session.Partial || left.threads[lineage.AgentID(agent.ID)]
		}
	}
}

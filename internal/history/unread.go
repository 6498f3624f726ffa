package history

import (
	"maps"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// unreadRecords is what the last read of transcripts has left out, with no mark of that in the history.
// It is kept in memory, since a history that cannot be written is one of the causes, and each read finds it anew.
type unreadRecords struct {
	// exists is set by a folder that cannot be listed, a file that names no thread and cannot be read, or a failed write.
	exists bool
	// threads may have more lines than the history has. Queries share the map, so it is replaced and never changed.
	threads map[key]bool
}

func (u *unreadRecords) note(threads []key) {
	all := map[key]bool{}
	maps.Copy(all, u.threads)
	for _, thread := range threads {
		all[thread] = true
	}
	u.exists = true
	u.threads = all
}

// noteFailure takes the files whose lines could not all be stored.
func (u *unreadRecords) noteFailure(files []*transcriptFile) {
	var threads []key
	for _, file := range files {
		threads = append(threads, idKey(string(file.path.Thread())))
	}
	u.note(threads)
}

// unlistedThreads returns the threads that were read from a home, and are not among its files now.
// They may be in a folder that cannot be listed.
func (t *transaction) unlistedThreads(home string, files []codexhome.Transcript) []key {
	listed := []key{}
	for _, file := range files {
		listed = append(listed, idKey(string(file.Thread())))
	}
	return column[key](t, `
		SELECT thread FROM thread_home WHERE home IN (SELECT value FROM json_each(?))
		EXCEPT SELECT value FROM json_each(?)`, t.scopeOf(home).homes.text(), list(listed))
}

// HasUnreadRecords reports that queries lack some records, which may be of any session and any time.
func (s *Store) HasUnreadRecords() bool {
	unread := s.unread.Load()
	lacksTranscripts := unread != nil && unread.exists
	return s.behind.Load() || lacksTranscripts
}

// markUnread marks as partial the sessions whose latest lines may not be stored.
func (s *Store) markUnread(tree *agenttree.Tree) {
	unread := s.unread.Load()
	if unread == nil || len(unread.threads) == 0 {
		return
	}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			session.Partial = session.Partial || unread.threads[idKey(agent.ID)]
		}
	}
}

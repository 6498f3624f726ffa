package guard

import (
	"bufio"
	"io"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

const (
	// maxSessionAge is how far back a session's transcripts are looked for.
	maxSessionAge = 5 * 365 * 24 * time.Hour
	// maxDepth bounds the way from a thread to its root, which damaged headers could make a circle.
	maxDepth = 1000
	// maxHeaderBytes is the longest first line of a transcript.
	maxHeaderBytes = 8 << 20
)

// catalog tells which transcripts make up a session, by the parent that each one's header names.
// A server does not tell of every thread: a reviewer's, and a child's that has ended, cost money too.
//
// It has read the header of each transcript that began from oldest until newest.
type catalog struct {
	home           string
	projects       *project.Locator
	oldest, newest time.Time
	// listFrom is where the next refresh begins. It is newest, unless an older transcript is missed.
	listFrom time.Time
	known    map[codexhome.Transcript]bool
	threads  map[lineage.AgentID]*catalogEntry
}

type catalogEntry struct {
	// files is empty for a thread that only its children name. A revert gives a thread a second one.
	files    []codexhome.Transcript
	parent   lineage.AgentID
	children []lineage.AgentID
}

func newCatalog(home string, projects *project.Locator, now time.Time) *catalog {
	c := &catalog{
		home:     home,
		projects: projects,
		oldest:   now,
		newest:   now,
		listFrom: now,
		known:    map[codexhome.Transcript]bool{},
		threads:  map[lineage.AgentID]*catalogEntry{},
	}
	c.list(now, now)
	return c
}

// refresh finds the transcripts that have begun since it was last called.
func (c *catalog) refresh(now time.Time) {
	c.list(c.listFrom, now)
	c.newest = now
	c.listFrom = now
}

// miss has the next refresh look for a thread's transcript among the older ones.
// Codex puts it in the folder of its first day when it takes it out of the archive, or decompresses it.
func (c *catalog) miss(thread lineage.AgentID) {
	if begun := c.begun(thread); begun.Before(c.listFrom) {
		c.listFrom = begun
	}
}

// begun returns a time that none of a thread's transcripts is older than.
func (c *catalog) begun(thread lineage.AgentID) time.Time {
	earliest := c.newest.Add(-maxSessionAge)
	if begun, isKnown := codexhome.Begun(thread); isKnown && begun.After(earliest) {
		return begun
	}
	return earliest
}

// reachBack finds the transcripts that have begun since a thread did.
func (c *catalog) reachBack(thread lineage.AgentID) {
	if begun := c.begun(thread); begun.Before(c.oldest) {
		c.list(begun, c.oldest)
		c.oldest = begun
	}
}

func (c *catalog) list(from, until time.Time) {
	for _, file := range codexhome.TranscriptsBegun(c.home, from, until) {
		if c.known[file] {
			continue
		}
		// A header that is still being written is read the next time.
		if header := c.readHeader(file); header.ID != "" {
			c.add(file, header)
		}
	}
}

func (c *catalog) readHeader(path codexhome.Transcript) rollout.Thread {
	file, err := codexhome.Open(string(path))
	if err != nil {
		return rollout.Thread{}
	}
	defer file.Close() //nolint:errcheck // only read
	first, err := bufio.NewReader(io.LimitReader(file, maxHeaderBytes)).ReadBytes('\n')
	if err != nil {
		return rollout.Thread{}
	}
	reader := rollout.NewReader(rollout.State{}, path.Thread(), c.projects)
	reader.Line(first[:len(first)-1])
	return reader.Thread
}

func (c *catalog) add(file codexhome.Transcript, header rollout.Thread) {
	c.known[file] = true
	thread := c.entry(header.ID)
	thread.files = append(thread.files, file)
	slices.Sort(thread.files)
	if thread.parent == "" && header.Parent != "" {
		thread.parent = header.Parent
		parent := c.entry(header.Parent)
		parent.children = append(parent.children, header.ID)
	}
}

func (c *catalog) entry(thread lineage.AgentID) *catalogEntry {
	if c.threads[thread] == nil {
		c.threads[thread] = &catalogEntry{}
	}
	return c.threads[thread]
}

// rootOf returns the thread at the top of another's session, or false if that one has no transcript.
func (c *catalog) rootOf(thread lineage.AgentID) (lineage.AgentID, bool) {
	for range maxDepth {
		c.reachBack(thread)
		entry := c.threads[thread]
		if entry == nil {
			return "", false
		}
		if entry.parent == "" {
			return thread, true
		}
		thread = entry.parent
	}
	return "", false
}

// newestFile returns the transcript that a thread adds to, or "".
func (c *catalog) newestFile(thread lineage.AgentID) codexhome.Transcript {
	if entry := c.threads[thread]; entry != nil && len(entry.files) > 0 {
		return entry.files[len(entry.files)-1]
	}
	return ""
}

// filesOf returns the transcripts of a session. A parent's come before its children's, which may begin with copies of its turns.
func (c *catalog) filesOf(root lineage.AgentID) (files []codexhome.Transcript) {
	for due := []lineage.AgentID{root}; len(due) > 0; due = due[1:] {
		entry := c.entry(due[0])
		files = append(files, entry.files...)
		for _, child := range entry.children {
			// Each thread has one parent, so only the root could be reached twice.
			if child != root {
				due = append(due, child)
			}
		}
	}
	return files
}

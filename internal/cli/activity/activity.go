// Package activity reads what agents were asked, ran and answered from Codex's
// transcripts. All of it is content: it is read when someone asks, and only shown.
package activity

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Activity is what an agent did, or a part of that.
type Activity struct {
	Entries []Entry
	// Changes are those of every patch that was applied, also if Shorten leaves its entry out.
	Changes []rollout.Change
	// Notes say what could not be read, and why.
	Notes []string
}

// Entry is one of a transcript's, which may have been shortened.
type Entry struct {
	*rollout.Entry
	// Skipped counts the entries that are left out before it.
	Skipped int
	// TextCut and OutputCut tell that the end of its text is left out, and the start of its output.
	TextCut, OutputCut bool
}

// Read has only notes if the transcript cannot be had.
func Read(ctx context.Context, agent *agenttree.Agent) (a Activity) {
	home, thread := codexhome.TranscriptHome(), lineage.AgentID(agent.ID)
	if home == "" {
		return Activity{Notes: []string{"No transcript is read, as " + codexhome.TranscriptsVariable + " is off."}}
	}
	files := list(home)[thread]
	if len(files) == 0 {
		return Activity{Notes: []string{"Its transcript is not in " + home + ". It was deleted, or Codex ran elsewhere or wrote none."}}
	}
	own := map[agenttree.TurnKey]bool{}
	for i := range agent.Steps {
		own[agent.Steps[i].Turn()] = true
	}
	content := rollout.NewContent(thread, func(id event.TurnID, start event.Time) bool { return own[agenttree.WrittenTurn(id, start)] })
	for _, file := range files {
		if err := open(file, func(text *bufio.Reader) (err error) {
			for reader := content.Begin(); err == nil; {
				_, err = reader.Read(text)
				err = errors.Join(err, ctx.Err())
			}
			return err
		}); !errors.Is(err, io.EOF) {
			a.Notes = append(a.Notes, fmt.Sprintf("%s cannot be read to its end: %v.", file, err))
		}
	}
	if content.HasCopies && len(content.Entries) == 0 {
		a.Notes = append(a.Notes, "It is a fork, and no ID tells its own turns from those that it copied. They are all in "+string(files[0])+".")
	}
	if content.Dropped > 0 {
		a.Notes = append(a.Notes, fmt.Sprintf("%d early entries, and any files that they changed, are too many to show. They are in %s.", content.Dropped, files[0]))
	}
	for _, entry := range content.Entries {
		a.Entries = append(a.Entries, Entry{Entry: entry})
	}
	return a.Only(func(*rollout.Entry) bool { return true })
}

// list has each thread's files, the earliest first.
func list(home string) map[lineage.AgentID][]codexhome.Transcript {
	byThread := map[lineage.AgentID][]codexhome.Transcript{}
	found, _ := codexhome.Transcripts(home) // The history warns of a folder that cannot be listed.
	for _, file := range found {
		byThread[file.Thread()] = append(byThread[file.Thread()], file)
	}
	return byThread
}

func open(path codexhome.Transcript, read func(*bufio.Reader) error) error {
	file, err := os.Open(string(path))
	if err != nil {
		return err
	}
	defer file.Close() //nolint:errcheck // only read
	text, err := jsonlines.Decode(file)
	if err != nil {
		return err
	}
	return read(bufio.NewReaderSize(text, 64<<10))
}

// Only returns the entries that pass a test, and their changes.
func (a Activity) Only(wanted func(*rollout.Entry) bool) Activity {
	part, listed := Activity{Notes: slices.Clip(a.Notes)}, map[rollout.Change]bool{}
	for _, entry := range a.Entries {
		if !wanted(entry.Entry) {
			continue
		}
		part.Entries = append(part.Entries, entry)
		for _, change := range entry.Changes {
			if entry.Status == "" && !listed[change] {
				listed[change], part.Changes = true, append(part.Changes, change)
			}
		}
	}
	if len(part.Entries)+len(part.Notes) == 0 {
		part.Notes = []string{"Its transcript has nothing of this."}
	}
	return part
}

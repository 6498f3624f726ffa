package tree

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"

	"github.com/dustin/go-humanize/english"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// grep is the value of --grep. The zero grep keeps every session.
type grep struct {
	text  string
	query search.Query
	// hits are by session, once it has searched.
	hits map[string][]search.Hit
}

func (g *grep) String() string { return g.text }
func (*grep) Type() string     { return "text" }

func (g *grep) Set(text string) (err error) {
	g.text = text
	g.query, err = search.Phrase(text)
	return err
}

func (g *grep) isSet() bool { return g.text != "" }

func (g *grep) keeps(session string) bool { return !g.isSet() || len(g.hits[session]) > 0 }

// searchHistory reads only the transcripts of the sessions that the other filters keep.
func (g *grep) searchHistory(ctx context.Context, store *history.Store, filter history.Filter, homes []string, stderr io.Writer) error {
	if !g.isSet() {
		return nil
	}
	if codexhome.TranscriptsAreOff() {
		return errors.New("--grep searches Codex's transcripts, and " + codexhome.TranscriptsVariable + " is off")
	}
	sessions, err := store.Threads(ctx, filter)
	if err != nil {
		return err
	}
	return g.search(ctx, sessions, activity.ListedIn(homes), stderr)
}

func (g *grep) searchTree(ctx context.Context, tree *agenttree.Tree, source activity.Source, stderr io.Writer) error {
	if !g.isSet() {
		return nil
	}
	sessions := search.Sessions{}
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			sessions[lineage.AgentID(agent.ID)] = session.Key()
		}
	}
	return g.search(ctx, sessions, source, stderr)
}

func (g *grep) search(ctx context.Context, sessions search.Sessions, source activity.Source, stderr io.Writer) error {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	console := terminal.NewConsole(stderr)
	defer console.Clear()

	scan := search.NewScan(g.query)
	report := func(p search.Progress) { console.Progress("Searching Codex's transcripts", p.Done, p.Total) }
	if scan.Run(ctx, sessions, source, report) != nil {
		return errors.New("the search was stopped. --since and --project make it shorter")
	}
	for _, fault := range scan.Faults() {
		console.Warn(terminal.Printable(fault))
	}
	g.hits = scan.Hits(sessions)
	if len(g.hits) > 0 {
		return nil
	}
	if unsearched := countWithoutTranscript(sessions, source); unsearched > 0 {
		console.Warn("the search left out " + english.Plural(unsearched, "session", "") + " with no transcript")
	}
	return nil
}

func countWithoutTranscript(sessions search.Sessions, source activity.Source) (count int) {
	// A file whose name has no ID may be of any session.
	if unnamed, _ := source(""); len(unnamed) > 0 {
		return 0
	}
	hasTranscript := map[string]bool{}
	for thread, session := range sessions {
		files, _ := source(thread)
		hasTranscript[session] = hasTranscript[session] || len(files) > 0
	}
	for _, has := range hasTranscript {
		if !has {
			count++
		}
	}
	return count
}

package wrap

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// ownThreads are those that the run's telemetry names, and those that their transcripts name.
// No other transcript is read, and of these only the turns that began in the run.
type ownThreads struct {
	run   *history.Store
	since time.Time
	known map[lineage.AgentID]bool
	// transcripts is nil if they are not to be read.
	transcripts *history.TranscriptReader
	// unrecorded is where the threads are listed, if the run is to stay out of the user's history.
	unrecorded history.UnrecordedList
}

func newOwnThreads(run *history.Store, unrecorded history.UnrecordedList) *ownThreads {
	o := &ownThreads{run: run, since: time.Now(), known: map[lineage.AgentID]bool{}, unrecorded: unrecorded}
	if home := local.TranscriptHome(); home != "" {
		o.transcripts = run.Transcripts(history.TranscriptOptions{
			Home: home, Since: o.since, Threads: func(thread lineage.AgentID) bool { return o.known[thread] },
		})
	}
	return o
}

// add reports whether the tree has any that were not known.
func (o *ownThreads) add(tree *agenttree.Tree) (found bool, err error) {
	var fresh []lineage.AgentID
	for agent := range tree.Agents() {
		if id := lineage.AgentID(agent.ID); !o.known[id] {
			o.known[id], fresh = true, append(fresh, id)
		}
	}
	return len(fresh) > 0, o.keepOut(fresh, time.Time{})
}

func (o *ownThreads) keepOut(threads []lineage.AgentID, until time.Time) error {
	if len(threads) == 0 || !codexhome.HasTranscripts(codexhome.Dir()) {
		return nil
	}
	return o.unrecorded.Add(threads, o.since, until)
}

// finish reads their last lines, and returns the run's tree.
func (o *ownThreads) finish(ctx context.Context) (*agenttree.Tree, error) {
	for read := o.transcripts == nil; ; read = true {
		tree, err := o.run.WholeTree(ctx, history.TreeOptions{})
		if err != nil {
			return nil, err
		}
		found, err := o.add(tree)
		if err != nil {
			return nil, err
		}
		if read && (!found || o.transcripts == nil) {
			return tree, o.keepOut(slices.Collect(maps.Keys(o.known)), time.Now())
		}
		if err := o.transcripts.Read(ctx, nil); err != nil {
			return nil, err
		}
	}
}

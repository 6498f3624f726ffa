package wrap

import (
	"context"
	"fmt"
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
	run   *history.Memory
	since time.Time
	// known tells of each whether it is on the list of unrecorded runs.
	known map[lineage.AgentID]bool
	// transcripts is nil if they are not to be read.
	transcripts *history.TranscriptReader
	// unrecorded is where the threads are listed, if the run is to stay out of the user's history.
	unrecorded history.UnrecordedList
	// home is the folder of Codex's in which the run writes.
	home string
}

func newOwnThreads(run *history.Memory, unrecorded history.UnrecordedList) *ownThreads {
	o := &ownThreads{run: run, since: time.Now(), known: map[lineage.AgentID]bool{}, unrecorded: unrecorded}
	o.home = codexhome.Resolve(codexhome.Dir())
	if !codexhome.TranscriptsAreOff() {
		o.transcripts = run.Transcripts(history.TranscriptOptions{Homes: local.CodexHomes{}.Dirs(), Since: o.since, Threads: o.has})
	}
	return o
}

func (o *ownThreads) has(thread lineage.AgentID) bool {
	_, known := o.known[thread]
	return known
}

// record adds their transcripts to the user's history. Telemetry names no home, so until then the run would show in every one.
func (o *ownThreads) record(ctx context.Context, user *history.Store, unrecorded history.UnrecordedList) error {
	if o.transcripts == nil {
		return nil
	}
	options := history.TranscriptOptions{Homes: local.CodexHomes{}.Dirs(), Unrecorded: unrecorded, Threads: o.has}
	return user.Transcripts(options).Read(ctx, nil)
}

// add reports whether the tree has any that were not known. An idle one may be only the source of a fork.
func (o *ownThreads) add(tree *agenttree.Tree) (found bool) {
	var unlisted []lineage.AgentID
	for agent := range tree.Agents() {
		if agent.Idle() {
			continue
		}
		id := lineage.AgentID(agent.ID)
		listed, known := o.known[id]
		found = found || !known
		o.known[id] = listed
		if !listed {
			unlisted = append(unlisted, id)
		}
	}
	if !o.keepsOut() {
		return found
	}
	for _, id := range unlisted {
		o.known[id] = true
	}
	_ = o.unrecorded.Add(o.home, unlisted, o.since) // end lists them all again, and reports a failure.
	return found
}

// keepsOut is false until Codex has written any transcript.
func (o *ownThreads) keepsOut() bool {
	return o.unrecorded != "" && codexhome.HasTranscripts(codexhome.Dir())
}

// finish reads their last lines, and those of any child that these name. It returns the run's tree.
func (o *ownThreads) finish(ctx context.Context) (tree *agenttree.Tree, err error) {
	for found := true; found && err == nil; found = found && o.transcripts != nil {
		if err = o.transcripts.Read(ctx, nil); err == nil {
			tree, err = o.run.WholeTree(ctx, history.TreeOptions{})
		}
		if err == nil {
			found = o.add(tree)
		}
	}
	return tree, err
}

// end follows finish, and closes the run on the list of those that stay out of the user's history.
func (o *ownThreads) end() error {
	if !o.keepsOut() {
		return nil
	}
	if err := o.unrecorded.End(o.home, slices.Collect(maps.Keys(o.known)), o.since, time.Now()); err != nil {
		return fmt.Errorf("--no-history cannot list this run, so its transcripts will be read like others: %w", err)
	}
	return nil
}

// tree returns the run's own work. For a session that it resumed, the user's history says who spawned whom.
func (c *collector) tree(ctx context.Context, threads *ownThreads) (*agenttree.Tree, error) {
	tree, err := threads.finish(ctx)
	if err != nil || c.recordIn == "" {
		return tree, err
	}
	store := c.recordIn.NewStore(&c.log)
	defer store.Close() //nolint:errcheck // All that it wrote is committed.
	// The collector has complained of a history that cannot be written, and a later command reads what is left.
	_ = threads.record(ctx, store, c.recordIn.Unrecorded())
	earlier := map[string]*agenttree.Agent{}
	for _, session := range tree.Sessions {
		if earlier[session.Key()] != nil || session.IsSide() || (session.ID != "" && !session.Partial && session.Summary().Unlinked == 0) {
			continue
		}
		// The run is shown all the same if that history cannot be read.
		keys, _ := store.Keys(ctx, history.Filter{ID: session.Key()})
		_ = store.EachTree(ctx, keys, history.TreeOptions{}, func(whole *agenttree.Tree) error {
			for agent := range whole.Agents() {
				if agent.SessionID != "" {
					earlier[agent.ID] = agent
				}
			}
			return nil
		})
	}
	if len(earlier) == 0 {
		return tree, nil
	}
	return c.run.WholeTree(ctx, history.TreeOptions{Earlier: earlier})
}

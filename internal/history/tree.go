package history

import (
	"context"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// TreeOptions adjusts Tree. The zero value is valid.
type TreeOptions struct {
	// Evidence names the kinds that may prove an edge. Empty means all.
	Evidence []string
	Prices   price.Table
	// Earlier is for a history that only continues another. It has that one's agents, by ID.
	Earlier map[string]*agenttree.Agent
	// TelemetryOnly shows what a backend can know.
	TelemetryOnly bool
	// within, if set, leaves out the transcripts of other homes.
	within *scope
}

// Tree builds the sessions with the given keys from their records.
func (s *Store) Tree(ctx context.Context, keys []string, options TreeOptions) (*agenttree.Tree, error) {
	if _, err := agenttree.NewBuilder(options.Evidence); err != nil {
		return nil, err
	}
	tree := &agenttree.Tree{}
	err := s.query(ctx, func(t *transaction) {
		within := s.scope(t)
		sources, threads := t.sourcesOf(keys, within)
		tree.Sessions = nil // The work may run more than once.
		for _, from := range sources {
			options.within = nil
			if from.isExcerpt {
				options.within = within
			}
			built := t.build(from.bundle, options)
			tree.Sessions = append(tree.Sessions, sessionsOf(threads[from], built)...)
			t.ok(ctx.Err())
		}
		tree.NameProjects(t.projects())
	})
	if err != nil {
		return nil, err
	}
	s.markUnread(tree)
	return s.arranged(tree, options.Prices), nil
}

// treeSource is a bundle, of which a tree takes either whole sessions or excerpts.
type treeSource struct {
	bundle    bundleID
	isExcerpt bool
}

// sourcesOf returns where the sessions with some keys are, and their threads in each place.
func (t *transaction) sourcesOf(keys []string, within *scope) (sources []treeSource, threads map[treeSource]map[string]bool) {
	threads = map[treeSource]map[string]bool{}
	for scan := range t.rows(`
		SELECT bundle, whole NOT NULL, thread FROM session JOIN agent ON agent.session = session.id
		WHERE key IN (SELECT value FROM json_each(?)) AND `+string(t.visibleIn(within))+` ORDER BY bundle`, list(keys)) {
		var from treeSource
		var thread string
		scan(&from.bundle, &from.isExcerpt, &thread)
		if threads[from] == nil {
			threads[from] = map[string]bool{}
			sources = append(sources, from)
		}
		threads[from][thread] = true
	}
	return sources, threads
}

// sessionsAtOnce is how many sessions one tree of EachTree has.
const sessionsAtOnce = 32

// EachTree builds the sessions of the first few keys, then of the next, so that
// only a few are in memory at a time. It stops at the first error of take.
func (s *Store) EachTree(ctx context.Context, keys []string, options TreeOptions, take func(*agenttree.Tree) error) error {
	for some := range slices.Chunk(keys, sessionsAtOnce) {
		tree, err := s.Tree(ctx, some, options)
		if err != nil {
			return err
		}
		if err := take(tree); err != nil {
			return err
		}
	}
	return nil
}

// WholeTree builds every session, with no need of the index.
func (s *Store) WholeTree(ctx context.Context, options TreeOptions) (*agenttree.Tree, error) {
	tree := &agenttree.Tree{}
	err := s.queryRecords(ctx, func(t *transaction) {
		tree.Sessions = nil
		within := s.scope(t)
		for _, bundle := range column[bundleID](t, `SELECT id FROM bundle`) {
			built := t.build(bundle, options)
			tree.Sessions = append(tree.Sessions, t.narrow(bundle, built.Sessions, within, options)...)
		}
		tree.NameProjects(t.projects())
	})
	s.markUnread(tree)
	return s.arranged(tree, options.Prices), err
}

// arranged puts the newest session first, and adds what depends on the prices and on the present time.
func (s *Store) arranged(tree *agenttree.Tree, prices price.Table) *agenttree.Tree {
	slices.SortStableFunc(tree.Sessions, func(a, b *agenttree.Session) int { return b.Start.Compare(a.Start) })
	tree.Derive(prices, time.Now())
	tree.NoteExits(s.exited)
	return tree
}

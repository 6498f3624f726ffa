package history

import (
	"context"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// TreeOptions adjusts Tree. The zero value is valid.
type TreeOptions struct {
	// Evidence names the kinds that may prove an edge. Empty means all.
	Evidence []string
	Prices   price.Table
}

// Tree builds the sessions with the given keys from their records.
func (s *Store) Tree(ctx context.Context, keys []string, options TreeOptions) (*agenttree.Tree, error) {
	if _, err := agenttree.NewBuilder(options.Evidence); err != nil {
		return nil, err
	}
	tree := &agenttree.Tree{}
	err := s.query(ctx, func(t *transaction) {
		// Less evidence makes other sessions, so they are recognised by their agents.
		var bundles []bundleID
		wanted := map[string]bool{}
		for scan := range t.rows(`
			SELECT bundle, thread FROM session JOIN agent ON agent.session = session.id
			WHERE key IN (SELECT value FROM json_each(?)) ORDER BY bundle`, list(keys)) {
			var bundle bundleID
			var agent string
			scan(&bundle, &agent)
			bundles, wanted[agent] = append(bundles, bundle), true
		}
		tree.Sessions = nil
		for _, bundle := range slices.Compact(bundles) {
			for _, session := range t.build(bundle, options.Evidence).Sessions {
				if slices.ContainsFunc(session.Tops, func(top *agenttree.Agent) bool { return wanted[top.ID] }) {
					tree.Sessions = append(tree.Sessions, session)
				}
			}
			t.ok(ctx.Err())
		}
	})
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(tree.Sessions, func(a, b *agenttree.Session) int { return b.Start.Compare(a.Start) })
	tree.Derive(options.Prices, time.Now())
	return tree, nil
}

// sessionsAtOnce is how many sessions one tree of EachTree has.
const sessionsAtOnce = 32

// EachTree builds the sessions of the first few keys, then of the next, so that
// memory does not follow their number. It stops at the first error of take.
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

// WholeTree builds every session.
func (s *Store) WholeTree(ctx context.Context, options TreeOptions) (*agenttree.Tree, error) {
	keys, err := s.Keys(ctx, Filter{})
	if err != nil {
		return nil, err
	}
	return s.Tree(ctx, keys, options)
}

// build makes the tree of one bundle.
func (t *transaction) build(bundle bundleID, evidence []string) *agenttree.Tree {
	builder, err := agenttree.NewBuilder(evidence)
	if !t.ok(err) {
		return &agenttree.Tree{}
	}
	var beginnings codex.Beginnings
	t.eachChunk(bundle, func(chunk batch) {
		decoded, err := chunk.decode()
		t.ok(err)
		builder.AddLogs(decoded.logs)
		builder.AddTraces(decoded.spans)
		for _, record := range decoded.eachLog() {
			beginnings.ReadLog(record)
		}
	})
	tree := builder.Build()
	for _, session := range tree.Sessions {
		var keys []key
		for agent := range session.Agents() {
			keys = append(keys, idKey(agent.ID))
			session.Partial = session.Partial || beginnings.Missed(agent.ID)
		}
		session.Partial = session.Partial || t.number(`SELECT 1 FROM lost WHERE key IN (SELECT value FROM json_each(?))`, list(keys)) == 1
	}
	return tree
}

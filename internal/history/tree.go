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
		tree.Sessions = nil
		for _, from := range sources {
			options.within = nil
			if from.isExcerpt {
				options.within = within
			}
			tree.Sessions = append(tree.Sessions, sessionsOf(threads[from], t.build(from.bundle, options))...)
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

// WholeTree builds every session, with no need of the index.
func (s *Store) WholeTree(ctx context.Context, options TreeOptions) (*agenttree.Tree, error) {
	tree := &agenttree.Tree{}
	err := s.queryRecords(ctx, func(t *transaction) {
		tree.Sessions = nil
		within := s.scope(t)
		for _, bundle := range column[bundleID](t, `SELECT id FROM bundle`) {
			tree.Sessions = append(tree.Sessions, t.narrow(bundle, t.build(bundle, options).Sessions, within, options)...)
		}
		tree.NameProjects(t.projects())
	})
	s.markUnread(tree)
	return s.arranged(tree, options.Prices), err
}

func (s *Store) arranged(tree *agenttree.Tree, prices price.Table) *agenttree.Tree {
	slices.SortStableFunc(tree.Sessions, func(a, b *agenttree.Session) int { return b.Start.Compare(a.Start) })
	tree.Derive(prices, time.Now())
	tree.NoteExits(s.exited)
	return tree
}

// build makes the tree of one bundle.
func (t *transaction) build(bundle bundleID, options TreeOptions) *agenttree.Tree {
	reader, err := newBundleReader(bundle, options.Evidence)
	if !t.ok(err) {
		return &agenttree.Tree{}
	}
	reader.builder.Earlier = options.Earlier
	reader.within = options.within
	chunks := t.chunksOf(bundle)
	if !options.TelemetryOnly {
		reader.readTranscripts(t, chunks)
	}
	for _, chunk := range chunks {
		reader.readTelemetry(t, chunk)
	}
	return reader.tree(t, reader.builder.Build)
}

// bundleReader turns the records of one bundle into a tree.
type bundleReader struct {
	bundle     bundleID
	builder    *agenttree.Builder
	beginnings codex.Beginnings
	// within is nil unless it reads for an excerpt.
	within *scope
}

func newBundleReader(bundle bundleID, evidence []string) (*bundleReader, error) {
	builder, err := agenttree.NewBuilder(evidence)
	return &bundleReader{bundle: bundle, builder: builder}, err
}

func (r *bundleReader) readTranscripts(t *transaction, chunks []chunkID) {
	for _, chunk := range chunks {
		parts, err := decodeParts(t.readChunk(chunk, chunkTranscripts).transcripts)
		t.ok(err)
		for i := range parts {
			if r.within.takes(&parts[i]) {
				r.builder.AddTranscript(&parts[i])
			} else {
				r.builder.AddElsewhere(&parts[i])
			}
		}
	}
}

func (r *bundleReader) readTelemetry(t *transaction, chunk chunkID) {
	decoded, err := t.readChunk(chunk, chunkTelemetry).decode()
	t.ok(err)
	r.builder.AddLogs(decoded.logs)
	r.builder.AddTraces(decoded.spans)
	for _, record := range decoded.eachLog() {
		r.beginnings.ReadLog(record)
	}
}

// tree adds what the history knows of missing records to the derived tree that build returns.
func (r *bundleReader) tree(t *transaction, build func() *agenttree.Tree) *agenttree.Tree {
	r.builder.ResultsElsewhere = func(start, end time.Time) bool {
		// After an outage, no other session excuses a hole.
		return t.number(`
			SELECT 1 FROM bundle WHERE ended >= ?1 AND last_result >= ?1 AND first_result <= ?2 AND id != ?3
			AND coalesce((SELECT started FROM outage WHERE ended > ?1 ORDER BY ended LIMIT 1), ?2) >= ?2`, toMicros(start), toMicros(end), r.bundle) == 1
	}
	tree := build()
	StopsOf(t.database.path).explain(tree)
	for _, session := range tree.Sessions {
		if session.IsTranscribed() {
			continue
		}
		var keys []key
		for agent := range session.Agents() {
			keys = append(keys, idKey(agent.ID))
			lacksStart := !agent.OneOff && r.builder.Earlier[agent.ID] == nil && r.beginnings.Missed(agent.ID)
			session.Partial = session.Partial || lacksStart
			if lacksStart && agent.Opening == agenttree.OpensUnseen {
				agent.Opening = agenttree.OpensMidway
			}
		}
		session.Partial = session.Partial || t.wasCut(session) || t.number(`SELECT 1 FROM lost WHERE key IN (SELECT value FROM json_each(?))`, list(keys)) == 1
	}
	return tree
}

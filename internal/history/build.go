package history

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// This file builds one bundle's tree from its records.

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
		parts := t.readParts(chunk)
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

// tree calls build, and adds to its tree what the history knows of stops and of missing records.
func (r *bundleReader) tree(t *transaction, build func() *agenttree.Tree) *agenttree.Tree {
	r.builder.ResultsElsewhere = func(start, end time.Time) bool { return t.hasResultsElsewhere(r.bundle, start, end) }
	tree := build()
	StopsOf(t.database.path).explain(tree)
	for _, session := range tree.Sessions {
		if !session.IsTranscribed() {
			r.markMissingTelemetry(t, session)
		}
	}
	return tree
}

// hasResultsElsewhere reports whether the logs of tools' results in some other bundle overlap a time.
// It is false if an outage overlaps that time too, since no other session then excuses a hole.
func (t *transaction) hasResultsElsewhere(bundle bundleID, start, end time.Time) bool {
	return t.finds(`
		SELECT 1 FROM bundle WHERE ended >= ?1 AND last_result >= ?1 AND first_result <= ?2 AND id != ?3
		AND coalesce((SELECT started FROM outage WHERE ended > ?1 ORDER BY ended LIMIT 1), ?2) >= ?2`,
		toMicros(start), toMicros(end), bundle)
}

// markMissingTelemetry makes a session partial if an agent lacks its start, an outage cut it, or records of it were lost.
func (r *bundleReader) markMissingTelemetry(t *transaction, session *agenttree.Session) {
	var keys []key
	for agent := range session.Agents() {
		keys = append(keys, idKey(agent.ID))
		if !r.lacksStart(agent) {
			continue
		}
		session.Partial = true
		if agent.Opening == agenttree.OpensUnseen {
			agent.Opening = agenttree.OpensMidway
		}
	}
	session.Partial = session.Partial || t.wasCut(session) || t.isAnyLost(keys)
}

func (r *bundleReader) lacksStart(agent *agenttree.Agent) bool {
	beganInEarlierHistory := r.builder.Earlier[agent.ID] != nil
	return !agent.OneOff && !beganInEarlierHistory && r.beginnings.Missed(agent.ID)
}

func (t *transaction) isAnyLost(keys []key) bool {
	return t.finds(`SELECT 1 FROM lost WHERE key IN (SELECT value FROM json_each(?))`, list(keys))
}

package history

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// StoredText returns all that a history has of transcripts, unpacked, and its index's words.
func StoredText(tb testing.TB, s *Store) string {
	tb.Helper()
	var texts []string
	require.NoError(tb, s.query(tb.Context(), func(t *transaction) {
		texts = column[string](t, `SELECT cursor FROM transcript WHERE cursor NOTNULL UNION ALL SELECT names || ids FROM words UNION ALL SELECT project FROM place`)
		for _, chunk := range column[chunkID](t, `SELECT id FROM chunk`) {
			texts = append(texts, string(t.readChunk(chunk, chunkTranscripts).transcripts))
		}
	}))
	return strings.Join(texts, "\n")
}

// IndexAround indexes a history, with something else done between reading its records and writing their trees.
func IndexAround(tb testing.TB, s *Store, meanwhile func()) {
	tb.Helper()
	require.NoError(tb, s.use(tb.Context(), func(d *database) error {
		var bundles []bundleID
		require.NoError(tb, d.catchUp(tb.Context()))
		require.NoError(tb, d.write(tb.Context(), func(t *transaction) {
			bundles = column[bundleID](t, `UPDATE bundle SET indexed = 0 RETURNING id`)
		}))
		trees, err := d.buildTrees(tb.Context(), bundles)
		require.NoError(tb, err)
		require.NotEmpty(tb, trees)
		meanwhile()
		return d.index(tb.Context(), trees)
	}))
}

// MarkLost notes that records of an agent are gone.
func MarkLost(tb testing.TB, s *Store, agent string) {
	tb.Helper()
	require.NoError(tb, s.write(tb.Context(), func(t *transaction) { t.markLost([]key{idKey(agent)}) }))
}

// ForgetOldLosses does that step of pruning alone.
func ForgetOldLosses(tb testing.TB, s *Store) {
	tb.Helper()
	require.NoError(tb, s.write(tb.Context(), (*transaction).forgetOldLosses))
}

// SetRoom changes how many bytes may wait for the disk.
func (r *Recorder) SetRoom(room int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.room = room
}

// Rows returns what the index says, with no number that depends on how it was written.
func Rows(tb testing.TB, s *Store) (rows []string) {
	tb.Helper()
	require.NoError(tb, s.query(tb.Context(), func(t *transaction) { rows = t.indexRows() }))
	return rows
}

func (t *transaction) indexRows() []string {
	return column[string](t, `
			SELECT json_array(key, project, started, ended, heard, outcome, side, partial, agents, failed, failed_calls, unlinked, active)
			FROM session JOIN place ON place.id = place
			UNION ALL
			SELECT json_array(key, thread, parent, spawn_call, name, role, model, agent.outcome, cause, agent.started, agent.ended, uncounted,
				client, opening, lacking)
			FROM agent JOIN session ON session.id = session
			UNION ALL
			SELECT json_array(thread, number, project, branch, call.ended, call.model, tier, effort, background, estimated, summed,
				input, cached, cache_write, output, reasoning)
			FROM model_call AS call JOIN agent ON agent.id = agent JOIN place ON place.id = place
			UNION ALL
			SELECT json_array(thread, project, branch, run.model, tier, effort, background, estimated, summed, partial,
				min(first_ended), max(last_ended), max(largest_input), sum(calls), sum(input), sum(cached), sum(output))
			FROM call_run AS run JOIN agent ON agent.id = agent JOIN place ON place.id = place
			GROUP BY thread, project, branch, run.model, tier, effort, background, estimated, summed, partial
			ORDER BY 1`)
}

// RequireAsIfWhole sets the rows of the one bundle's tail against those of a whole build. The tail can go on afterwards.
func RequireAsIfWhole(tb testing.TB, s *Store) {
	tb.Helper()
	require.NotEmpty(tb, Rows(tb, s))
	var got, want []string
	require.NoError(tb, s.write(tb.Context(), func(t *transaction) {
		bundle := bundleID(t.number(`SELECT bundle FROM tail`))
		t.exec(`SAVEPOINT whole`)
		// A turn's span that was held back moves its ends by milliseconds, for which no tail starts again.
		const ignoreActive = `UPDATE session SET active = 0`
		t.exec(ignoreActive)
		got = t.indexRows()
		rows := newRowWriter(t)
		rows.writeTree(bundle, encodeTree(t.build(bundle, TreeOptions{}), rowProgress{}))
		rows.finish()
		t.exec(ignoreActive)
		want = t.indexRows()
		t.exec(`ROLLBACK TO whole`)
	}))
	for i := range min(len(got), len(want)) {
		require.Equal(tb, want[i], got[i])
	}
	require.Len(tb, got, len(want))
}

// IndexWhole indexes every bundle from all of its records, as one with no tail is.
func IndexWhole(tb testing.TB, s *Store) {
	tb.Helper()
	IndexAround(tb, s, func() {})
}

// Exec runs a statement on the history, and returns its first value.
func Exec(tb testing.TB, s *Store, statement string) (value int64) {
	tb.Helper()
	require.NoError(tb, s.write(tb.Context(), func(t *transaction) { value = t.number(statement) }))
	return value
}

// UpdateTailAround indexes the one bundle as a tail, with something else done between reading its records and writing its rows.
func UpdateTailAround(tb testing.TB, s *Store, meanwhile func()) {
	tb.Helper()
	require.NoError(tb, s.use(tb.Context(), func(d *database) error {
		var tl tail
		var bundle bundleID
		var state bundleState
		var tree *agenttree.Tree
		require.NoError(tb, d.read(tb.Context(), func(t *transaction) {
			bundle = bundleID(t.number(`SELECT id FROM bundle WHERE indexed < records`))
			state = t.stateOf(bundle)
			tree = tl.readNew(tb.Context(), t, bundle, state)
		}))
		require.NotZero(tb, bundle)
		meanwhile()
		return d.write(tb.Context(), func(t *transaction) { tl.write(t, bundle, encodeTree(tree, tl.progress), state) })
	}))
}

// AddToInbox does what a Recorder does with exports, and none of its upkeep.
func AddToInbox(tb testing.TB, s *Store, requests []capture.Request) {
	tb.Helper()
	require.NoError(tb, s.write(tb.Context(), func(t *transaction) {
		for _, request := range requests {
			export := records{request.Logs, request.Traces}.redact(new(project.Locator))
			t.exec(`INSERT INTO inbox VALUES (NULL, 1, ?, ?)`, export.logs, export.spans)
		}
	}))
}

// SetDue makes the next Poll one between two Reads, which sweeps or not.
func (r *TranscriptReader) SetDue(sweeps bool) {
	r.watch.readDue = time.Now().Add(time.Hour)
	r.watch.sweepDue = r.watch.readDue
	if sweeps {
		r.watch.sweepDue = time.Time{}
	}
}

// LetKeeperWait has the store's keeper look at its tails as it would a while later.
func LetKeeperWait(tb testing.TB, s *Store) {
	tb.Helper()
	s.keeper.mu.Lock()
	for _, kept := range s.keeper.kept {
		kept.changed = kept.changed.Add(-lateInterval - time.Millisecond)
		kept.reader.updated = kept.reader.updated.Add(-lateInterval - time.Millisecond)
	}
	s.keeper.mu.Unlock()
	require.True(tb, s.pollKept(tb.Context()))
}

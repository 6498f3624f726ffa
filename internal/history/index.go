package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// pace is how long a bundle rests, for each of its records, before it is
// indexed again. Indexing takes about 10 µs a record, so a live session costs a
// fixed share of the time that it runs, however long it gets.
type pace time.Duration

const (
	atOnce    pace = 0
	unhurried      = pace(5 * time.Millisecond)
)

// bundlesAtOnce is how many are indexed in one transaction.
const bundlesAtOnce = 32

// catchUp puts every record that has come into a bundle.
func (d *database) catchUp(ctx context.Context) error {
	if err := d.salvage(ctx); err != nil {
		return err
	}
	return d.fileInbox(ctx)
}

// refresh indexes the bundles that are due, except some.
func (d *database) refresh(ctx context.Context, p pace, except []bundleID) error {
	var due []bundleID
	if err := d.read(ctx, func(t *transaction) {
		due = column[bundleID](t, `SELECT id FROM bundle WHERE indexed < records AND abs(? - indexed_at) >= records * ?`,
			toMicros(time.Now()), time.Duration(p).Microseconds())
	}); err != nil {
		return err
	}
	due = slices.DeleteFunc(due, func(bundle bundleID) bool { return slices.Contains(except, bundle) })
	for bundles := range slices.Chunk(due, bundlesAtOnce) {
		trees, err := d.buildTrees(ctx, bundles)
		if err == nil && len(trees) > 0 {
			err = d.index(ctx, trees)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// builtTree is a bundle's tree when it had so many records.
type builtTree struct {
	bundle  bundleID
	records int64
	tree    *agenttree.Tree
}

// buildTrees takes no write lock, so that a long session delays no writer.
func (d *database) buildTrees(ctx context.Context, bundles []bundleID) (trees []builtTree, err error) {
	err = d.read(ctx, func(t *transaction) {
		for _, bundle := range bundles {
			if records := t.number(`SELECT records FROM bundle WHERE id = ? AND indexed < records`, bundle); records > 0 {
				trees = append(trees, builtTree{bundle, records, t.build(bundle, TreeOptions{})})
			}
		}
	})
	return trees, err
}

func (d *database) index(ctx context.Context, trees []builtTree) error {
	return d.write(ctx, func(t *transaction) {
		revision, known := t.nextRevision(), &places{ids: map[place]placeID{}}
		defer known.rename(t, revision)
		for _, b := range trees {
			// Meanwhile another process may have merged it, pruned it, or indexed more of it.
			if t.number(`UPDATE bundle SET indexed = ?1, indexed_at = ?2 WHERE id = ?3 AND indexed < ?1 RETURNING 1`,
				b.records, toMicros(time.Now()), b.bundle) == 0 {
				continue
			}
			t.exec(`DELETE FROM session WHERE bundle = ?`, b.bundle)
			for _, session := range b.tree.Sessions {
				t.addSession(b.bundle, revision, session, known)
			}
			t.notePlans(b.tree.Plans())
		}
	})
}

// outdate counts news of a loss as one more record of each bundle, so that a tree that is being built is behind too.
func (t *transaction) outdate(bundles []bundleID) {
	t.exec(`UPDATE bundle SET records = records + 1 WHERE id IN (SELECT value FROM json_each(?))`, list(bundles))
	t.nextRevision()
}

func (t *transaction) nextRevision() Revision {
	return Revision(t.number(`UPDATE state SET revision = revision + 1 RETURNING revision`))
}

func (t *transaction) addSession(bundle bundleID, revision Revision, session *agenttree.Session, known *places) {
	s := session.Summary()
	id := t.exec(`INSERT INTO session VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		bundle, revision, s.Key, known.id(t, place{project: session.FirstProject}), toMicros(s.Start), toMicros(s.End), toMicros(session.LastHeard),
		s.State, s.Side, s.Partial, s.Agents, s.Failed, s.FailedCalls, s.Unlinked, s.Active)
	names, ids := words(session)
	t.exec(`INSERT INTO session_words VALUES (?, ?, ?)`, id, names, ids)
	for agent := range session.Agents() {
		t.addAgent(id, session, agent, known)
	}
	known.noteRemotes(t, session.Catalog)
}

func (t *transaction) addAgent(sessionID int64, session *agenttree.Session, agent *agenttree.Agent, known *places) {
	id := t.exec(`INSERT INTO agent VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
		sessionID, agent.ID, agent.ParentID, agent.SpawnCallID, agent.Name, role(agent), agent.Model,
		agent.Outcome, string(agent.Cause.Type), toMicros(agent.Start), toMicros(agent.End), agent.UsageUnknown)
	turns := map[agenttree.TurnKey]place{}
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.Kind == agenttree.StepTurn && step.Project != "" {
			turns[step.Turn()] = place{step.Project, step.Branch}
		}
	}
	elsewhere := place{project: cmp.Or(agent.Project, session.FirstProject)}
	for i := range agent.Steps {
		if step := &agent.Steps[i]; step.IsCharged() {
			t.exec(`INSERT INTO model_call VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				id, known.id(t, cmp.Or(turns[step.Turn()], elsewhere)), toMicros(step.End), step.Name, step.Tier, step.Effort,
				step.Background, step.Estimated, step.Summed, session.Partial,
				step.Tokens.Input, step.Tokens.Cached, step.Tokens.CacheWrite, step.Tokens.Output, step.Tokens.Reasoning)
		}
	}
}

// role tells an agent's place where Codex gave it no role.
func role(agent *agenttree.Agent) string {
	place := ""
	switch {
	case agent.ID == agent.SessionID:
		place = "root"
	case agent.SessionID != "" || agent.ParentID != "":
		place = "subagent"
	}
	return cmp.Or(string(agent.Side), agent.Role, place)
}

// words is what Find searches: each once, in lower case, on a line of its own.
func words(session *agenttree.Session) (names, ids string) {
	named, identified := map[string]bool{}, map[string]bool{}
	add := func(to map[string]bool, words ...string) {
		for _, word := range words {
			to[word] = true
		}
	}
	for agent := range session.Agents() {
		add(identified, agent.ID)
		add(named, agent.Name, agent.Role, agent.Model, string(agent.Side), agent.Outcome, agent.Cause.Describe())
		for _, problem := range agent.Problems() {
			add(named, problem.Text)
		}
		for i := range agent.Steps {
			step := &agent.Steps[i]
			add(identified, step.CallID, step.TurnID)
			add(named, step.Name, step.Effort, step.Tier, step.Outcome, step.Cause.Describe(), step.Remark(), string(step.Approval.Decision))
		}
	}
	lines := func(words map[string]bool) string {
		return strings.ToLower(strings.Join(slices.Sorted(maps.Keys(words)), "\n"))
	}
	return lines(named), lines(identified)
}

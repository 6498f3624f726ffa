package history

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Totals is the sum of some model calls.
type Totals struct {
	Tokens event.Tokens
	Cost   agenttree.Cost
}

func (t *Totals) add(more Totals) {
	t.Tokens = t.Tokens.Plus(more.Tokens)
	t.Cost = t.Cost.Plus(more.Cost)
}

// UsageQuery chooses and groups model calls, by the time at which each ended.
type UsageQuery struct {
	By []Dimension
	// Since is included and Until is not. The zero time sets no bound.
	Since, Until time.Time
	// Project is as project.Key.Matches takes it.
	Project project.Key
	// ProjectName, if set, is used in its place. It is the whole name that a row by project has, which may be empty.
	ProjectName *string
	// Sessions are the keys of the only sessions whose calls count, unless it is nil.
	Sessions []string
	// Location is where the days are. The default is local time.
	Location *time.Location
}

// Usage is the answer to a UsageQuery.
type Usage struct {
	By []Dimension
	// Rows are ordered by Key.
	Rows  []UsageRow
	Total Totals
	// Unpriced names the models that lack a price, as agenttree.Tree.UnpricedModels does.
	Unpriced []string
	// Partial counts the sessions in that time of which some records are missing.
	Partial int
	// Uncounted counts the agents in that time whose usage is unknown, and so in no figure.
	Uncounted int
	// Pruned is set if sessions in that time were deleted for room. It is the end of the latest.
	Pruned time.Time
	// Unread means that a folder cannot be read, or the history not written, so that any row may be too low.
	Unread bool
	// Plans are about each home's whole account, now.
	Plans []rollout.Plan
	// Sessions describes those in the rows, by key, if they are by session.
	Sessions map[string]SessionLabel
	// AgentNames has the name of each agent in the rows, or else its role, if they are by agent.
	AgentNames map[string]string
}

// SessionLabel is what helps to recognise a session.
type SessionLabel struct {
	Start   time.Time
	Project string
}

// UsageRow is the calls that agree in every dimension.
type UsageRow struct {
	// Key has a value for each dimension, which is empty if it is unknown.
	Key []string
	Totals
}

// Usage adds model calls up, each at its own price.
func (s *Store) Usage(ctx context.Context, query UsageQuery, prices price.Table) (usage Usage, err error) {
	err = s.query(ctx, func(t *transaction) { usage = s.usage(t, query, prices) })
	return usage, err
}

func (s *Store) usage(t *transaction, query UsageQuery, prices price.Table) Usage {
	selection := t.selectCalls(query, s.scope(t))
	usage := Usage{By: query.By, Unread: s.HasUnreadRecords(), Plans: s.plans(t, nil)}
	usage.noteMissing(t, selection)
	days := calendar{location: cmp.Or(query.Location, time.Local)}
	usage.addCalls(t, selection, prices.ForOneSum(), days)
	if slices.Contains(query.By, BySession) {
		usage.Sessions = t.sessionLabels(selection)
	}
	if slices.Contains(query.By, ByAgent) {
		usage.AgentNames = t.agentNames(selection)
	}
	return usage
}

// noteMissing sets what the total lacks.
func (u *Usage) noteMissing(t *transaction, selection callSelection) {
	// A session with no time may be in any period.
	u.Partial = int(t.number(`
		SELECT count(*) FROM session
		WHERE partial AND (ended >= ?1 OR ended = 0) AND started < ?2 AND `+selection.ofSessions(), selection.args()...))
	u.Uncounted = int(t.number(`
		SELECT count(*) FROM agent CROSS JOIN session ON session.id = session
		WHERE uncounted AND agent.ended >= ?1 AND agent.started < ?2 AND `+selection.ofSessions(), selection.args()...))
	// Pruning deletes a session whole, so it takes nothing from a query that names its sessions.
	if !selection.namesSessions() {
		u.Pruned = micros(t.number(`SELECT pruned FROM state WHERE pruned >= ?`, selection.within.since)).time()
	}
	lacksRecords := u.Partial > 0 || u.Uncounted > 0 || u.Unread
	u.Total.Cost.Partial = lacksRecords || !u.Pruned.IsZero()
}

// addCalls sets the rows and the total. It needs what noteMissing has set.
func (u *Usage) addCalls(t *transaction, selection callSelection, prices price.Table, days calendar) {
	// Each row of the query is scanned into run and rowKey.
	var run callRun
	rowKey := make([]string, len(u.By))
	selected := runColumns
	columns := run.columns()
	for i, dimension := range u.By {
		if name, ok := dimensionColumns[dimension]; ok {
			selected += ", " + name
			columns = append(columns, &rowKey[i])
		}
	}
	withOwners := selected != runColumns
	query := `SELECT ` + selected + ` FROM ` + selection.tables(withOwners) + ` WHERE ` + selection.ofRuns(withOwners)

	// Pruning deletes a session whole, so a row within one session has lost nothing. Any other row may have.
	rowsAreWithinSessions := slices.Contains(u.By, BySession) || slices.Contains(u.By, ByAgent)
	rowsMayLackPruned := !u.Pruned.IsZero() && !rowsAreWithinSessions

	rows := usageRows{byKey: map[string]*UsageRow{}}
	unpriced := map[string]bool{}
	for scan := range t.rows(query, selection.args()...) {
		scan(columns...)
		totals, found := t.totalsOf(&run, selection.within, prices)
		if !found {
			continue
		}
		completeKey(rowKey, u.By, &run, &days)
		mayLackPruned := rowsMayLackPruned && run.firstEnded <= toMicros(u.Pruned)
		if mayLackPruned || u.Unread {
			totals.Cost.Partial = true
		}
		rows.withKey(rowKey).add(totals)
		u.Total.add(totals)
		if totals.Cost.Unpriced > 0 {
			unpriced[agenttree.Charge{Model: run.model, Tier: run.tier}.ModelAndTier()] = true
		}
	}
	u.Rows = rows.sorted()
	u.Unpriced = slices.Sorted(maps.Keys(unpriced))
}

// completeKey sets the values of the dimensions that are not in dimensionColumns.
func completeKey(rowKey []string, by []Dimension, run *callRun, days *calendar) {
	for i, dimension := range by {
		switch {
		case dimension == ByModel:
			rowKey[i] = run.model
		case dimension.IsTime():
			rowKey[i] = days.name(dimension, run.firstEnded)
		}
	}
}

// usageRows has one row for each key. It remembers the last, as calls come in runs.
type usageRows struct {
	byKey map[string]*UsageRow
	last  *UsageRow
}

// withKey adds the row if it is new.
func (r *usageRows) withKey(key []string) *UsageRow {
	if r.last != nil && slices.Equal(r.last.Key, key) {
		return r.last
	}
	joined := strings.Join(key, "\x00")
	if r.byKey[joined] == nil {
		r.byKey[joined] = &UsageRow{Key: slices.Clone(key)}
	}
	r.last = r.byKey[joined]
	return r.last
}

func (r *usageRows) sorted() (rows []UsageRow) {
	for _, row := range r.byKey {
		rows = append(rows, *row)
	}
	slices.SortFunc(rows, func(a, b UsageRow) int { return slices.Compare(a.Key, b.Key) })
	return rows
}

func (t *transaction) sessionLabels(selection callSelection) map[string]SessionLabel {
	labels := map[string]SessionLabel{}
	for scan := range t.rows(`SELECT key, started, name FROM session JOIN place ON place.id = place
		WHERE ended >= ?1 AND `+selection.isNamed(), selection.args()...) {
		var key, name string
		var start micros
		scan(&key, &start, &name)
		labels[key] = SessionLabel{start.time(), name}
	}
	return labels
}

func (t *transaction) agentNames(selection callSelection) map[string]string {
	names := map[string]string{}
	for scan := range t.rows(`SELECT thread, iif(name = '', role, name) FROM session JOIN agent ON agent.session = session.id
		WHERE session.ended >= ?1 AND `+selection.isNamed(), selection.args()...) {
		var id, name string
		scan(&id, &name)
		names[id] = name
	}
	return names
}

// Missing is Usage with no calls, and so quick. It has only what the total lacks, and the total's mark for that.
func (s *Store) Missing(ctx context.Context, query UsageQuery) (usage Usage, err error) {
	err = s.query(ctx, func(t *transaction) {
		usage = Usage{Unread: s.HasUnreadRecords()}
		usage.noteMissing(t, t.selectCalls(query, s.scope(t)))
	})
	return usage, err
}

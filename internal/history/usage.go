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
	t.Tokens, t.Cost = t.Tokens.Plus(more.Tokens), t.Cost.Plus(more.Cost)
}

// Dimension is something that model calls can be grouped by.
type Dimension string

// The dimensions. An hour is named like 2026-01-31 09:00, a day like 2026-01-31,
// a week by its Monday, a month like 2026-01, a session by its Key, and an agent by its ID.
const (
	ByHour    Dimension = "hour"
	ByDay     Dimension = "day"
	ByWeek    Dimension = "week"
	ByMonth   Dimension = "month"
	ByProject Dimension = "project"
	ByBranch  Dimension = "branch"
	ByModel   Dimension = "model"
	BySession Dimension = "session"
	ByAgent   Dimension = "agent"
	ByRole    Dimension = "role"
	ByTier    Dimension = "tier"
	ByEffort  Dimension = "effort"
	ByClient  Dimension = "client"
)

// Dimensions lists them all.
func Dimensions() []Dimension {
	return []Dimension{ByHour, ByDay, ByWeek, ByMonth, ByProject, ByBranch, ByModel, ByTier, ByEffort, ByClient, BySession, ByAgent, ByRole}
}

// IsTime reports whether it is an hour, a day, a week or a month.
func (d Dimension) IsTime() bool { return d == ByHour || d == ByDay || d == ByWeek || d == ByMonth }

// dimensionColumns has all but the times and the model. A call with no usage, or a sum, does not tell its tier and effort.
var dimensionColumns = map[Dimension]string{
	ByTier:    `iif(tier = '' AND input > 0, 'standard', tier)`,
	ByEffort:  `iif(effort = '' AND input > 0 AND NOT summed, 'default', effort)`,
	ByClient:  `client`,
	ByAgent:   `thread`,
	ByProject: `place.name`,
	ByBranch:  `branch`,
	BySession: `key`,
	ByRole:    `iif(background, '` + string(event.Background) + `', role)`,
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
	choice := t.choose(query, s.scope(t))
	usage := Usage{By: query.By, Unread: s.HasUnreadRecords(), Plans: s.plans(t, nil)}
	usage.noteMissing(t, choice)
	usage.addCalls(t, choice, prices.ForOneSum(), calendar{location: cmp.Or(query.Location, time.Local)})
	if slices.Contains(query.By, BySession) {
		usage.Sessions = t.sessionLabels(choice)
	}
	if slices.Contains(query.By, ByAgent) {
		usage.AgentNames = t.agentNames(choice)
	}
	return usage
}

func (u *Usage) noteMissing(t *transaction, choice callChoice) {
	// A session with no time may be in any period.
	u.Partial = int(t.number(`
		SELECT count(*) FROM session WHERE partial AND (ended >= ?1 OR ended = 0) AND started < ?2 AND `+choice.ofSessions(), choice.args()...))
	u.Uncounted = int(t.number(`
		SELECT count(*) FROM agent CROSS JOIN session ON session.id = session
		WHERE uncounted AND agent.ended >= ?1 AND agent.started < ?2 AND `+choice.ofSessions(), choice.args()...))
	// A session is deleted whole, so one that is there has lost nothing.
	if choice.keys == "" {
		u.Pruned = micros(t.number(`SELECT pruned FROM state WHERE pruned >= ?`, choice.within.since)).time()
	}
	u.Total.Cost.Partial = u.Partial+u.Uncounted > 0 || !u.Pruned.IsZero() || u.Unread
}

func (u *Usage) addCalls(t *transaction, choice callChoice, prices price.Table, days calendar) {
	var run callRun
	values := make([]string, len(u.By))
	selected := runColumns
	columns := run.columns()
	for i, dimension := range u.By {
		if name, ok := dimensionColumns[dimension]; ok {
			selected += ", " + name
			columns = append(columns, &values[i])
		}
	}
	withOwners := selected != runColumns
	isWithinSessions := slices.Contains(u.By, BySession) || slices.Contains(u.By, ByAgent)

	rows := usageRows{byKey: map[string]*UsageRow{}}
	unpriced := map[string]bool{}
	for scan := range t.rows(`SELECT `+selected+` FROM `+choice.tables(withOwners)+` WHERE `+choice.ofRuns(withOwners), choice.args()...) {
		scan(columns...)
		totals, found := t.totalsOf(&run, choice.within, prices)
		if !found {
			continue
		}
		for i, dimension := range u.By {
			if dimension == ByModel {
				values[i] = run.model
			} else if dimension.IsTime() {
				values[i] = days.name(dimension, run.firstEnded)
			}
		}
		// A row of one session is whole all the same. Any other may have had calls of those that are gone.
		mayLackPruned := !u.Pruned.IsZero() && run.firstEnded <= toMicros(u.Pruned) && !isWithinSessions
		totals.Cost.Partial = totals.Cost.Partial || mayLackPruned || u.Unread
		rows.withKey(values).add(totals)
		u.Total.add(totals)
		if totals.Cost.Unpriced > 0 {
			unpriced[agenttree.Charge{Model: run.model, Tier: run.tier}.ModelAndTier()] = true
		}
	}
	u.Rows = rows.sorted()
	u.Unpriced = slices.Sorted(maps.Keys(unpriced))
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

func (t *transaction) sessionLabels(choice callChoice) map[string]SessionLabel {
	labels := map[string]SessionLabel{}
	for scan := range t.rows(`SELECT key, started, name FROM session JOIN place ON place.id = place
		WHERE ended >= ?1 AND `+choice.isNamed(), choice.args()...) {
		var key, name string
		var start micros
		scan(&key, &start, &name)
		labels[key] = SessionLabel{start.time(), name}
	}
	return labels
}

func (t *transaction) agentNames(choice callChoice) map[string]string {
	names := map[string]string{}
	for scan := range t.rows(`SELECT thread, iif(name = '', role, name) FROM session JOIN agent ON agent.session = session.id
		WHERE session.ended >= ?1 AND `+choice.isNamed(), choice.args()...) {
		var id, name string
		scan(&id, &name)
		names[id] = name
	}
	return names
}

// calendar names the hour, day, week and month of a time. It remembers the last day, as calls come in runs.
type calendar struct {
	location  *time.Location
	year, day int
	names     map[Dimension]string
}

func (c *calendar) name(dimension Dimension, at micros) string {
	if at == 0 {
		return ""
	}
	local := at.time().In(c.location)
	if dimension == ByHour {
		return local.Format("2006-01-02 15:00")
	}
	if year, day := local.Year(), local.YearDay(); year != c.year || day != c.day {
		// In UTC, no change of the clocks can move the date.
		date := time.Date(year, time.January, day, 0, 0, 0, 0, time.UTC)
		monday := date.AddDate(0, 0, -(int(date.Weekday())+6)%7)
		c.year, c.day = year, day
		c.names = map[Dimension]string{ByDay: date.Format(time.DateOnly), ByWeek: monday.Format(time.DateOnly), ByMonth: date.Format("2006-01")}
	}
	return c.names[dimension]
}

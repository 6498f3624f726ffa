package ui

import (
	"context"
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// This file reads what sessions cost, with the query that `usage` has.

// spend is the cost of a session's calls to one model in one project on one day.
type spend struct {
	day            page.Day
	model, project string
	cost           agenttree.Cost
}

// sessionsAtOnce is how many sessions' spend one query reads.
const sessionsAtOnce = 5000

// readSpend gives each of the entries its spend.
func (c *catalog) readSpend(ctx context.Context, entries []*entry) error {
	due := slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.hasSpend })
	for some := range slices.Chunk(due, sessionsAtOnce) {
		spent, err := c.querySpend(ctx, some, period{})
		if err != nil {
			return err
		}
		for _, e := range some {
			e.spend = spent[e.Key]
			e.hasSpend = true
		}
	}
	return nil
}

// querySpend returns what some sessions spent in a period, by their keys.
func (c *catalog) querySpend(ctx context.Context, entries []*entry, within period) (map[string][]spend, error) {
	usage, err := c.store.Usage(ctx, history.UsageQuery{
		By:       []history.Dimension{history.BySession, history.ByDay, history.ByModel, history.ByProject},
		Since:    within.since,
		Until:    within.until,
		Sessions: keysOfEntries(entries),
	}, c.prices)
	spent := map[string][]spend{}
	for _, row := range usage.Rows {
		session := row.Key[0]
		spent[session] = append(spent[session], spend{day: page.Day(row.Key[1]), model: row.Key[2], project: row.Key[3], cost: row.Cost})
	}
	return spent, err
}

// keysOfEntries is sorted, as the index is, and never nil, which a query takes for all sessions.
func keysOfEntries(entries []*entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = e.Key
	}
	slices.Sort(keys)
	return keys
}

// spendWithin returns what each of the entries spent in a period. Whole days are from the entries, and only part days from the history.
func (c *catalog) spendWithin(ctx context.Context, entries []*entry, within period) (map[*entry][]spend, error) {
	days := within.days()
	partDays := within.partDays()
	spent := make(map[*entry][]spend, len(entries))
	onPartDays := map[*entry]bool{}
	for _, e := range entries {
		for _, s := range e.spend {
			if _, isPart := partDays[s.day]; isPart {
				onPartDays[e] = true
			} else if days.has(s.day) {
				spent[e] = append(spent[e], s)
			}
		}
	}
	for _, part := range partDays {
		inPart, err := c.querySpend(ctx, slices.Collect(maps.Keys(onPartDays)), part)
		if err != nil {
			return nil, err
		}
		for e := range onPartDays {
			spent[e] = append(spent[e], inPart[e.Key]...)
		}
	}
	return spent, nil
}

// projects returns the one that the session began in, and then the others in which it called a model.
func (e *entry) projects() []string {
	projects := []string{e.Project}
	for _, s := range e.spend {
		if !slices.Contains(projects, s.project) {
			projects = append(projects, s.project)
		}
	}
	return projects
}

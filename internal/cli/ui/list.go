package ui

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// This file chooses the rows of the list, so that the page never gets all the sessions.

// maxRows is how far "Show more" goes.
const maxRows = 20_000

// inquiry is a question, with all that its answer needs from outside the catalog.
type inquiry struct {
	page.Question
	periods
	title func(key string) string
	// hits are what the search of the transcripts has found so far, by session, and search is its state.
	hits   map[string][]search.Hit
	search *page.Search
}

// row is a session with its cost in the period.
type row struct {
	*entry
	cost agenttree.Cost
}

// selection is what an inquiry keeps.
type selection struct {
	// rows are the sessions in the listed period, and elsewhere counts those that match at other times.
	rows      []row
	elsewhere int
	// spent has what each session that matches spent in the charted period, with any model and in any project.
	spent map[*entry][]spend
	terms []page.Term
}

func (c *catalog) choose(ctx context.Context, q inquiry) (selection, error) {
	// A session that ended before the chart begins has no call in it.
	isOver := func(e *entry) bool { return !e.End.IsZero() && e.End.Before(q.charted.since) }
	if err := c.readSpend(ctx, slices.DeleteFunc(slices.Collect(maps.Values(c.entries)), isOver)); err != nil {
		return selection{}, err
	}
	matching, terms, err := c.match(ctx, q)
	if err != nil {
		return selection{}, err
	}
	spent, err := c.spendWithin(ctx, matching, q.charted)
	if err != nil {
		return selection{}, err
	}

	chosen := selection{spent: spent, terms: terms}
	for _, e := range matching {
		cost, isListed := q.costOf(e, spent[e])
		isFoldedAway := e.Side && len(q.Words) == 0
		switch {
		case isListed:
			chosen.rows = append(chosen.rows, row{e, cost})
		case !isFoldedAway && (q.keepsSession(e) || slices.ContainsFunc(e.spend, q.keepsSpend)):
			chosen.elsewhere++
		}
	}
	return chosen, nil
}

// costOf returns what a session cost in the listed period, and whether it belongs to that: by a call, or by its end.
func (q inquiry) costOf(e *entry, spent []spend) (cost agenttree.Cost, isListed bool) {
	for _, s := range spent {
		if q.listsSpend(s) {
			cost = cost.Plus(s.cost)
			isListed = true
		}
	}
	endsInPeriod := q.listed.has(e.End) || (e.End.IsZero() && q.listed.until.IsZero())
	return cost, isListed || (endsInPeriod && q.keepsSession(e))
}

func passes(filter *string, name string) bool { return filter == nil || *filter == name }

// keepsSession reports whether the filters keep a session whatever its calls.
func (q inquiry) keepsSession(e *entry) bool { return q.Model == nil && passes(q.Project, e.Project) }

func (q inquiry) keepsSpend(s spend) bool {
	return passes(q.Model, s.model) && passes(q.Project, s.project)
}

// listsSpend takes spend of the charted period.
func (q inquiry) listsSpend(s spend) bool { return q.keepsSpend(s) && (q.Day == "" || s.day == q.Day) }

func (c *catalog) list(ctx context.Context, q inquiry) (page.Listing, error) {
	chosen, err := c.choose(ctx, q)
	if err != nil {
		return page.Listing{}, err
	}
	var own, side []row
	var cost, sideCost agenttree.Cost
	for _, r := range chosen.rows {
		cost = cost.Plus(r.cost)
		if r.Side {
			side = append(side, r)
			sideCost = sideCost.Plus(r.cost)
		} else {
			own = append(own, r)
		}
	}
	total, err := c.total(ctx, q, chosen, cost)
	if err != nil {
		return page.Listing{}, err
	}

	days := q.chosen.days()
	listing := page.Listing{
		Sessions:   []page.Row{},
		Own:        len(own),
		Side:       len(side),
		Elsewhere:  chosen.elsewhere,
		IsEmpty:    len(c.entries) == 0,
		Cost:       page.Cost(total.Total.Cost),
		SideCost:   page.Cost(sideCost),
		WhyInexact: slices.Concat(view.WhyMissing(total), view.WhyInexact(total.Unpriced, total.Total.Cost)),
		First:      days.first,
		Last:       days.last,
		Spend:      q.dailyCosts(chosen.spent),
		Terms:      chosen.terms,
		Search:     q.search,
	}
	for _, r := range slices.Concat(q.firstRows(own), q.firstRows(side)) {
		listing.Sessions = append(listing.Sessions, q.describe(r))
	}
	return listing, nil
}

// usageQuery chooses the listed calls, with any model.
func (q inquiry) usageQuery(rows []row) history.UsageQuery {
	query := history.UsageQuery{Since: q.listed.since, Until: q.listed.until, ProjectName: q.Project}
	if q.Problems || len(q.Words) > 0 || q.Model != nil {
		query.Sessions = make([]string, len(rows))
		for i, r := range rows {
			query.Sessions[i] = r.Key
		}
	}
	return query
}

// total gives the cost of the listed calls the marks that `usage` has for them, and the reasons for those.
func (c *catalog) total(ctx context.Context, q inquiry, chosen selection, cost agenttree.Cost) (history.Usage, error) {
	total, err := c.store.Missing(ctx, q.usageQuery(chosen.rows))
	if err != nil {
		return history.Usage{}, err
	}
	total.Total.Cost = total.Total.Cost.Plus(cost)

	unpriced := map[string]bool{}
	for _, ofSession := range chosen.spent {
		for _, s := range ofSession {
			if s.cost.Unpriced > 0 && q.listsSpend(s) {
				unpriced[agenttree.Charge{Model: s.model}.ModelAndTier()] = true
			}
		}
	}
	total.Unpriced = slices.Sorted(maps.Keys(unpriced))
	return total, nil
}

func (q inquiry) describe(r row) page.Row {
	described := page.Row{Summary: page.NewSummary(r.Summary), Projects: r.projects()}
	described.Title = q.title(r.Key)
	described.Cost = page.Cost(r.cost)
	if hits := q.hits[r.Key]; len(hits) > 0 {
		described.Hit = new(page.NewHit(hits[0]))
		described.Hits = len(hits)
	}
	return described
}

// firstRows sorts as list.js does.
func (q inquiry) firstRows(rows []row) []row {
	slices.SortFunc(rows, func(a, b row) int {
		if q.ByCost && a.cost.USD != b.cost.USD {
			return cmp.Compare(b.cost.USD, a.cost.USD)
		}
		return cmp.Or(byRecency(a.entry, b.entry), cmp.Compare(a.Key, b.Key))
	})
	return rows[:max(0, min(len(rows), q.Rows, maxRows))]
}

func byRecency(a, b *entry) int {
	switch aRuns, bRuns := a.State == agenttree.StateRunning, b.State == agenttree.StateRunning; {
	case aRuns && bRuns:
		return b.Start.Compare(a.Start)
	case aRuns:
		return -1
	case bRuns:
		return 1
	}
	return b.End.Compare(a.End)
}

// dailyCosts applies only the filter on what the chart is not split by.
func (q inquiry) dailyCosts(spent map[*entry][]spend) []page.DailyCost {
	costs := map[page.DailyCost]agenttree.Cost{}
	for _, ofSession := range spent {
		for _, s := range ofSession {
			of := page.DailyCost{Day: s.day, Name: s.model}
			isKept := passes(q.Project, s.project)
			if q.ByProject {
				of.Name = s.project
				isKept = passes(q.Model, s.model)
			}
			if isKept {
				costs[of] = costs[of].Plus(s.cost)
			}
		}
	}
	daily := slices.AppendSeq([]page.DailyCost{}, maps.Keys(costs))
	slices.SortFunc(daily, func(a, b page.DailyCost) int { return cmp.Or(cmp.Compare(a.Day, b.Day), cmp.Compare(a.Name, b.Name)) })
	for i, of := range daily {
		daily[i].Cost = page.Cost(costs[of])
	}
	return daily
}

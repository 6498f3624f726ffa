package ui

import (
	"cmp"
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
)

// This file chooses the rows of the list, so that the page never gets all the sessions.

const (
	// maxRows is how far "Show more" goes, and maxWords is as in find.js.
	maxRows  = 20_000
	maxWords = 8
	// surelyAnID is the length from which a word is looked for in IDs. A shorter one is only if it is in no name.
	surelyAnID = 8
)

// row is a session with its cost in the period.
type row struct {
	*entry
	cost agenttree.Cost
}

func (c *catalog) list(ctx context.Context, q page.Question, title func(key string) string) (page.Listing, error) {
	matching, terms, err := c.match(ctx, q, title)
	if err != nil {
		return page.Listing{}, err
	}
	// A session that ended before the chart's first day has no call in it.
	charted := slices.DeleteFunc(slices.Clone(matching), func(e *entry) bool { return e.lastDay != "" && e.lastDay < q.ChartFrom })
	if err := c.readSpend(ctx, charted); err != nil {
		return page.Listing{}, err
	}

	listing := page.Listing{Sessions: []page.Summary{}, IsEmpty: len(c.entries) == 0, Spend: dailyCosts(charted, q), Terms: terms}
	var own, side []row
	var sideCost agenttree.Cost
	for _, e := range charted {
		switch cost, isShown := e.within(q); {
		case !isShown:
		case e.Side:
			side = append(side, row{e, cost})
			sideCost = sideCost.Plus(cost)
		default:
			own = append(own, row{e, cost})
		}
	}
	listing.Own = len(own)
	listing.Side = len(side)
	listing.Elsewhere = len(matching) - len(own) - len(side)
	listing.SideCost = page.Cost(sideCost)
	for _, r := range slices.Concat(firstRows(own, q), firstRows(side, q)) {
		summary := page.NewSummary(r.Summary)
		summary.Title = title(r.Key)
		summary.Cost = page.Cost(r.cost)
		listing.Sessions = append(listing.Sessions, summary)
	}
	return listing, nil
}

// within returns what the session cost in the period, and whether it belongs to that.
func (e *entry) within(q page.Question) (cost agenttree.Cost, belongs bool) {
	isWithin := func(day page.Day) bool { return day >= q.First && (q.Last == "" || day <= q.Last) }
	for _, s := range e.spend {
		if isWithin(s.day) {
			cost = cost.Plus(s.cost)
			belongs = true
		}
	}
	if e.lastDay == "" {
		return cost, belongs || q.Last == ""
	}
	return cost, belongs || isWithin(e.lastDay)
}

// firstRows sorts as list.js does.
func firstRows(rows []row, q page.Question) []row {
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

func dailyCosts(entries []*entry, q page.Question) []page.DailyCost {
	costs := map[page.DailyCost]agenttree.Cost{}
	for _, e := range entries {
		for _, s := range e.spend {
			of := page.DailyCost{Day: s.day, Name: s.model}
			if q.ByProject {
				of.Name = s.project
			}
			if s.day >= q.ChartFrom {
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

// match returns the sessions that Find and "Problems only" keep, on any day.
func (c *catalog) match(ctx context.Context, q page.Question, title func(string) string) ([]*entry, []page.Term, error) {
	matching := make([]*entry, 0, len(c.entries))
	for _, e := range c.entries {
		if e.Key != q.Except && (!q.Problems || e.Failed > 0) {
			matching = append(matching, e)
		}
	}
	if len(q.Words) > 0 {
		title = c.readTitles(title)
	}
	terms := []page.Term{}
	for _, word := range q.Words[:min(len(q.Words), maxWords)] {
		term, keys, err := c.lookUp(ctx, strings.ToLower(word), title)
		if err != nil {
			return nil, nil, err
		}
		terms = append(terms, term)
		matching = slices.DeleteFunc(matching, func(e *entry) bool { return !keys[e.Key] })
	}
	return matching, terms, nil
}

// readTitles reads every session's title on all cores, as the first time opens a file for each.
func (c *catalog) readTitles(title func(key string) string) func(key string) string {
	keys := slices.Collect(maps.Keys(c.entries))
	titles := make([]string, len(keys))
	var readers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for first := range cores {
		readers.Go(func() {
			for i := first; i < len(keys); i += cores {
				titles[i] = title(keys[i])
			}
		})
	}
	readers.Wait()
	byKey := make(map[string]string, len(keys))
	for i, key := range keys {
		byKey[key] = titles[i]
	}
	return func(key string) string { return byKey[key] }
}

// lookUp returns the keys of the sessions that mention a word, which is in lower case.
func (c *catalog) lookUp(ctx context.Context, word string, title func(string) string) (page.Term, map[string]bool, error) {
	found, err := c.store.Find(ctx, word)
	keys := map[string]bool{}
	for _, key := range found.Named {
		keys[key] = true
	}
	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), word) }
	isProblem := func(problem agenttree.Problem) bool { return holds(problem.Text) }
	for key, e := range c.entries {
		if !keys[key] && (holds(e.Project) || holds(e.State) || slices.ContainsFunc(e.Problems(), isProblem) || holds(title(key))) {
			keys[key] = true
		}
	}
	term := page.Term{Word: word, InIDs: len(word) >= surelyAnID || len(keys) == 0}
	if !term.InIDs {
		return term, keys, err
	}
	for _, key := range found.Identified {
		keys[key] = true
	}
	for key := range c.entries {
		keys[key] = keys[key] || holds(key)
	}
	return term, keys, err
}

package ui

import (
	"context"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/search"
)

// This file finds sessions by their names: titles, projects, agents, models, tools, problems and IDs.

// maxWords is as in filters.js.
const maxWords = 8

// match returns the sessions that Find and "Problems only" keep, at any time.
func (c *catalog) match(ctx context.Context, q inquiry) ([]*entry, []page.Term, error) {
	title := q.title
	if len(q.Words) > 0 {
		title = c.readTitles(title)
	}
	terms := []page.Term{}
	// wordsIn counts the words that each session has.
	wordsIn := map[string]int{}
	for _, word := range q.Words[:min(len(q.Words), maxWords)] {
		term := page.Term{Word: strings.ToLower(word), InIDs: len(word) >= search.MinIDLength}
		terms = append(terms, term)
		keys, err := c.lookUp(ctx, term, title)
		if err != nil {
			return nil, nil, err
		}
		for key := range keys {
			wordsIn[key]++
		}
	}

	matching := make([]*entry, 0, len(c.entries))
	for key, e := range c.entries {
		isFound := wordsIn[key] == len(terms) || len(q.hits[key]) > 0
		passesProblemFilter := !q.Problems || e.Failed > 0
		if isFound && key != q.Except && passesProblemFilter {
			matching = append(matching, e)
		}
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

// lookUp returns the keys of the sessions that mention a term.
func (c *catalog) lookUp(ctx context.Context, term page.Term, title func(string) string) (map[string]bool, error) {
	found, err := c.store.Find(ctx, term.Word)
	if err != nil {
		return nil, err
	}
	keys := map[string]bool{}
	if term.InIDs {
		found.Named = append(found.Named, found.Identified...)
	}
	for _, key := range found.Named {
		keys[key] = true
	}

	holds := func(text string) bool { return strings.Contains(strings.ToLower(text), term.Word) }
	isProblem := func(problem agenttree.Problem) bool { return holds(problem.Text) }
	for key, e := range c.entries {
		isNamed := keys[key] || holds(title(key)) || slices.ContainsFunc(e.projects(), holds) || (term.InIDs && holds(key))
		if isNamed || holds(e.State) || slices.ContainsFunc(e.Problems(), isProblem) {
			keys[key] = true
		}
	}
	return keys, nil
}

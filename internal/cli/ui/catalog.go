package ui

import (
	"context"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// catalog is a copy in memory of what the index has of every session, from which the list is drawn.
// It has all changes up to revision, and reads a session again only when that has changed.
type catalog struct {
	store *history.Store

	entries  map[string]*entry
	revision history.Revision
	// prices and edition are those of every entry's spend. With lacksRecords, all of it is marked as too low.
	prices       price.Table
	edition      int
	lacksRecords bool
	// version grows with each change to the entries.
	version int
}

// entry is one session.
type entry struct {
	// Summary has no tokens and no cost.
	agenttree.Summary
	version int
	// spend is read when a list first needs it, as `usage` would read it.
	spend    []spend
	hasSpend bool
}

// update brings the entries up to date.
func (c *catalog) update(ctx context.Context, prices price.Table, edition int) error {
	// The revision is read first, so that what changes meanwhile is read again, and not missed.
	revision, err := c.store.Revision(ctx)
	if err != nil {
		return err
	}
	lacksRecords := c.store.HasUnreadRecords()
	isOutdated := edition != c.edition || lacksRecords != c.lacksRecords || revision < c.revision
	if c.entries == nil || isOutdated {
		c.reset()
		c.prices = prices
		c.edition = edition
		c.lacksRecords = lacksRecords
	}
	if revision != c.revision {
		if err := c.readChanged(ctx); err != nil {
			return err
		}
		c.revision = revision
	}
	return c.readRunning(ctx)
}

func (c *catalog) reset() {
	c.entries = map[string]*entry{}
	c.revision = 0
	c.version++
}

func (c *catalog) put(session agenttree.Summary) {
	c.version++
	c.entries[session.Key] = &entry{Summary: session, version: c.version}
}

func (c *catalog) readChanged(ctx context.Context) error {
	changed, err := c.store.Outlines(ctx, history.Filter{ChangedAfter: c.revision})
	if err != nil {
		return err
	}
	for _, session := range changed {
		c.put(session)
	}
	count, err := c.store.Count(ctx, history.Filter{})
	if err != nil || count == len(c.entries) {
		return err
	}
	// A session goes when it is pruned, or proves to be part of another.
	keys, err := c.store.Keys(ctx, history.Filter{})
	if err != nil {
		return err
	}
	kept := make(map[string]*entry, len(keys))
	for _, key := range keys {
		if e := c.entries[key]; e != nil {
			kept[key] = e
		}
	}
	c.entries = kept
	c.version++
	return nil
}

// readRunning notices the sessions that have stopped running, which they do with no new record.
func (c *catalog) readRunning(ctx context.Context) error {
	var since time.Time
	for _, e := range c.entries {
		if e.State == agenttree.StateRunning && (since.IsZero() || e.End.Before(since)) {
			since = e.End
		}
	}
	if since.IsZero() {
		return nil
	}
	recent, err := c.store.Outlines(ctx, history.Filter{Since: since})
	for _, session := range recent {
		if known := c.entries[session.Key]; known != nil && known.State != session.State {
			c.put(session)
		}
	}
	return err
}

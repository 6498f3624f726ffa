package spawnlinkprocessor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
)

// The stored format is described in docs/architecture.md.
const (
	formatVersion = 1
	factsKind     = "facts"

	// chunkEntries is how many entries are read in one operation.
	chunkEntries = 256
	// Stored facts are swept once an hour if anything was forgotten, and sooner
	// if that is more than sweepFloor plus the number of agents remembered.
	sweepInterval = time.Hour
	sweepFloor    = 1000
)

// storeIndex is what is kept in memory about the stored entries.
type storeIndex struct {
	// last is the number of the newest entry of any kind.
	last uint64
	// facts lists the entries of facts, oldest first.
	facts []uint64
	// forgotten counts what the linker has dropped since sweptAt.
	forgotten int
	sweptAt   time.Time
}

// entry is a batch's new facts, or its held records as an OTLP request.
type entry struct {
	tenant  lineage.Tenant
	time    time.Time
	payload []byte
}

// entryKey sorts by age, so that writes touch few pages.
func entryKey(number uint64, kind string) string { return fmt.Sprintf("%016x/%s", number, kind) }

func (e entry) marshal() []byte {
	value := protowire.AppendString(make([]byte, 0, len(e.tenant)+len(e.payload)+24), string(e.tenant))
	return append(protowire.AppendVarint(value, uint64(e.time.Unix())), e.payload...)
}

func parseEntry(value []byte) (entry, error) {
	tenant, n := protowire.ConsumeString(value)
	if n < 0 {
		return entry{}, protowire.ParseError(n)
	}
	seconds, m := protowire.ConsumeVarint(value[n:])
	if m < 0 {
		return entry{}, protowire.ParseError(m)
	}
	return entry{lineage.Tenant(tenant), time.Unix(int64(seconds), 0), value[n+m:]}, nil
}

// storeFacts stages facts under the lock, so that any batch that relies on them commits them.
func (g *gate) storeFacts(tenant lineage.Tenant, now time.Time, facts []lineage.Fact) {
	if g.journal == nil || len(facts) == 0 {
		return
	}
	g.store.last++
	g.store.facts = append(g.store.facts, g.store.last)
	g.journal.Put(entryKey(g.store.last, factsKind), entry{tenant, now, lineage.AppendFacts(nil, facts)}.marshal())
}

// storeHeld stages a cohort's records, before any other goroutine can reach them.
func (g *gate) storeHeld(c *cohort, items []*item) {
	if g.journal == nil {
		return
	}
	b := c.lane.signal.newBatch()
	b.add(items)
	payload, err := b.marshal()
	if err != nil {
		g.countFault(journal.Failed)
		g.logger.Warn("Held records cannot be stored, and are kept in memory only.", zap.Error(err))
		return
	}
	if c.key == "" {
		g.mu.Lock()
		g.store.last++
		c.key = entryKey(g.store.last, c.lane.signal.name().String())
		g.mu.Unlock()
	}
	g.journal.Put(c.key, entry{c.tenant, time.Now(), payload}.marshal())
}

// storeRest rewrites the cohorts of which only some records are left at
// shutdown, so that the next start does not send the others again.
func (g *gate) storeRest(left []*item) {
	cohorts := map[*cohort][]*item{}
	for _, it := range left {
		cohorts[it.cohort] = append(cohorts[it.cohort], it)
	}
	for c, items := range cohorts {
		if len(items) < c.size {
			g.storeHeld(c, items)
		}
	}
}

// restore replays the stored facts, and holds the stored records again for a new TTL.
func (g *gate) restore(ctx context.Context, host component.Host) (err error) {
	held := map[*cohort][]*item{}
	options := journal.Options{
		Storage: g.config.Storage, Kind: component.KindProcessor, ID: g.id,
		Version: formatVersion, MaxStateBytes: g.maxBytes, Logger: g.logger, Health: g.health, Count: g.countFault,
	}
	g.journal, err = journal.Open(ctx, host, options, func(key string, value []byte) error {
		return g.load(key, value, held)
	})
	if g.journal == nil {
		g.store = storeIndex{} // loading may have failed halfway
		return err
	}
	slices.Sort(g.store.facts)
	g.store.facts = g.revise(ctx, g.store.facts, func(e entry, facts []lineage.Fact) []lineage.Fact {
		g.linker.Learn(e.tenant, e.time, facts)
		g.forget(e.time)
		return facts
	})
	g.mu.Lock()
	g.forget(time.Now())
	for _, items := range held {
		measure(items)
		g.account(items, +1)
	}
	g.mu.Unlock()
	for _, c := range slices.SortedFunc(maps.Keys(held), func(a, b *cohort) int { return strings.Compare(a.key, b.key) }) {
		g.admit(c, held[c])
	}
	return nil
}

func (g *gate) load(key string, value []byte, held map[*cohort][]*item) error {
	digits, kind, _ := strings.Cut(key, "/")
	number, err := strconv.ParseUint(digits, 16, 63)
	if err != nil || key != entryKey(number, kind) {
		return errors.New("not the key of an entry")
	}
	g.store.last = max(g.store.last, number)
	if kind == factsKind {
		g.store.facts = append(g.store.facts, number) // read later, in order
		return nil
	}
	l := g.lanes[kind]
	if l == nil {
		g.logger.Warn("Stored records stay in storage: the processor is in no pipeline of their signal.", zap.String("signal", kind))
		return nil
	}
	e, err := parseEntry(value)
	if err != nil {
		return err
	}
	b, err := l.signal.unmarshal(slices.Clone(e.payload))
	if err != nil {
		return err
	}
	items := b.read(new(codex.Facts), everyRecord)
	if len(items) == 0 {
		return errors.New("an entry with no records")
	}
	b.take(items)
	held[&cohort{route: route{l, e.tenant}, key: key}] = items
	return nil
}

// sweep deletes the stored facts that bear on nothing remembered.
func (g *gate) sweep(ctx context.Context, now time.Time) {
	g.mu.Lock()
	s := &g.store
	due := s.forgotten > sweepFloor+g.linker.Agents() || (s.forgotten > 0 && now.Sub(s.sweptAt) >= sweepInterval)
	if due {
		s.forgotten, s.sweptAt = 0, now
	}
	numbers := slices.Clip(s.facts)
	g.mu.Unlock()
	if !due {
		return
	}
	kept := g.revise(ctx, numbers, func(e entry, facts []lineage.Fact) []lineage.Fact {
		return slices.DeleteFunc(facts, func(f lineage.Fact) bool { return !g.linker.Needs(e.tenant, f) })
	})
	g.mu.Lock()
	s.facts = append(kept, s.facts[len(numbers):]...)
	g.mu.Unlock()
}

// revise reads entries of facts in order, passes each to keep under the lock,
// and rewrites those that it shortens. It returns the entries that are left.
func (g *gate) revise(ctx context.Context, numbers []uint64, keep func(entry, []lineage.Fact) []lineage.Fact) (left []uint64) {
	var buffer []lineage.Fact
	for chunk := range slices.Chunk(numbers, chunkEntries) {
		keys := make([]string, len(chunk))
		for i, number := range chunk {
			keys[i] = entryKey(number, factsKind)
		}
		values, ok := g.journal.Get(ctx, keys)
		if !ok {
			left = append(left, chunk...)
			continue
		}
		for i, value := range values {
			if buffer = g.reviseEntry(keys[i], value, buffer[:0], keep); len(buffer) > 0 {
				left = append(left, chunk[i])
			} else {
				g.journal.Delete(keys[i])
			}
		}
		g.journal.Flush(ctx)
	}
	return left
}

// reviseEntry returns, in buffer, the facts that are left of the entry.
func (g *gate) reviseEntry(key string, value []byte, buffer []lineage.Fact, keep func(entry, []lineage.Fact) []lineage.Fact) []lineage.Fact {
	e, entryErr := parseEntry(value)
	facts, factsErr := lineage.ParseFacts(buffer, e.payload)
	if entryErr != nil || factsErr != nil {
		g.countFault(journal.Damaged)
		return nil
	}
	before := len(facts)
	g.mu.Lock()
	facts = keep(e, facts)
	g.mu.Unlock()
	if 0 < len(facts) && len(facts) < before {
		e.payload = lineage.AppendFacts(nil, facts)
		g.journal.Put(key, e.marshal())
	}
	return facts
}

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

// This is what is stored. Each key begins with a serial number of 16 hexadecimal digits.
//
//	key              value
//	NUMBER/facts     │ tenant │ time │ the facts that were news in one batch, as lineage.AppendFacts writes them │
//	NUMBER/logs      │ tenant │ time │ the held records of one batch, as an OTLP request │
//	NUMBER/traces    │ tenant │ time │ the same │
//
// The tenant is a string and the Unix time a varint, both as in Protocol Buffers. Facts are replayed in the order of their keys.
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
	const roomForVarints = 24
	value := make([]byte, 0, len(e.tenant)+len(e.payload)+roomForVarints)
	value = protowire.AppendString(value, string(e.tenant))
	value = protowire.AppendVarint(value, uint64(e.time.Unix()))
	return append(value, e.payload...)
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
	return entry{
		tenant:  lineage.Tenant(tenant),
		time:    time.Unix(int64(seconds), 0),
		payload: value[n+m:],
	}, nil
}

// storeFacts stages facts under the lock, so that any batch that relies on them commits them.
func (p *linkProcessor) storeFacts(tenant lineage.Tenant, now time.Time, facts []lineage.Fact) {
	if p.journal == nil || len(facts) == 0 {
		return
	}
	p.store.last++
	p.store.facts = append(p.store.facts, p.store.last)
	e := entry{tenant: tenant, time: now, payload: lineage.AppendFacts(nil, facts)}
	p.journal.Put(entryKey(p.store.last, factsKind), e.marshal())
}

// storeHeld stages a held batch's records, before any other goroutine can reach them.
func (p *linkProcessor) storeHeld(h *heldBatch, items []*item) {
	if p.journal == nil {
		return
	}
	b := h.queue.signal.newBatch()
	b.add(items)
	payload, err := b.marshal()
	if err != nil {
		p.countFault(journal.Failed)
		p.logger.Warn("Held records cannot be stored, and are kept in memory only.", zap.Error(err))
		return
	}
	if h.key == "" {
		p.mu.Lock()
		p.store.last++
		h.key = entryKey(p.store.last, h.queue.signal.name().String())
		p.mu.Unlock()
	}
	e := entry{tenant: h.tenant, time: time.Now(), payload: payload}
	p.journal.Put(h.key, e.marshal())
}

// storeRest rewrites the held batches that are only partly delivered at
// shutdown, so that the next start does not send the others again.
func (p *linkProcessor) storeRest(undelivered []*item) {
	batches := map[*heldBatch][]*item{}
	for _, it := range undelivered {
		batches[it.held] = append(batches[it.held], it)
	}
	for h, items := range batches {
		if len(items) < h.size {
			p.storeHeld(h, items)
		}
	}
}

// restore replays the stored facts, and holds the stored records again for a new TTL.
func (p *linkProcessor) restore(ctx context.Context, host component.Host) (err error) {
	held := map[*heldBatch][]*item{}
	options := journal.Options{
		Storage:       p.config.Storage,
		Kind:          component.KindProcessor,
		ID:            p.id,
		Version:       formatVersion,
		MaxStateBytes: p.maxBytes,
		Logger:        p.logger,
		Health:        p.health,
		Count:         p.countFault,
	}
	p.journal, err = journal.Open(ctx, host, options, func(key string, value []byte) error {
		return p.load(key, value, held)
	})
	if p.journal == nil {
		return err
	}
	slices.Sort(p.store.facts)
	p.store.facts = p.revise(ctx, p.store.facts, func(e entry, facts []lineage.Fact) []lineage.Fact {
		p.linker.Learn(e.tenant, e.time, facts)
		p.forget(e.time)
		return facts
	})
	p.mu.Lock()
	p.forget(time.Now())
	for _, items := range held {
		measure(items)
		p.account(items, +1)
	}
	p.mu.Unlock()
	byAge := func(a, b *heldBatch) int { return strings.Compare(a.key, b.key) }
	for _, h := range slices.SortedFunc(maps.Keys(held), byAge) {
		p.admit(h, held[h])
	}
	return nil
}

// load takes back one stored entry. It adds held records to held, and only notes the number of an entry of facts.
func (p *linkProcessor) load(key string, value []byte, held map[*heldBatch][]*item) error {
	digits, kind, _ := strings.Cut(key, "/")
	number, err := strconv.ParseUint(digits, 16, 63)
	if err != nil || key != entryKey(number, kind) {
		return errors.New("not the key of an entry")
	}
	p.store.last = max(p.store.last, number)
	if kind == factsKind {
		p.store.facts = append(p.store.facts, number) // read later, in order
		return nil
	}
	q := p.queues[kind]
	if q == nil {
		p.logger.Warn("Stored records stay in storage: the processor is in no pipeline of their signal.", zap.String("signal", kind))
		return nil
	}
	e, err := parseEntry(value)
	if err != nil {
		return err
	}
	b, err := q.signal.unmarshal(slices.Clone(e.payload))
	if err != nil {
		return err
	}
	items := b.read(new(codex.Facts), everyRecord)
	if len(items) == 0 {
		return errors.New("an entry with no records")
	}
	b.take(items)
	held[&heldBatch{route: route{q, e.tenant}, key: key}] = items
	return nil
}

// sweep deletes the stored facts that bear on nothing remembered.
func (p *linkProcessor) sweep(ctx context.Context, now time.Time) {
	p.mu.Lock()
	s := &p.store
	isDueByCount := s.forgotten > sweepFloor+p.linker.Agents()
	isDueByTime := s.forgotten > 0 && now.Sub(s.sweptAt) >= sweepInterval
	due := isDueByCount || isDueByTime
	if due {
		s.forgotten = 0
		s.sweptAt = now
	}
	numbers := slices.Clip(s.facts)
	p.mu.Unlock()
	if !due {
		return
	}
	kept := p.revise(ctx, numbers, func(e entry, facts []lineage.Fact) []lineage.Fact {
		return slices.DeleteFunc(facts, func(f lineage.Fact) bool { return !p.linker.Needs(e.tenant, f) })
	})
	p.mu.Lock()
	s.facts = append(kept, s.facts[len(numbers):]...)
	p.mu.Unlock()
}

// revise reads entries of facts in order, passes each to keep under the lock,
// and rewrites those that it shortens. It returns the entries that are left.
func (p *linkProcessor) revise(ctx context.Context, numbers []uint64, keep func(entry, []lineage.Fact) []lineage.Fact) (left []uint64) {
	var buffer []lineage.Fact
	for chunk := range slices.Chunk(numbers, chunkEntries) {
		keys := make([]string, len(chunk))
		for i, number := range chunk {
			keys[i] = entryKey(number, factsKind)
		}
		values, ok := p.journal.Get(ctx, keys)
		if !ok {
			left = append(left, chunk...)
			continue
		}
		var emptied []string
		for i, value := range values {
			buffer = p.reviseEntry(keys[i], value, buffer[:0], keep)
			if len(buffer) > 0 {
				left = append(left, chunk[i])
			} else {
				emptied = append(emptied, keys[i])
			}
		}
		p.journal.Delete(ctx, emptied...)
		p.journal.Flush(ctx)
	}
	return left
}

// reviseEntry returns, in buffer, the facts that are left of the entry.
func (p *linkProcessor) reviseEntry(
	key string, value []byte, buffer []lineage.Fact, keep func(entry, []lineage.Fact) []lineage.Fact,
) []lineage.Fact {
	e, entryErr := parseEntry(value)
	facts, factsErr := lineage.ParseFacts(buffer, e.payload)
	if entryErr != nil || factsErr != nil {
		p.countFault(journal.Damaged)
		return nil
	}
	before := len(facts)
	p.mu.Lock()
	facts = keep(e, facts)
	p.mu.Unlock()
	if 0 < len(facts) && len(facts) < before {
		e.payload = lineage.AppendFacts(nil, facts)
		p.journal.Put(key, e.marshal())
	}
	return facts
}

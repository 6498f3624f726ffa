package agentspan

import "time"

// chunkKeys is how many keys are stored, and forgotten, together. Each new key writes its chunk again.
const chunkKeys = 8

// table is a map whose entries are too small and too many to be records of their own.
// They are stored and dropped in chunks, the oldest first.
//
// Invariants:
//   - Every key of values is in a chunk, and only the last chunk takes new keys.
//   - bytes is the sum of the chunks' bytes.
type table[K comparable, V any] struct {
	values map[K]V
	chunks []*chunk[K, V]
	bytes  int64

	tracker *tracker
	// sizeOf estimates an entry's memory.
	sizeOf func(V) int
	// store makes a chunk's stored form.
	store func(*chunk[K, V]) storedRecord
}

type chunk[K comparable, V any] struct {
	tracking
	table *table[K, V]
	keys  []K
	bytes int
	// filled is when the last key was added.
	filled time.Time
}

func (c *chunk[K, V]) size() int { return c.bytes }

func (c *chunk[K, V]) stored() storedRecord { return c.table.store(c) }

func (t *table[K, V]) get(key K) (V, bool) {
	value, found := t.values[key]
	return value, found
}

func (t *table[K, V]) has(key K) bool {
	_, found := t.values[key]
	return found
}

// add leaves an entry that exists as it is.
func (t *table[K, V]) add(now time.Time, key K, value V) {
	if !t.has(key) {
		t.put(now, key, value)
	}
}

// put replaces an entry that exists, which is then dropped with its first chunk.
func (t *table[K, V]) put(now time.Time, key K, value V) {
	if len(t.chunks) == 0 || len(t.chunks[len(t.chunks)-1].keys) >= chunkKeys {
		t.addChunk(now)
	}
	c := t.chunks[len(t.chunks)-1]
	c.filled = now
	c.add(key, value)
	t.tracker.update(c)
}

func (t *table[K, V]) addChunk(filled time.Time) *chunk[K, V] {
	if t.values == nil {
		t.values = map[K]V{}
	}
	c := &chunk[K, V]{table: t, keys: make([]K, 0, chunkKeys), filled: filled}
	t.chunks = append(t.chunks, c)
	return c
}

func (c *chunk[K, V]) add(key K, value V) {
	c.keys = append(c.keys, key)
	c.table.values[key] = value
	size := c.table.sizeOf(value)
	c.bytes += size
	c.table.bytes += int64(size)
}

// dropWhile drops the oldest chunk for as long as a test of its age holds.
func (t *table[K, V]) dropWhile(stale func(filled time.Time) bool) {
	for len(t.chunks) > 0 && stale(t.chunks[0].filled) {
		c := t.chunks[0]
		t.chunks[0] = nil
		t.chunks = t.chunks[1:]
		for _, key := range c.keys {
			delete(t.values, key)
		}
		t.bytes -= int64(c.bytes)
		t.tracker.remove(c)
	}
	if len(t.chunks) == 0 {
		t.values = nil // A map never gives its memory back.
	}
}

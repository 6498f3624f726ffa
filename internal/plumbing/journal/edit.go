package journal

// Edit is puts and deletions that are stored together or not at all. Of two
// with one key, the later counts. The zero Edit is empty.
type Edit struct {
	changes []change
}

// Put adds an entry.
func (e *Edit) Put(key string, value []byte) {
	e.changes = append(e.changes, put(key, value))
}

// Delete removes an entry.
func (e *Edit) Delete(key string) {
	e.changes = append(e.changes, deletion(key))
}

// change puts or deletes one entry.
type change struct {
	key string
	// stored is the value as storage is to have it. It is nil for a deletion.
	stored []byte
	// isCleanup marks a deletion that no other change depends on.
	isCleanup bool
	// serial is given when the change is staged. It tells the change from a later one of the same key.
	serial uint64
}

func put(key string, value []byte) change { return change{key: key, stored: Seal(value)} }

func deletion(key string) change { return change{key: key} }

func cleanup(key string) change { return change{key: key, isCleanup: true} }

func (c change) isDeletion() bool { return c.stored == nil }

// size is about how much memory the change takes while it is pending.
func (c change) size() int64 {
	const overhead = 128
	return int64(len(c.key) + len(c.stored) + overhead)
}

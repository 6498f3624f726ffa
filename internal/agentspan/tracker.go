package agentspan

import "slices"

// record is a unit of state, as it is measured and stored.
type record interface {
	tracked() *tracking
	// size estimates the record's memory, with its share of the indexes.
	size() int
	stored() storedRecord
}

// tracking is what the tracker knows of a record.
type tracking struct {
	// serial is the record's key in storage. It is 0 until the record is saved.
	serial uint64
	// checksum is that of the stored form that this process last saved, or 0.
	checksum uint64
	// measured is the record's share of tracker.bytes.
	measured int32
	unsaved  bool
	// gone means that the record has been dropped, and is to be deleted from storage.
	gone bool
}

func (t *tracking) tracked() *tracking { return t }

// tracker knows how much memory the records take, and which have changed since they were saved.
//
// Invariants:
//   - bytes is the sum of what was last measured of each record.
//   - unsaved lists exactly the records that are marked unsaved, once each. It stays empty unless stored is set.
type tracker struct {
	stored     bool
	bytes      int64
	unsaved    []record
	lastSerial uint64
}

// update is called after a record has changed.
func (t *tracker) update(r record) {
	state := r.tracked()
	size := 0
	if !state.gone {
		size = r.size()
	}
	t.bytes += int64(size) - int64(state.measured)
	state.measured = int32(size)
	if t.stored && !state.unsaved {
		state.unsaved = true
		t.unsaved = append(t.unsaved, r)
	}
}

// loaded takes every record as saved, except those that are not in storage or must be deleted from it.
func (t *tracker) loaded() {
	t.unsaved = slices.DeleteFunc(t.unsaved, func(r record) bool {
		state := r.tracked()
		state.unsaved = state.gone || state.serial == 0
		return !state.unsaved
	})
}

func (t *tracker) remove(r record) {
	r.tracked().gone = true
	t.update(r)
}

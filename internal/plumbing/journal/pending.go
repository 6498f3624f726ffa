package journal

import (
	"maps"
	"slices"
)

// pending has the latest change of each key that is not yet stored.
// A change stays here while it is being written, so a write that fails loses nothing.
type pending struct {
	changes map[string]change
	// bytes is the sum of the sizes of the changes.
	bytes int64
	// lastSerial is the serial number of the change that was staged last. Serial numbers start at 1.
	lastSerial uint64
}

func newPending() pending {
	return pending{changes: map[string]change{}}
}

// growth returns by how many bytes the changes would grow what is pending.
func (p *pending) growth(changes []change) (bytes int64) {
	for _, c := range changes {
		if replaced, ok := p.changes[c.key]; ok {
			bytes -= replaced.size()
		}
		bytes += c.size()
	}
	return bytes
}

// stage adds a change in the place of any earlier one of its key.
func (p *pending) stage(c change) {
	p.lastSerial++
	c.serial = p.lastSerial
	p.bytes += p.growth([]change{c})
	p.changes[c.key] = c
}

func (p *pending) isEmpty() bool { return len(p.changes) == 0 }

func (p *pending) all() []change { return slices.Collect(maps.Values(p.changes)) }

// dropStored drops changes that are now stored. A key that has changed again since stays pending.
func (p *pending) dropStored(stored []change) {
	for _, c := range stored {
		isLatest := p.changes[c.key].serial == c.serial
		if isLatest {
			p.bytes -= c.size()
			delete(p.changes, c.key)
		}
	}
}

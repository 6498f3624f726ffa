package journal

import (
	"maps"
	"slices"
)

// changeOverhead is about what a pending change costs beyond its key and value.
const changeOverhead = 128

// change is a put or, with no value, a deletion.
type change struct {
	key    string
	sealed []byte
	// cleanup marks a deletion that no other change depends on.
	cleanup bool
	// serial tells a change from a later one of the same key.
	serial uint64
}

func (c change) size() int64 { return int64(len(c.key) + len(c.sealed) + changeOverhead) }

// pending has the latest change of each key that is not yet stored.
type pending struct {
	changes map[string]change
	bytes   int64
	serial  uint64
}

func newPending() pending {
	return pending{changes: map[string]change{}}
}

// growth returns by how many bytes the changes would grow what is pending.
func (p *pending) growth(changes []change) (bytes int64) {
	for _, c := range changes {
		if old, ok := p.changes[c.key]; ok {
			bytes -= old.size()
		}
		bytes += c.size()
	}
	return bytes
}

func (p *pending) stage(c change) {
	p.serial++
	c.serial = p.serial
	p.bytes += p.growth([]change{c})
	p.changes[c.key] = c
}

func (p *pending) all() []change { return slices.Collect(maps.Values(p.changes)) }

// settle drops changes that are now stored.
func (p *pending) settle(stored []change) {
	for _, c := range stored {
		if p.changes[c.key].serial == c.serial {
			p.bytes -= c.size()
			delete(p.changes, c.key)
		}
	}
}

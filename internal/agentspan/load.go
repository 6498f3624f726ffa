package agentspan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Loader collects what Save passed on, in any order. The zero Loader is empty.
type Loader struct {
	records []loadedRecord
}

type loadedRecord struct {
	storedRecord
	serial uint64
}

// Load reads one record, and rejects one that this release could not have written.
func (l *Loader) Load(key string, value []byte) error {
	serial, valid := parseRecordKey(key)
	if !valid {
		return fmt.Errorf("%q is not the key of a record", key)
	}
	r := loadedRecord{serial: serial}
	if err := decoder.Unmarshal(value, &r.storedRecord); err != nil {
		return err
	}
	if !r.isSound() {
		return errors.New("the record is inconsistent")
	}
	l.records = append(l.records, r)
	return nil
}

// parseRecordKey accepts only what recordKey gives for a saved record.
func parseRecordKey(key string) (serial uint64, valid bool) {
	digits, found := strings.CutPrefix(key, recordPrefix)
	serial, err := strconv.ParseUint(digits, 16, 63)
	if !found || err != nil {
		return 0, false
	}
	return serial, serial != 0 && recordKey(serial) == key
}

// isSound reports whether a record has what the code relies on it to have.
func (r *storedRecord) isSound() bool {
	switch {
	case r.Agent != nil:
		return r.Agent.Lineage.Agent != ""
	case r.Turn != nil:
		if r.Turn.State == emitted {
			return r.Turn.Destination != nil && r.Turn.Agent != ""
		}
		return r.Turn.State == mentioned || r.Turn.State == running
	case r.Call != nil:
		if r.Call.State == confirmed || r.Call.State == emittedCall {
			return r.Call.Agent != ""
		}
		return r.Call.State == provisional
	case r.Nodes != nil:
		lacksRequest := func(n storedNode) bool { return n.Kind == requestNode && n.Request == nil }
		return !slices.ContainsFunc(r.Nodes.Nodes, lacksRequest)
	case r.Prompt != nil:
		return r.Prompt.Agent != ""
	}
	return *r != storedRecord{}
}

// Resume returns an Assembler with the loaded records. Every wait starts
// again, since silence counts only while the collector listens.
func (l *Loader) Resume(now time.Time, options Options) *Assembler {
	as := New(options)
	as.now = now
	slices.SortFunc(l.records, func(a, b loadedRecord) int {
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.serial, b.serial))
	})
	for _, loaded := range l.records {
		r := as.restore(loaded.storedRecord)
		r.tracked().serial = loaded.serial
		as.tracker.lastSerial = max(as.tracker.lastSerial, loaded.serial)
		as.tracker.update(r)
	}
	l.linkTurns(as)
	l.backdateFinishedSessions(as)
	as.tracker.loaded()
	if !options.Content {
		as.dropContent()
	}
	return as
}

// linkTurns gives each turn the one that it hangs from, which may have been restored after it.
func (l *Loader) linkTurns(as *Assembler) {
	for _, loaded := range l.records {
		if s := loaded.Turn; s != nil && as.turns[s.ID] != nil {
			as.turns[s.ID].hangsFrom = as.turns[s.HangsFrom]
		}
	}
}

// backdateFinishedSessions gives each session with no open work its stored age, so that restarts do not keep it for ever.
func (l *Loader) backdateFinishedSessions(as *Assembler) {
	lastSeen := map[lineage.AgentID]time.Time{}
	for _, loaded := range l.records {
		if a := loaded.Agent; a != nil {
			lastSeen[a.Lineage.Agent] = a.LastSeen
		}
	}
	for _, s := range as.sessions {
		if s.hasOpenWork() {
			continue
		}
		var newest time.Time
		for _, a := range s.agents {
			a.lastSeen = lastSeen[a.id()]
			if a.lastSeen.After(newest) {
				newest = a.lastSeen
			}
		}
		s.lastSeen = newest.Add(lastSeenPrecision) // The stored times were rounded down.
		if s.lastSeen.After(as.now) {
			s.lastSeen = as.now
		}
	}
}

// dropContent is for state that was stored while content was turned on.
func (as *Assembler) dropContent() {
	drop := func(r record, texts ...*string) {
		for _, text := range texts {
			if *text != "" {
				*text = ""
				as.tracker.update(r)
			}
		}
	}
	for _, t := range as.turns {
		if t.state != emitted {
			drop(t, &t.content.Input, &t.content.Output)
		}
	}
	for _, c := range as.calls {
		drop(c, &c.content.Input, &c.content.Output)
	}
	for _, a := range as.agents {
		each(a.prompts, func(p *prompt) { drop(p, &p.text) })
	}
}

// rank puts each record after those that it refers to.
func (r *storedRecord) rank() int {
	switch {
	case r.Agent != nil:
		return 0
	case r.Turn != nil:
		return 1
	}
	return 2
}

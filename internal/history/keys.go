package history

import (
	"cmp"
	"encoding/binary"
	"iter"
	"maps"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// key is the hash of an ID. Records that share one are stored together, and
// that is all: agenttree decides every edge from the IDs themselves. So a key
// too many, or a collision, costs only the time to read a larger bundle.
type key int64

func idKey(id string) key { return key(xxhash.Sum64String(id)) }

// traceKey is for one day of a trace, since a launcher may give a year of sessions the same trace.
func traceKey(trace pcommon.TraceID, at pcommon.Timestamp) key {
	var text [len(trace) + 8]byte
	copy(text[:], trace[:])
	binary.BigEndian.PutUint64(text[len(trace):], uint64(at)/uint64(24*time.Hour))
	return key(xxhash.Sum64(text[:]))
}

// dayOverlap joins two days of a trace that is in use just after midnight.
const dayOverlap = pcommon.Timestamp(10 * time.Minute)

// keyReader finds the keys of records. Each result is valid until the next call.
type keyReader struct {
	mentions codex.Mentions
	keys     []key
}

func (r *keyReader) ofLog(resource pcommon.Resource, record plog.LogRecord) []key {
	at := logTime(record)
	return r.of(r.mentions.InLog(resource, record), record.TraceID(), at, at)
}

func (r *keyReader) ofSpan(resource pcommon.Resource, span ptrace.Span) []key {
	return r.of(r.mentions.InSpan(resource, span), span.TraceID(), span.StartTimestamp(), span.EndTimestamp())
}

func (r *keyReader) of(ids []string, trace pcommon.TraceID, start, end pcommon.Timestamp) []key {
	r.keys = r.keys[:0]
	for _, id := range ids {
		r.keys = append(r.keys, idKey(id))
	}
	if !trace.IsEmpty() {
		beforeStart := start - min(start, dayOverlap)
		r.keys = append(r.keys, traceKey(trace, beforeStart), traceKey(trace, end))
	}
	return r.keys
}

// eachKeys yields the keys of each log, and then of each span.
func (r records) eachKeys(yield func([]key) bool) {
	var reader keyReader
	for resource, record := range r.eachLog() {
		if !yield(reader.ofLog(resource, record)) {
			return
		}
	}
	for resource, span := range r.eachSpan() {
		if !yield(reader.ofSpan(resource, span)) {
			return
		}
	}
}

// keys yields the keys of all the records, each once.
func (r records) keys() iter.Seq[key] {
	sets := keySets{}
	for keys := range r.eachKeys {
		sets.join(keys)
	}
	return maps.Keys(sets)
}

func logTime(record plog.LogRecord) pcommon.Timestamp {
	return cmp.Or(record.Timestamp(), record.ObservedTimestamp())
}

// keySets joins keys into disjoint sets. Each key leads to another of its set, or to itself.
type keySets map[key]key

// join puts the keys, and the sets that have any of them, into one set.
func (s keySets) join(keys []key) {
	for _, k := range keys {
		if _, known := s[k]; !known {
			s[k] = k
		}
		first := s.leader(keys[0])
		own := s.leader(k)
		if own != first {
			s[own] = first
		}
	}
}

// leader returns the key that stands for k's set, and shortens the way there.
func (s keySets) leader(k key) key {
	for s[k] != k {
		s[k] = s[s[k]]
		k = s[k]
	}
	return k
}

package codex

import (
	"cmp"
	"time"

	"github.com/google/uuid"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// maxStartup is how long after a thread got its ID its start may be logged.
const maxStartup = 10 * time.Minute

// Beginnings tells whether some logs reach back to the beginning of a thread.
// The zero value has read none.
type Beginnings struct {
	// starts has every thread that has a log, with the time of its earliest start, or 0.
	starts map[string]pcommon.Timestamp
}

// ReadLog takes records in any order.
func (b *Beginnings) ReadLog(record plog.LogRecord) {
	f, ok := logFields(record)
	thread := string(f.emitter())
	if !ok || f.hook != "" || thread == "" {
		return
	}
	if b.starts == nil {
		b.starts = map[string]pcommon.Timestamp{}
	}
	earliest := b.starts[thread]
	at := cmp.Or(record.Timestamp(), record.ObservedTimestamp(), 1)
	isEarliest := earliest == 0 || at < earliest
	if f.event == eventThreadStarts && isEarliest {
		earliest = at
	}
	b.starts[thread] = earliest
}

// Missed reports a thread that has logs, but not its first ones. Codex logs a
// start when it resumes a thread too, but the ID tells when the thread was made.
func (b *Beginnings) Missed(thread string) bool {
	start, logged := b.starts[thread]
	if !logged || start == 0 {
		return logged
	}
	made := MadeAt(thread)
	return !made.IsZero() && start.AsTime().Sub(made) > maxStartup
}

// MadeAt returns when a thread got its ID, or the zero time if that does not tell.
func MadeAt(thread string) time.Time {
	if id, err := uuid.Parse(thread); err == nil && id.Version() == 7 {
		return time.Unix(id.Time().UnixTime())
	}
	return time.Time{}
}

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
	if at := cmp.Or(record.Timestamp(), record.ObservedTimestamp(), 1); f.event == eventThreadStarts && (earliest == 0 || at < earliest) {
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
	id, err := uuid.Parse(thread)
	return err == nil && id.Version() == 7 && start.AsTime().Sub(time.Unix(id.Time().UnixTime())) > maxStartup
}

package history

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// micros is a time as it is stored: microseconds since 1970, or 0 for the zero time.
type micros int64

func toMicros(t time.Time) micros {
	if t.IsZero() {
		return 0
	}
	return micros(t.UnixMicro())
}

func eventMicros(t event.Time) micros { return micros(t / 1000) }

func (m micros) time() time.Time {
	if m == 0 {
		return time.Time{}
	}
	return time.UnixMicro(int64(m))
}

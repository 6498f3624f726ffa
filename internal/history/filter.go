package history

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Filter chooses sessions. The zero Filter takes all.
type Filter struct {
	// ID is the start or the end of the session's ID or of an agent's.
	ID string
	// Name is an agent's, or the end of it after a slash, or the kind of a side thread that has none.
	Name string
	// Project is as project.Key.Matches takes it.
	Project project.Key
	// Since keeps the sessions that were active since then, or have no times.
	Since time.Time
	// Until keeps the sessions that began before then, or have no times.
	Until time.Time
	// ChangedAfter keeps the sessions that have changed since that revision.
	ChangedAfter Revision
	// Failed keeps the sessions with an agent in which something went wrong.
	Failed bool
	// NoSide leaves out the sessions that are only a side thread, or an idle one.
	NoSide bool
	// HasCalls keeps the sessions in which a model call or a paid tool was recorded.
	HasCalls bool
	// Limit keeps so many of the most recently active.
	Limit int
}

// clauses returns the rest of a SELECT from the table of sessions.
func (f Filter) clauses(t *transaction, within *scope) (string, []any) {
	from, args := f.from(t, within)
	const noLimit = -1
	args = append(args, cmp.Or(f.Limit, noLimit))
	return from + ` ORDER BY ended DESC LIMIT ?`, args
}

// from is clauses with no order and no limit.
func (f Filter) from(t *transaction, within *scope) (string, []any) {
	conditions := []string{string(t.visibleIn(within))}
	var args []any
	where := func(condition string, values ...any) {
		conditions = append(conditions, condition)
		args = append(args, values...)
	}
	// This condition names its parameter ?1, so it must come first.
	if f.ID != "" {
		where(`(substr(key, 1, length(?1)) = ?1 OR substr(key, -length(?1)) = ?1 OR id IN (
			SELECT session FROM agent WHERE substr(thread, 1, length(?1)) = ?1 OR substr(thread, -length(?1)) = ?1))`, f.ID)
	}
	if f.Project != "" {
		nextParameter := fmt.Sprint("?", len(args)+1)
		where(inPlaces(nextParameter), t.placesIn(f.Project))
	}
	if f.Name != "" {
		where(`id IN (SELECT session FROM agent WHERE name = ? OR substr(name, -length(?)) = ? OR (name = '' AND role = ?))`,
			f.Name, "/"+f.Name, "/"+f.Name, f.Name)
	}
	if !f.Since.IsZero() {
		where(`(ended >= ? OR ended = 0)`, toMicros(f.Since))
	}
	if !f.Until.IsZero() {
		where(`started < ?`, toMicros(f.Until))
	}
	if f.HasCalls {
		where(`EXISTS (SELECT 1 FROM agent JOIN call_run ON call_run.agent = agent.id WHERE agent.session = session.id)`)
	}
	if f.ChangedAfter > 0 {
		where(`revision > ?`, f.ChangedAfter)
	}
	if f.Failed {
		where(`failed > 0`)
	}
	if f.NoSide {
		where(`NOT side`)
	}
	return ` FROM session WHERE ` + strings.Join(conditions, ` AND `), args
}

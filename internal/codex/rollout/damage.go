package rollout

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// This file has the ways in which a file can say less than Codex wrote.

// Span is some bytes in a row.
type Span struct{ Offset, Length int64 }

// maxDamagedLines is how many of them one Read can tell the place of.
const maxDamagedLines = 64

// noteDamage says that the line which is being read is not as Codex wrote it.
func (r *Reader) noteDamage() {
	r.part.Damaged = true
	r.lineIsDamaged = true
	r.Turn.Damaged = true
	r.changed = r.changed || r.Turn.Start != 0
}

// noteLostLines also lets the next token_count stand in for a usage record that may have been among them.
// So may a change of the tier, which makes the calls that follow estimates.
func (r *Reader) noteLostLines() {
	r.noteDamage()
	r.Usage.Recorded = false
	r.Usage.Prelude.Break = LinesLost
	r.Tier.Chosen.IsKnown = false
	r.Tier.Running.IsKnown = false
}

// readTime moves on to a line's time. A line whose time cannot be read stays at that
// of the line before, or else of the thread's ID, so its calls may count on the wrong day.
func (r *Reader) readTime(l line) {
	at := l.time()
	if at != 0 {
		r.Now = at
		return
	}
	if r.isBare {
		return // Only the header has a time in that format.
	}
	r.noteDamage()
	if r.Now == 0 {
		r.Now = toTime(float64(codex.MadeAt(string(r.Thread.ID)).Unix()))
	}
}

// DamagedLines returns the first few that the last Read met, by their offsets in what it took.
func (r *Reader) DamagedLines(limit int) []Span {
	return r.damagedLines[:min(len(r.damagedLines), max(0, limit))]
}

// EndsInTornLine reports that the last Read has left a line with no end.
func (r *Reader) EndsInTornLine() bool { return r.endsInTornLine }

// writeTime is how long a line may take to be written, also through a slow file system.
const writeTime = 10 * time.Second

// MayBeWriting reports that a file was written so lately that an empty one, or a line with no end, may yet be completed.
func MayBeWriting(written time.Time) bool { return time.Since(written).Abs() < writeTime }

// Cut returns the part that stands for the missing end of a file, which was last written at some time.
// There is none if nothing tells whose file it is.
func (r *Reader) Cut(written time.Time) []Part {
	if r.Thread.ID == "" {
		return nil
	}
	part := Part{Thread: r.Thread, Continues: true, Cut: true}
	if part.Thread.Start == 0 {
		part.Thread.Start = toTime(float64(written.Unix()))
	}
	return []Part{part}
}

// Unreadable stands for the rest of a thread's file, which was last written at some time.
func Unreadable(thread lineage.AgentID, written time.Time) Part {
	return Part{Thread: Thread{ID: thread, Start: toTime(float64(written.Unix()))}, Continues: true, Unreadable: true}
}

// IsPlaceholder reports a part that only marks a thread, of whose file nothing could be read.
func (p *Part) IsPlaceholder() bool {
	return (p.Cut || p.Unreadable) && len(p.Turns) == 0 && !p.Thread.HasHeader()
}

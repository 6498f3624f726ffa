package agentspan

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// progress is how far a turn has come. Each event.Time is on Codex's clock, and is 0 until a record gives it.
// All but firstCallStart are the latest of their kind.
type progress struct {
	// steered is the start of a request that names the turn.
	steered event.Time
	// firstCallStart is the start of the earliest model call whose own span has come.
	firstCallStart event.Time
	// lastCallStart is the start of a model call, or of its round.
	lastCallStart event.Time
	// lastAnswer is the end of a model call that had usage.
	lastAnswer event.Time
	// roundEnd is the end of a pass of the turn's loop.
	roundEnd event.Time
	// spanEnd is the end of Codex's span of the turn.
	spanEnd event.Time

	// These are the times of the signs that event.Sign describes.
	stopping  event.Time
	done      event.Time
	interrupt event.Time
	stated    event.Time
	// outcome and cause come with the sign Stated.
	outcome event.Outcome
	cause   event.Cause

	// seenEnd is the end that isOver last found, and seenAt is when the evidence for it came. Neither is stored.
	seenEnd event.Time
	seenAt  time.Time
}

// noteCallStart takes the start of a model call's own span.
func (p *progress) noteCallStart(at event.Time) {
	p.lastCallStart = max(p.lastCallStart, at)
	if p.firstCallStart == 0 || at < p.firstCallStart {
		p.firstCallStart = at
	}
}

func (p *progress) sign(sign event.Sign, at event.Time) {
	at = max(at, unknownTime) // A hook's record may have no time.
	switch sign {
	case event.Stopping:
		p.stopping = max(p.stopping, at)
	case event.Done:
		p.done = max(p.done, at)
	case event.Steered:
		p.steered = max(p.steered, at)
	case event.Interrupt:
		p.interrupt = max(p.interrupt, at)
	case event.Stated:
		p.stated = max(p.stated, at)
	}
}

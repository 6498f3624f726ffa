package agentspan

import (
	"cmp"
	"slices"
	"sort"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const (
	// maxMoments bounds each list of a timeline between examinations.
	maxMoments = 64
	// recentAttempts are kept whatever they say, for the usage logs that are still to come.
	recentAttempts = 2
)

// timeline is what an agent logged without naming a turn. It decides outcomes and details, and never an edge.
//
// Invariant: each list is in order of time, and attempts are in order of their ends.
type timeline struct {
	attempts  []attempt
	decisions []decision
	idles     []idle
}

// attempt is a request to the model, the failure of its stream, or a prompt that one will follow.
type attempt struct {
	event.Interval
	event.Logged
	model string
	cause event.Cause
	kind  attemptKind
	// billed marks a failure whose usage is in its turn's sum, and in no other record.
	billed bool
}

type attemptKind string

const (
	prompted attemptKind = "prompt"
	// A request is both logged and an event of its span, at times that differ a little.
	loggedRequest  attemptKind = "log"
	spannedRequest attemptKind = "span"
)

func (a attempt) failed() bool { return a.cause.Type != "" }

// idle is a moment at which an agent's turn ended. The outcome is empty unless the record shows that the turn did not complete.
type idle struct {
	at      event.Time
	outcome event.Outcome
}

// decision is an answer to a request for approval.
type decision struct {
	call    lineage.CallID
	at      event.Time
	verdict event.Verdict
	by      event.Decider
}

// after returns the index of the first attempt that ended after a time.
func (l *timeline) after(at event.Time) int {
	return sort.Search(len(l.attempts), func(i int) bool { return l.attempts[i].End > at })
}

func (l *timeline) addAttempt(a attempt) {
	i := l.after(a.End)
	if i > 0 && a.repeats(&l.attempts[i-1]) {
		return
	}
	l.attempts = slices.Insert(l.attempts, i, a)
}

// repeats reports whether an attempt adds nothing to the one before it. At one instant, a failure is the later word.
func (a attempt) repeats(before *attempt) bool {
	isSameMoment := before.End == a.End && before.kind == a.kind
	isNewFailure := a.failed() && a.cause != before.cause
	return isSameMoment && !isNewFailure
}

// lastAttempt returns the last attempt within an interval that passes a test, or the zero attempt.
func (l *timeline) lastAttempt(within event.Interval, counts func(attempt) bool) attempt {
	for _, a := range slices.Backward(l.attempts[:l.after(within.End)]) {
		if a.End < within.Start {
			break
		}
		if counts(a) {
			return a
		}
	}
	return attempt{}
}

func (l *timeline) findIdle(from event.Time) (index int, exact bool) {
	return slices.BinarySearchFunc(l.idles, from, func(i idle, at event.Time) int { return cmp.Compare(i.at, at) })
}

func (l *timeline) addIdle(fell idle) {
	if i, found := l.findIdle(fell.at); !found {
		l.idles = slices.Insert(l.idles, i, fell)
	}
}

// firstIdle returns when the agent next fell idle, or the zero idle.
func (l *timeline) firstIdle(from event.Time) idle {
	if i, _ := l.findIdle(from); i < len(l.idles) {
		return l.idles[i]
	}
	return idle{}
}

func (l *timeline) addDecision(d decision) {
	i, found := slices.BinarySearchFunc(l.decisions, d, func(a, b decision) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.call, b.call))
	})
	if !found {
		l.decisions = slices.Insert(l.decisions, i, d)
	}
}

// takeDecision removes the decisions on a call, and returns the last of them.
func (l *timeline) takeDecision(id lineage.CallID, during event.Interval) (last decision) {
	l.decisions = slices.DeleteFunc(l.decisions, func(d decision) bool {
		same := d.call == id && during.Contains(d.at)
		if same {
			last = d
		}
		return same
	})
	return last
}

// trim keeps what a turn that is still open may need. A success after a success in the same trace changes no outcome.
func (l *timeline) trim() {
	var kept []attempt
	var before attempt
	for i, a := range l.attempts {
		isRecent := i >= len(l.attempts)-recentAttempts
		isLikeBefore := !a.failed() && !before.failed() && a.Logged == before.Logged
		if isRecent || a.kind == prompted || !isLikeBefore {
			kept = append(kept, a)
		}
		before = a
	}
	l.attempts = slices.Clone(latest(kept, maxMoments))
	l.decisions = latest(l.decisions, maxMoments)
	l.idles = latest(l.idles, maxMoments)
}

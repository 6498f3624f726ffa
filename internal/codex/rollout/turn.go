package rollout

import (
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// TurnSigns are what a turn's lines have shown of its kind.
type TurnSigns struct {
	// Metered means that some call had usage.
	Prompted, Metered bool
	// Review is set in a turn of /review, and ReviewerDue until the start of the reviewer's own turn has come too.
	Review, ReviewerDue bool
	// Concluded means that it did what it was for, which was not to answer.
	Concluded bool
}

// turnID is empty where migration has made one up.
func (l line) turnID() event.TurnID {
	id := name[event.TurnID](l.get("payload.turn_id"))
	if strings.HasPrefix(string(id), "rollout-") {
		return ""
	}
	return id
}

// IsImported reports the ID of a turn that another agent took, in a session that Codex has imported.
func IsImported(id event.TurnID) bool { return strings.HasPrefix(string(id), "external-import-turn-") }

func (r *Reader) beginTurn(l line, id event.TurnID) {
	r.readTime(l)
	r.abandonCalls()
	r.flushTurn()
	// A turn can begin by repeating the last token_count. If damage has taken that, the repeat would pass for a call.
	r.Usage.Inherited = r.Usage.Inherited || r.Turn.Damaged
	r.Turn = Turn{ID: id, Interval: event.Instant(r.Now), Model: r.Turn.Model, Project: r.Thread.Project, Branch: r.branchNow()}
	r.Checkout.Away = false
	r.beginTurnsTier()
	r.Signs = TurnSigns{}
	r.Usage.Recorded = false
	r.Usage.Asked = r.Now
	r.Usage.Answering = false
}

// enter goes to the turn that a line names, if that is another one.
func (r *Reader) enter(l line) {
	if id := l.turnID(); id != "" && id != r.Turn.ID {
		r.beginTurn(l, id)
	}
}

func (r *Reader) readStart(l line) {
	id := l.turnID()
	turnLacksStart := r.Turn.ID != "" && !r.Turn.Started && r.Turn.Outcome == ""
	switch {
	case r.Signs.ReviewerDue && r.Turn.Outcome == "" && id != r.Turn.ID:
		r.Signs.ReviewerDue = false
		return
	case id == "" && turnLacksStart:
		return // migration has cut off this turn's start, and made one up
	case id == "" || id != r.Turn.ID:
		r.beginTurn(l, id)
	}
	r.touch(l)
	r.Turn.Started = true
	r.Turn.Asking = r.Now
	r.Turn.Own = r.Turn.Own || (r.OwnFrom > 0 && l.get("ordinal").Int() >= r.OwnFrom)
	r.readOrigin(l)
}

// readPrompt begins a turn in the files that have no other sign of one.
func (r *Reader) readPrompt(l line) {
	if (r.Turn.ID == "" && !r.Turn.Started) || r.Turn.Outcome != "" {
		r.beginTurn(l, "")
	}
	r.Signs.Prompted = true
	r.Signs.Concluded = r.Signs.Concluded && r.Signs.Review
	r.noteAsked()
}

// readReview begins a turn that has no start. The one that follows is the reviewer's.
func (r *Reader) readReview(l line) {
	if id := l.turnID(); id == "" || id != r.Turn.ID {
		r.beginTurn(l, id)
	}
	r.touch(l)
	r.Turn.Started = true
	r.Signs.Review = true
	r.Signs.ReviewerDue = true
	r.noteAsked()
}

func (r *Reader) readFindings(l line) {
	r.Signs.Concluded = l.get("payload.review_output").IsObject() || l.get("payload.item.review_output").IsObject()
}

func (r *Reader) readContext(l line) {
	r.enter(l)
	r.readRoot(l)
	r.Turn.Model = name[string](l.get("payload.model"))
	r.Effort = name[string](l.get("payload.effort"))
	r.Calls.Policy = name[Policy](l.get("payload.approval_policy"))
	r.placeTurn(directory(l.get("payload.cwd")))
	if r.Turn.ID != "" {
		r.touch(l)
	}
}

// readCompaction tells a manual one, which is a turn of its own, from one on the way to an answer.
func (r *Reader) readCompaction(line) { r.Signs.Concluded = !r.Signs.Prompted && r.Thread.Parent == "" }

func (r *Reader) noteAnswer(l line) {
	if r.Signs.Review {
		return // a review's findings, which Codex writes in the model's name
	}
	r.touch(l)
	r.Turn.Answered = true
	r.beginAnswer()
	r.Usage.Answering = true
	r.Usage.Answered = r.Now
	r.Usage.Inherited = false
}

func (r *Reader) readEnd(l line) {
	switch failure := l.getRare("error"); {
	case failure.IsObject():
		r.endTurn(l, event.Failed, readFailure(failure))
	// The releases that write started_at here also write any error.
	case r.Signs.Concluded, l.getRare("started_at").Exists(), l.opening().get("payload.last_agent_message").Type == gjson.String:
		r.endTurn(l, event.Completed, event.Cause{})
	default:
		r.endTurn(l, event.Incomplete, event.Cause{})
	}
}

func (r *Reader) readAbort(l line) { r.endTurn(l, event.Interrupted, event.Cause{}) }

// readFailure takes codex_error_info as a name, or as an object with one name and a status.
func readFailure(failure gjson.Result) event.Cause {
	info := failure.Get("codex_error_info")
	kind := info.Str
	status := int64(0)
	for key, details := range info.Map() {
		kind = key
		status = details.Get("http_status_code").Int()
	}
	return codex.TurnCause(kind, status, failure.Get("message").Str)
}

func (r *Reader) endTurn(l line, outcome event.Outcome, cause event.Cause) {
	if r.Turn.ID != "" {
		r.enter(l)
	}
	if r.Turn.Outcome != "" {
		return
	}
	r.touch(l)
	r.abandonCalls()
	// The oldest releases write an answer after its usage. A call that failed is taken to be free.
	if outcome == event.Interrupted || (outcome != event.Failed && !r.Signs.Metered) {
		r.giveUpUsage()
	}
	r.Turn.Outcome = outcome
	r.Turn.Cause = cause
	r.Turn.Asking = 0
	// Migration gives all of a child's lines one time.
	if lasted := toTime(l.get("payload.duration_ms").Float() / 1000); r.Turn.End+event.Time(time.Second) < r.Turn.Start+lasted {
		r.Turn.End = r.Turn.Start + lasted
	}
}

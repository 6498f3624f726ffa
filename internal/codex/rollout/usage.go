package rollout

import (
	"cmp"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// UsageState is what it takes to count each model call once.
type UsageState struct {
	// Total is the thread's, as the latest token_count had it. It only tells a new event from a repeated one.
	Total event.Tokens
	// Inherited means that no model has answered since lines that are lost or in another file, so that any total is theirs.
	Inherited bool
	// Recorded means that the turn has a token_usage_record for each call, and Latest is the last one's usage.
	Recorded bool
	Latest   event.Tokens
	// Asked is when the next call began, and Answering means that its output has.
	Asked     event.Time
	Answering bool
	// Answered is when the latest piece of an answer was written.
	Answered event.Time
	// Served is servedAt of the last call that has ended, and Reading is about the plan's limits.
	Served  event.Time
	Reading LastReading
	// Prelude is what has come since the last answer began. AnswersPrelude is that of the answer whose usage is still to come.
	Prelude, AnswersPrelude Prelude
}

func (r *Reader) readUsageRecord(l line) {
	usage, hasCacheWrites := readTokens(l.get("payload.usage"))
	r.Usage.Latest = usage
	if thread := name[lineage.AgentID](l.get("payload.thread_id")); thread != "" && thread != r.Thread.ID {
		return // a copy
	}
	r.enter(l)
	r.touch(l)
	r.readUsageRoot(l)
	r.Turn.Own = true
	r.Usage.Recorded = true
	r.Usage.Inherited = false
	// Some providers give every response one ID.
	key := keyOf(string(r.Turn.ID)+l.get("payload.response_id").Str, usage, 0)
	r.addModelCall(key, cmp.Or(name[string](l.get("payload.model")), r.Turn.Model), usage, hasCacheWrites)
}

// readTokenCount is for the turns of releases that write no token_usage_record.
func (r *Reader) readTokenCount(l line) {
	total, _ := readTokens(l.get("payload.info.total_token_usage"))
	isNew := total.Known() && total != r.Usage.Total
	// The estimate after a compaction leaves the total's input as it was.
	endsCall := isNew && total.Input != r.Usage.Total.Input && !r.Usage.Inherited
	if isNew {
		r.Usage.Total = total
		r.Serial = 0
	}
	if isNew && !r.Usage.Recorded && !r.Usage.Inherited {
		// After a compaction comes an estimate, which has no input.
		if usage, hasCacheWrites := readTokens(l.get("payload.info.last_token_usage")); usage.Input > 0 && usage != r.Usage.Latest {
			r.touch(l)
			r.addModelCall(keyOf("", total, 0), r.Turn.Model, usage, hasCacheWrites)
		}
		r.Usage.Latest = event.Tokens{}
	}
	var served event.Time
	if endsCall {
		served = r.Usage.Served
	}
	r.readLimits(l, served)
}

func (r *Reader) addModelCall(key Key, model string, usage event.Tokens, hasCacheWrites bool) {
	usage = codex.CallTokens(usage)
	r.Usage.Served = r.servedAt()
	r.beginAnswer()
	call := ModelCall{
		Key:       key,
		Interval:  event.Interval{Start: min(r.Usage.Asked, r.Now), End: r.Now},
		Model:     event.Model{Name: model, Tier: r.Tier.Running.Name, Effort: r.Effort},
		Tokens:    usage,
		Estimated: usage.Known() && (!r.Tier.isCertain() || !hasCacheWrites),
		Prelude:   r.Usage.AnswersPrelude,
	}
	// Some releases write a call's usage only after the outputs of the tools that it called.
	toolsRanSince := r.Usage.Answering && r.Calls.Busy > r.Usage.Answered
	if toolsRanSince && r.Usage.Answered >= call.Start {
		call.Answered = r.Usage.Answered
	}
	r.modelCalls = append(r.modelCalls, call)
	r.Usage.Asked = r.Now
	r.Usage.Answering = false
	r.Usage.AnswersPrelude = Prelude{}
	r.Signs.Metered = r.Signs.Metered || usage.Known()
}

// giveUpUsage notes an answer whose usage will not be written.
func (r *Reader) giveUpUsage() {
	if r.Usage.Answering {
		r.Serial++
		r.addModelCall(keyOf(string(r.Turn.ID), r.Usage.Total, r.Serial), r.Turn.Model, event.Tokens{}, false)
	}
}

// readMail takes a message from another agent, for which Codex hangs up on an answer.
func (r *Reader) readMail(l line) {
	if r.Usage.Answering && r.Turn.Outcome == "" {
		r.touch(l)
		r.giveUpUsage()
	}
}

package limit

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// MaxReadingAge is for how long work may go on with no new reading of the plan.
const MaxReadingAge = time.Minute

// Verdict says that work must stop: a limit is passed, or nobody can tell that it is not.
type Verdict struct {
	Flag Flag
	// Limit is the flag's value, and Figure what was reached: both in US dollars, or both in percent.
	Limit, Figure float64
	// IsUnknown means that the figure cannot be known. Figure is then zero.
	IsUnknown bool
	// Reason is for people. It continues a sentence about the work, such as "stopped Codex: ".
	Reason string
}

// Check returns why the work must stop, or nil if it may go on.
// The readings are the newest of the account that pays for the work. Before it begins, check a Work that has only its Models.
func (l Limits) Check(work Work, readings rollout.Plans, now time.Time) *Verdict {
	// A limit that is passed says more than one that is unknown.
	return cmp.Or(l.passedCost(work), l.passedPlan(work, readings, now), l.unknownCost(work), l.unknownPlan(work, readings))
}

// Unknown returns the verdict for a caller that cannot learn the figure of a limit.
func (l Limits) Unknown(flag Flag, reason string) *Verdict {
	limit := float64(l.MaxCost)
	if flag == PlanFlag {
		limit = float64(l.MaxPlan)
	}
	return &Verdict{Flag: flag, Limit: limit, IsUnknown: true, Reason: reason}
}

func (l Limits) passedCost(work Work) *Verdict {
	if l.MaxCost == 0 || work.USD < float64(l.MaxCost) {
		return nil
	}
	verb := "had"
	if work.IsAssumed {
		verb = "may have"
	}
	reason := fmt.Sprintf("it %s cost %s, and %s is %s", verb, view.FormatUSD(work.USD), CostFlag, l.MaxCost)
	return &Verdict{Flag: CostFlag, Limit: float64(l.MaxCost), Figure: work.USD, Reason: reason}
}

func (l Limits) unknownCost(work Work) *Verdict {
	if l.MaxCost == 0 || len(work.Uncountable) == 0 {
		return nil
	}
	reason := fmt.Sprintf("the provider of the model %q reports no usage, so %s cannot count it", work.Uncountable[0], CostFlag)
	return l.Unknown(CostFlag, reason)
}

func (l Limits) passedPlan(work Work, readings rollout.Plans, now time.Time) *Verdict {
	if l.MaxPlan == 0 {
		return nil
	}
	for _, reading := range readings {
		if !reading.Concerns(work.Models) {
			continue
		}
		for _, window := range reading.Current(now) {
			if window.UsedPercent < float64(l.MaxPlan) {
				continue
			}
			subject := "the plan"
			if !reading.IsGeneral() {
				subject = "the plan's limit for " + reading.Limit
			}
			reason := fmt.Sprintf("%s is used to %s, and %s is %s", subject, view.WindowUse(window), PlanFlag, l.MaxPlan)
			return &Verdict{Flag: PlanFlag, Limit: float64(l.MaxPlan), Figure: window.UsedPercent, Reason: reason}
		}
	}
	return nil
}

// unknownPlan wants the general limit. Where the service reports a model's own too, Codex may write only that one.
func (l Limits) unknownPlan(work Work, readings rollout.Plans) *Verdict {
	isDue := l.MaxPlan > 0 && work.MostAnswers >= BlindCalls
	if !isDue || HasGeneralSince(readings, work.Answered.Add(-MaxReadingAge)) {
		return nil
	}
	var reason string
	switch {
	case len(readings) == 0:
		reason = fmt.Sprintf("Codex gives no reading of a ChatGPT plan, so %s cannot watch one. An API key has no plan", PlanFlag)
	case slices.ContainsFunc(readings, rollout.Plan.IsGeneral):
		reason = fmt.Sprintf("Codex has stopped giving readings of the plan, so %s cannot watch it", PlanFlag)
	default:
		reason = fmt.Sprintf("Codex tells only of the limit for %s, so %s cannot watch the plan's own", readings[0].Limit, PlanFlag)
	}
	return l.Unknown(PlanFlag, reason)
}

// HasGeneralSince reports a reading of the plan's own limit that is no older than some time.
func HasGeneralSince(readings rollout.Plans, since time.Time) bool {
	return slices.ContainsFunc(readings, func(reading rollout.Plan) bool {
		return reading.IsGeneral() && !reading.At.Local().Before(since)
	})
}

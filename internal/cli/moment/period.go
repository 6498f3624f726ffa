package moment

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// Period is the flags --since and --until. Its times hold only after Resolve.
type Period struct{ Since, Until Bound }

// Bound is a Moment, or the word "plan" for the start of the plan's current short window.
type Bound struct {
	Moment
	IsPlan bool
}

// BoundExamples lists the forms, for a flag's help.
const BoundExamples = "plan, " + Examples

// Set implements pflag.Value.
func (b *Bound) Set(text string) error {
	*b = Bound{Moment: Moment{text: text}, IsPlan: strings.EqualFold(text, "plan")}
	if b.IsPlan || b.Moment.Set(text) == nil {
		return nil
	}
	return errors.New("use a time like " + BoundExamples)
}

// IsSet reports whether either flag was given.
func (p *Period) IsSet() bool { return p.Since.text != "" || p.Until.text != "" }

// Resolve finds the time of "plan", for which alone it asks for the readings. It fails if the period is empty.
func (p *Period) Resolve(readings func() ([]rollout.Plan, error)) error {
	for _, bound := range []*Bound{&p.Since, &p.Until} {
		if !bound.IsPlan {
			continue
		}
		plans, err := readings()
		if err != nil {
			return err
		}
		bound.Time, err = startOfPlan(plans, time.Now())
		if err != nil {
			return err
		}
	}
	return p.Check()
}

// Check fails if the period is empty, as far as its times are known.
func (p *Period) Check() error {
	switch {
	case p.Until.IsZero() || p.Until.After(p.Since.Time):
		return nil
	case p.Until.Equal(p.Since.Time):
		return fmt.Errorf("--until %s is not after --since %s: a day, a week or a month stands for its start", &p.Until, &p.Since)
	default:
		return fmt.Errorf("--until %s is not after --since %s", &p.Until, &p.Since)
	}
}

// Has reports whether a time is in the period. An unknown time is before all others.
func (p *Period) Has(at time.Time) bool {
	return !at.Before(p.Since.Time) && (p.Until.IsZero() || at.Before(p.Until.Time))
}

// Overlaps reports whether something that lasted from start to end was active in the period. With no times it may have been.
func (p *Period) Overlaps(start, end time.Time) bool {
	endedBefore := !end.IsZero() && end.Before(p.Since.Time)
	beganAfter := !p.Until.IsZero() && !start.Before(p.Until.Time)
	return !endedBefore && !beganAfter
}

func startOfPlan(plans []rollout.Plan, now time.Time) (time.Time, error) {
	general := slices.DeleteFunc(slices.Clone(plans), func(plan rollout.Plan) bool { return !plan.IsGeneral() })
	if len(general) > 1 {
		return time.Time{}, errors.New(`"plan" needs one --codex-home, since each home has a plan of its own`)
	}
	if len(general) == 0 || general[0].Shortest().Minutes == 0 {
		return time.Time{}, errors.New(`"plan" needs a reading of a ChatGPT plan's limits, and no transcript has one. ` +
			`Try a time such as 5h`)
	}
	window := general[0].Shortest()
	// A window that has reset is followed by one that begins with the next call.
	if reset := window.Resets.Local(); !reset.After(now) {
		return reset, nil
	}
	return window.Start(), nil
}

package limit

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/spf13/pflag"
)

// Flag names a limit as the user gives it.
type Flag string

// The limits.
const (
	CostFlag Flag = "--max-cost"
	PlanFlag Flag = "--max-plan"
)

// Limits are the most that some work may use. A limit that is zero is not set.
type Limits struct {
	MaxCost USD
	MaxPlan Percent
}

// Register adds the flags. Their help begins with the action, such as "stop Codex".
func (l *Limits) Register(flags *pflag.FlagSet, action string) {
	flags.Var(&l.MaxCost, "max-cost", action+" once all its agents have cost this much at list prices")
	flags.Var(&l.MaxPlan, "max-plan", action+" once a window of the ChatGPT plan is this far used")
}

// IsSet reports whether there is any limit.
func (l Limits) IsSet() bool { return l != Limits{} }

// Flag names a limit that is set, for a message about all of them. It is empty if none is.
func (l Limits) Flag() Flag {
	switch {
	case l.MaxCost > 0:
		return CostFlag
	case l.MaxPlan > 0:
		return PlanFlag
	}
	return ""
}

// USD is the value of --max-cost, in US dollars.
type USD float64

// Set implements pflag.Value.
func (u *USD) Set(text string) error {
	usd, err := strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
	isAmount := err == nil && usd > 0 && !math.IsInf(usd, 0)
	if !isAmount {
		return errors.New("give an amount of US dollars above 0, such as 2.50")
	}
	*u = USD(usd)
	return nil
}

func (u USD) String() string { return strconv.FormatFloat(float64(u), 'f', -1, 64) }

// Type implements pflag.Value.
func (USD) Type() string { return "USD" }

// Percent is the value of --max-plan.
type Percent float64

// Set implements pflag.Value.
func (p *Percent) Set(text string) error {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	isShare := err == nil && percent > 0 && percent <= 100
	if !isShare {
		return errors.New("give a percentage above 0 and up to 100, such as 80")
	}
	*p = Percent(percent)
	return nil
}

func (p Percent) String() string { return strconv.FormatFloat(float64(p), 'f', -1, 64) }

// Type implements pflag.Value.
func (Percent) Type() string { return "PERCENT" }

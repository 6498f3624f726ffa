package wrap

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// maxPlan is the flag --max-plan, in percent. Zero is no limit.
type maxPlan float64

func (m *maxPlan) Set(text string) error {
	percent, err := strconv.ParseFloat(strings.TrimSuffix(text, "%"), 64)
	if err != nil || !(percent > 0 && percent <= 100) {
		return errors.New("give a percentage above 0 and up to 100, such as 80")
	}
	*m = maxPlan(percent)
	return nil
}

func (m *maxPlan) String() string { return strconv.FormatFloat(float64(*m), 'f', -1, 64) }

func (*maxPlan) Type() string { return "PERCENT" }

var errNoPlan = errors.New("its transcripts have no reading of a ChatGPT plan, so --max-plan cannot watch one. " +
	"An API key has no plan, and --ephemeral leaves no transcript")

// check goes by the run's own readings, as an older one may be of another account.
func (m maxPlan) check(tree *agenttree.Tree, now time.Time) error {
	if m == 0 {
		return nil
	}
	plans := tree.Plans()
	for _, plan := range plans {
		for _, window := range plan.Current(now) {
			if window.UsedPercent >= float64(m) {
				return fmt.Errorf("the plan is used to %s, and --max-plan is %s", view.WindowUse(window), m.String())
			}
		}
	}
	for agent := range tree.Agents() {
		if len(plans) == 0 && agent.Side == "" && modelCalls(agent) >= blindCalls {
			return errNoPlan
		}
	}
	return nil
}

// modelCalls leaves out paid tools, of which one answer can have many before its reading of the plan is written.
func modelCalls(agent *agenttree.Agent) (calls int) {
	for charge, cost := range agent.Charges {
		if !charge.IsTool {
			calls += cost.Calls() + cost.Unmetered
		}
	}
	return calls
}

package watch

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

// lineLog writes a plain line for each agent that is new or has moved on.
type lineLog struct {
	out     io.Writer
	last    map[string]status
	windows []rollout.Window
}

type status struct {
	name, doing, cost string
	since             time.Time
}

func newLineLog(out io.Writer) *lineLog { return &lineLog{out: out} }

// show leaves the titles out: they are content, and a pipe often ends in a file.
func (c *lineLog) show(at view.Moment) error {
	if err := c.showPlans(at); err != nil {
		return err
	}
	current := map[string]status{}
	for _, session := range at.Sessions {
		for agent := range session.Agents() {
			if agent.Unused() {
				continue
			}
			s := status{name: view.Label(agent), cost: view.OwnCost(agent)}
			s.doing, s.since = view.Doing(agent)
			if agent.State == agenttree.StateRunning {
				s.doing = agent.State + ", " + s.doing
			}
			current[agent.ID] = s
			if s == c.last[agent.ID] {
				continue
			}
			line := fmt.Sprintf("%s  %s  %s  %s  %s  (session %s)",
				at.Now.Format(time.RFC3339), view.ShortID(session.Key()), s.name, s.doing, s.cost, view.FormatCost(session.Cost))
			if _, err := fmt.Fprintln(c.out, terminal.Printable(line)); err != nil {
				return err
			}
		}
	}
	c.last = current
	return nil
}

// showPlans writes them when a window has changed, and not as they age.
func (c *lineLog) showPlans(at view.Moment) error {
	var windows []rollout.Window
	for _, plan := range at.Plans {
		for _, window := range plan.Current(at.Now) {
			windows = append(windows, rollout.Window{UsedPercent: window.UsedPercent, Minutes: window.Minutes})
		}
	}
	if slices.Equal(windows, c.windows) {
		return nil
	}
	c.windows = windows
	for _, line := range view.PlanLines(at.Plans, at.Now) {
		if _, err := fmt.Fprintf(c.out, "%s  %s\n", at.Now.Format(time.RFC3339), line); err != nil {
			return err
		}
	}
	return nil
}

func (*lineLog) Close() error { return nil }

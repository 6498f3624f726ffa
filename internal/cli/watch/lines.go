package watch

import (
	"fmt"
	"io"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// lineLog writes a plain line for each agent that is new or has moved on.
type lineLog struct {
	out  io.Writer
	last map[string]status
}

type status struct {
	name, doing, cost string
	since             time.Time
}

func newLineLog(out io.Writer) *lineLog { return &lineLog{out: out} }

// show leaves the titles out: they are content, and a pipe often ends in a file.
func (c *lineLog) show(sessions []*agenttree.Session, _ map[string]string, now time.Time) error {
	current := map[string]status{}
	for _, session := range sessions {
		for agent := range session.Agents() {
			if agent.Unused() {
				continue
			}
			s := status{name: view.Label(agent), cost: view.OwnCost(agent)}
			s.doing, s.since = view.Doing(agent)
			if agent.State == agenttree.StateRunning {
				s.doing = agent.State + ", " + s.doing
			}
			if current[agent.ID] = s; s == c.last[agent.ID] {
				continue
			}
			line := fmt.Sprintf("%s  %s  %s  %s  %s  (session %s)",
				now.Format(time.RFC3339), view.ShortID(session.Key()), s.name, s.doing, s.cost, view.FormatCost(session.Cost))
			if _, err := fmt.Fprintln(c.out, terminal.Printable(line)); err != nil {
				return err
			}
		}
	}
	c.last = current
	return nil
}

func (*lineLog) Close() error { return nil }

package tree

import (
	"cmp"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// selection chooses sessions and their order. It comes after linking, so it never costs an edge.
type selection struct {
	session string
	period  moment.Period
	project local.Project
	failed  bool
	order   order
}

// register adds the flags that choose sessions by when, where and which they are.
func (s *selection) register(command *cobra.Command) {
	set := command.Flags()
	set.StringVar(&s.session, "session", "", "only the sessions with an agent whose `ID` starts or ends like this")
	set.Var(&s.period.Since, "since", "only the sessions active since a `time`: "+moment.BoundExamples)
	set.Var(&s.period.Until, "until", "only the sessions that began before a `time`")
	set.Var(&s.project, "project", "only the sessions in the project with this `name`, or in this folder")
}

func (s *selection) filter() history.Filter {
	return history.Filter{ID: s.session, Project: s.project.Key, Since: s.period.Since.Time, Until: s.period.Until.Time, Failed: s.failed}
}

func (s *selection) apply(tree *agenttree.Tree) {
	keep := func(wanted func(*agenttree.Session) bool) {
		tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool { return !wanted(session) })
	}
	if s.project.Key != "" {
		projects := tree.ProjectsMeant(s.project.Key)
		keep(func(session *agenttree.Session) bool { return session.RanIn(projects) })
	}
	if s.session != "" {
		keep(s.hasID)
	}
	keep(func(session *agenttree.Session) bool { return s.period.Overlaps(session.Start, session.End) })
	if s.failed {
		keep(func(session *agenttree.Session) bool { return anyAgent(session.Tops, (*agenttree.Agent).WentWrong) })
	}
	if s.order == byTokens || s.order == byCost {
		slices.SortStableFunc(tree.Sessions, func(a, b *agenttree.Session) int {
			return cmp.Compare(s.order.weight(b.Tokens, b.Cost), s.order.weight(a.Tokens, a.Cost))
		})
		for _, session := range tree.Sessions {
			s.order.sort(session.Tops)
		}
	}
}

func (s *selection) hasID(session *agenttree.Session) bool { return session.HasID(s.session) }

func anyAgent(agents []*agenttree.Agent, matches func(*agenttree.Agent) bool) bool {
	return slices.ContainsFunc(agents, func(agent *agenttree.Agent) bool {
		return matches(agent) || anyAgent(agent.Children, matches)
	})
}

// order is the value of --sort.
type order string

const (
	byTime   order = "time"
	byTokens order = "tokens"
	byCost   order = "cost"
)

// sort puts siblings in order of their weight with descendants.
func (o order) sort(agents []*agenttree.Agent) {
	slices.SortStableFunc(agents, func(a, b *agenttree.Agent) int {
		return cmp.Compare(o.weight(b.Total, b.TotalCost), o.weight(a.Total, a.TotalCost))
	})
	for _, agent := range agents {
		o.sort(agent.Children)
	}
}

// weight is the same for all where the order is that of time.
func (o order) weight(tokens event.Tokens, cost agenttree.Cost) float64 {
	switch o {
	case byCost:
		return cost.USD
	case byTokens:
		return float64(tokens.Input + tokens.Output)
	default:
		return 0
	}
}

func (o *order) String() string { return string(*o) }
func (*order) Type() string     { return "order" }

func (o *order) Set(text string) error {
	*o = order(text)
	if *o != byTime && *o != byTokens && *o != byCost {
		return errors.New("use time, tokens or cost")
	}
	return nil
}

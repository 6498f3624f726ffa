package tree

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// selection chooses sessions and their order. It comes after linking, so it never costs an edge.
type selection struct {
	session string
	since   moment.Moment
	project local.Project
	failed  bool
	order   order
}

func (s selection) apply(tree *agenttree.Tree) error {
	keep := func(wanted func(*agenttree.Session) bool) {
		tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool { return !wanted(session) })
	}
	if s.session != "" {
		keep(func(session *agenttree.Session) bool {
			return s.matchesID(session.ID) || anyAgent(session.Tops, func(agent *agenttree.Agent) bool { return s.matchesID(agent.ID) })
		})
		if len(tree.Sessions) == 0 {
			return fmt.Errorf("no session or agent has an ID that starts or ends with %q", s.session)
		}
	}
	// A session without times, as from hook payloads, is not known to be older.
	keep(func(session *agenttree.Session) bool {
		return session.End.IsZero() || !session.End.Before(s.since.Time)
	})
	if s.project != "" {
		keep(func(session *agenttree.Session) bool { return strings.EqualFold(session.Project, string(s.project)) })
	}
	if s.failed {
		keep(func(session *agenttree.Session) bool { return anyAgent(session.Tops, (*agenttree.Agent).Failed) })
	}
	if s.order == byTokens || s.order == byCost {
		slices.SortStableFunc(tree.Sessions, func(a, b *agenttree.Session) int {
			return cmp.Compare(s.order.weight(b.Tokens, b.Cost), s.order.weight(a.Tokens, a.Cost))
		})
		for _, session := range tree.Sessions {
			s.order.sort(session.Tops)
		}
	}
	return nil
}

func (s selection) matchesID(id string) bool {
	return strings.HasPrefix(id, s.session) || strings.HasSuffix(id, s.session)
}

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

func (o order) weight(tokens event.Tokens, cost agenttree.Cost) float64 {
	if o == byCost {
		return cost.USD
	}
	return float64(tokens.Input + tokens.Output)
}

func (o *order) String() string { return string(*o) }
func (*order) Type() string     { return "order" }

func (o *order) Set(text string) error {
	if *o = order(text); *o != byTime && *o != byTokens && *o != byCost {
		return errors.New("use time, tokens or cost")
	}
	return nil
}

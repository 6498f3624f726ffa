package why

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

func (f *flags) newWhy(report *breakdown.Report) *view.Why {
	return &view.Why{
		Report:  report,
		Total:   report.Cost,
		Limit:   f.limit,
		Since:   f.calls.Since.Time,
		Until:   f.calls.Until.Time,
		Project: string(f.calls.Project.Key),
	}
}

func (f *flags) askHistory(ctx context.Context, store local.History, prices price.Table) (*view.Why, error) {
	query, err := f.calls.Query(ctx, store.Store)
	if err != nil {
		return nil, err
	}
	if !f.calls.IsSet() {
		query.Sessions, err = latestSession(ctx, store)
		if err != nil {
			return nil, err
		}
	}
	// Only a whole tree tells which calls were for one turn.
	if f.turn > 0 {
		tree, err := store.Tree(ctx, query.Sessions, history.TreeOptions{Prices: prices})
		if err != nil {
			return nil, err
		}
		for _, session := range tree.Sessions {
			session.Partial = session.Partial || store.HasUnreadRecords()
		}
		return f.explainTree(tree, prices)
	}
	answer, err := store.Why(ctx, query, prices, f.limit)
	if err != nil {
		return nil, err
	}
	why := f.newWhy(answer.Report)
	why.Total = answer.Usage.Total.Cost
	why.Unpriced = answer.Usage.Unpriced
	why.Missing = view.WhyMissing(answer.Usage)
	if f.calls.Since.IsPlan {
		why.Plans = answer.Usage.Plans
	}
	return why, nil
}

// latestSession passes over those in which no model has answered, such as one that was only just opened.
func latestSession(ctx context.Context, store local.History) ([]string, error) {
	keys, err := store.Keys(ctx, history.Filter{NoSide: true, HasCalls: true, Limit: 1})
	if err != nil || len(keys) > 0 {
		return keys, err
	}
	sessions, err := store.Count(ctx, history.Filter{})
	switch {
	case err != nil:
		return nil, err
	case sessions == 0:
		return nil, errors.New(store.WhyEmpty(ctx))
	}
	return nil, errors.New("no session has called a model yet. To see the sessions: otelcol-codex tree")
}

// explainTree applies the flags to a derived tree, from which it deletes the sessions that they leave out.
func (f *flags) explainTree(tree *agenttree.Tree, prices price.Table) (*view.Why, error) {
	calls := &f.calls
	projects := tree.ProjectsMeant(calls.Project.Key)
	tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool { return !session.HasID(calls.Session) })
	if len(tree.Sessions) == 0 {
		return nil, local.ErrNoSuchID(calls.Session)
	}
	tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool {
		isElsewhere := calls.Project.Key != "" && !session.RanIn(projects)
		return isElsewhere || !calls.Overlaps(session.Start, session.End)
	})

	report := breakdown.NewReport(prices, f.limit)
	var turn *view.WhyTurn
	if f.turn > 0 {
		session, work, err := f.findTurn(tree)
		if err != nil {
			return nil, err
		}
		report.AddWork(session, work)
		turn = &view.WhyTurn{Agent: breakdown.RefTo(session, work.Agent), Number: f.turn}
	} else {
		for _, session := range tree.Sessions {
			report.AddSession(session, f.countsIn(session, projects))
		}
	}

	why := f.newWhy(report)
	why.Turn = turn
	if why.Total.Unpriced > 0 {
		why.Unpriced = tree.UnpricedModels()
	}
	for agent := range tree.Agents() {
		why.Total.Partial = why.Total.Partial || agent.UsageUnknown
	}
	if why.Total.Partial {
		why.Missing = []string{"Some records are missing, so the figures may be too low."}
	}
	return why, nil
}

// countsIn chooses a session's calls by the period, and by the projects that --project means.
func (f *flags) countsIn(session *agenttree.Session, projects []project.Key) breakdown.Counts {
	if f.calls.Project.Key == "" {
		return func(call *agenttree.Step) bool { return f.calls.Has(call.End) }
	}
	inProject := session.StepsIn(projects)
	return func(call *agenttree.Step) bool { return f.calls.Has(call.End) && inProject[call] }
}

// findTurn counts the turns of the agent that --session names, or else those of the root.
func (f *flags) findTurn(tree *agenttree.Tree) (*agenttree.Session, *agenttree.Work, error) {
	tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool {
		return f.calls.Session == "" && session.IsSide()
	})
	if len(tree.Sessions) != 1 {
		return nil, nil, fmt.Errorf("--turn needs one session, and there are %d. Name one with --session, by more of its ID",
			len(tree.Sessions))
	}
	session := tree.Sessions[0]
	agent := cmp.Or(session.AgentWithID(f.calls.Session), session.Tops[0])
	turns := slices.DeleteFunc(session.Works().All, func(work *agenttree.Work) bool { return work.Agent != agent })
	if f.turn > len(turns) {
		return nil, nil, view.ErrNoSuchTurn(agent, f.turn, len(turns))
	}
	return session, turns[f.turn-1], nil
}

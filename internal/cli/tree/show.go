package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// maxCandidates is how many sessions are searched for an ID, and how many agents an error lists.
const maxCandidates = 10

const turnFlag = "turn"

type showFlags struct {
	shared
	all    bool
	turn   int
	prices local.Prices
}

// Show returns the command that shows what one agent did.
func Show() *cobra.Command {
	var flags showFlags
	command := &cobra.Command{
		Use:   "show AGENT [FILE...]",
		Short: "Show what one agent was asked, ran and answered",
		Long: `Show what one agent was asked, ran and answered, from Codex's transcript. None of it is stored.
A long session has a line for each turn, with its prompt, time and cost, and --turn opens one.

AGENT is a name, or the start or the end of an ID. A name is looked for in the
latest session that has it, or in that of --session.

` + inputHelp,
		Example: `  otelcol-codex show fix_tests
  otelcol-codex show d745f5f0 --turn 14
  otelcol-codex show --session d745f5f0 /root --all
  otelcol-codex show /root ci-run/sessions`,
		SilenceUsage: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 || args[0] == "" {
				return exit.Trouble(errors.New("name one agent, as `otelcol-codex tree` shows it"))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return exit.Trouble(flags.run(command, args[0], args[1:]))
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	command.Flags().StringVar(&flags.session, "session", "", "look in the session with an agent whose `ID` starts or ends like this")
	command.Flags().BoolVar(&flags.all, "all", false, "show every entry, and all of each")
	command.Flags().IntVar(&flags.turn, turnFlag, 0, "show only the turn with this `number`, with every step")
	command.Flags().BoolVar(&flags.json, "json", false, "print JSON")
	flags.prices.Register(command)
	flags.homes.Register(command)
	return command
}

func (f *showFlags) run(command *cobra.Command, wanted string, paths []string) error {
	prices, err := f.prices.Table()
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		return f.withHistory(command, func(store *history.Store, _ int) error {
			candidates, err := f.candidates(command.Context(), store, wanted, prices)
			if err != nil {
				return err
			}
			return f.show(command, candidates, wanted, activity.InHomes(f.homes.Dirs()))
		})
	}
	var transcripts input.Transcripts
	tree, err := f.readFiles(command, paths, &transcripts)
	if err != nil {
		return err
	}
	tree.Derive(prices, time.Now())
	f.apply(tree)
	return f.show(command, tree, wanted, transcripts.Of)
}

func (f *showFlags) show(command *cobra.Command, candidates *agenttree.Tree, wanted string, source activity.Source) error {
	session, agent, err := find(candidates, wanted)
	if err != nil {
		return err
	}
	if command.Flags().Changed(turnFlag) {
		if err := checkTurn(agent, f.turn); err != nil {
			return err
		}
	}
	story := view.Story{Session: session, Agent: agent, Did: f.read(command.Context(), agent, source), Turn: f.turn, All: f.all}
	if f.json {
		return view.ActivityJSON(command.OutOrStdout(), story)
	}
	return view.Activity(command.OutOrStdout(), story)
}

// read keeps only the outputs of the turn that is asked for, so that a transcript of any size has room for all of those.
func (f *showFlags) read(ctx context.Context, agent *agenttree.Agent, source activity.Source) activity.Activity {
	if f.turn == 0 {
		return activity.Read(ctx, agent, source)
	}
	var calls []lineage.CallID
	for _, item := range activity.NewOutline(agent, activity.ReadWithOutputsOf(ctx, agent, source)).Turns[f.turn-1].Items {
		if item.Entry != nil {
			calls = append(calls, item.Entry.Call)
		}
	}
	return activity.ReadWithOutputsOf(ctx, agent, source, calls...)
}

func checkTurn(agent *agenttree.Agent, number int) error {
	turns := 0
	for _, turn := range activity.NewOutline(agent, activity.Activity{}).Turns {
		turns = max(turns, turn.Number)
	}
	if number < 1 || number > turns {
		return view.ErrNoSuchTurn(agent, number, turns)
	}
	return nil
}

// candidates builds only the sessions of the history in which find can end.
func (f *showFlags) candidates(ctx context.Context, store *history.Store, wanted string, prices price.Table) (*agenttree.Tree, error) {
	keys, err := store.Keys(ctx, history.Filter{ID: f.session, Name: wanted, Limit: 1})
	if err == nil && len(keys) == 0 {
		keys, err = store.Keys(ctx, history.Filter{ID: cmp.Or(f.session, wanted), Limit: maxCandidates})
	}
	if err != nil {
		return nil, err
	}
	return store.Tree(ctx, keys, history.TreeOptions{Prices: prices})
}

// find prefers a name in the latest session that has it to a part of an ID, and picks none of several agents.
func find(tree *agenttree.Tree, wanted string) (*agenttree.Session, *agenttree.Agent, error) {
	matches := func(agent *agenttree.Agent) bool {
		return view.Label(agent) == wanted || strings.HasSuffix(agent.Name, "/"+wanted)
	}
	lacksName := func(session *agenttree.Session) bool { return !anyAgent(session.Tops, matches) }
	named := slices.DeleteFunc(slices.Clone(tree.Sessions), lacksName)
	if len(named) > 0 {
		latest := slices.MaxFunc(named, func(a, b *agenttree.Session) int { return a.End.Compare(b.End) })
		tree = &agenttree.Tree{Sessions: []*agenttree.Session{latest}}
	} else {
		matches = func(agent *agenttree.Agent) bool { return agenttree.MatchesID(agent.ID, wanted) }
	}
	agents := slices.DeleteFunc(slices.Collect(tree.Agents()), func(agent *agenttree.Agent) bool { return !matches(agent) })
	switch len(agents) {
	case 0:
		return nil, nil, fmt.Errorf("no agent is named %q, or has an ID that starts or ends so. "+
			"To see the agents: otelcol-codex tree", wanted)
	case 1:
		i := slices.IndexFunc(tree.Sessions, func(session *agenttree.Session) bool { return anyAgent(session.Tops, matches) })
		return tree.Sessions[i], agents[0], nil
	}
	var choices strings.Builder
	for _, agent := range agents[:min(len(agents), maxCandidates)] {
		choices.WriteString("\n  " + terminal.Printable(agent.ID+" "+agent.Name))
	}
	return nil, nil, fmt.Errorf("%q fits several agents. Give the ID of one, such as:%s", wanted, &choices)
}

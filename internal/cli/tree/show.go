package tree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// maxCandidates is how many sessions are searched for an ID, and how many agents an error lists.
const maxCandidates = 10

type showFlags struct {
	shared
	all    bool
	prices local.Prices
}

// Show returns the command that shows what one agent did.
func Show() *cobra.Command {
	var flags showFlags
	command := &cobra.Command{
		Use:   "show AGENT",
		Short: "Show what one agent was asked, ran and answered",
		Long: `Show what one agent was asked, ran and answered, from Codex's transcript. None of it is stored.

AGENT is a name, or the start or the end of an ID. A name is looked for in the
latest session that has it, or in that of --session.`,
		Example: `  otelcol-codex show fix_tests
  otelcol-codex show --session d745f5f0 /root --all`,
		SilenceUsage: true,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || args[0] == "" {
				return exit.Trouble(errors.New("name one agent, as `otelcol-codex tree` shows it"))
			}
			return nil
		},
		RunE: func(command *cobra.Command, args []string) error {
			return exit.Trouble(flags.withHistory(command, func(store *history.Store, _ int) error { return flags.show(command, store, args[0]) }))
		},
	}
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	command.Flags().StringVar(&flags.session, "session", "", "look in the session with an agent whose `ID` starts or ends like this")
	command.Flags().BoolVar(&flags.all, "all", false, "show every entry, and all of each")
	flags.prices.Register(command)
	return command
}

func (f *showFlags) show(command *cobra.Command, store *history.Store, wanted string) error {
	session, agent, err := f.find(command.Context(), store, wanted)
	if err != nil {
		return err
	}
	did := activity.Read(command.Context(), agent)
	if !f.all {
		did = did.Shorten(activity.Short)
	}
	return view.Activity(command.OutOrStdout(), session, agent, did)
}

// find prefers a name to a part of an ID, and picks none of several agents.
func (f *showFlags) find(ctx context.Context, store *history.Store, wanted string) (*agenttree.Session, *agenttree.Agent, error) {
	prices, err := f.prices.Table()
	if err != nil {
		return nil, nil, err
	}
	matches := func(agent *agenttree.Agent) bool {
		return view.Label(agent) == wanted || strings.HasSuffix(agent.Name, "/"+wanted)
	}
	keys, err := store.Keys(ctx, history.Filter{ID: f.session, Name: wanted, Limit: 1})
	if err == nil && len(keys) == 0 {
		byID := selection{session: wanted}
		matches = func(agent *agenttree.Agent) bool { return byID.matchesID(agent.ID) }
		keys, err = store.Keys(ctx, history.Filter{ID: cmp.Or(f.session, wanted), Limit: maxCandidates})
	}
	if err != nil {
		return nil, nil, err
	}
	tree, err := store.Tree(ctx, keys, history.TreeOptions{Prices: prices})
	if err != nil {
		return nil, nil, err
	}
	agents := slices.DeleteFunc(slices.Collect(tree.Agents()), func(agent *agenttree.Agent) bool { return !matches(agent) })
	switch len(agents) {
	case 0:
		return nil, nil, fmt.Errorf("no agent is named %q, or has an ID that starts or ends so. To see the agents: otelcol-codex tree", wanted)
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

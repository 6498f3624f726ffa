package tree

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const exitNotExact = 1

// Verify returns the command that checks that every edge is exact.
func Verify() *cobra.Command {
	var flags shared
	command := &cobra.Command{
		Use:   "verify [FILE...]",
		Short: "Check that every subagent is linked to the call that spawned it",
		Long: `Check that every subagent is linked to the call that spawned it.

Exits 0 if so. Exits 1, naming each, if a child is not linked, evidence
conflicts, a spawn succeeded and its child is not proven, or some of a
session's records are missing. Exits 2 if the input cannot be read or has no Codex agent.

` + inputHelp,
		RunE: func(command *cobra.Command, paths []string) error {
			verdict, err := flags.verify(command, paths)
			if err != nil {
				return exit.Trouble(err)
			}
			write := verdict.Text
			if flags.json {
				write = verdict.JSON
			}
			if err := write(command.OutOrStdout()); err != nil || verdict.OK() {
				return exit.Trouble(err)
			}
			return &exit.Error{Code: exitNotExact}
		},
	}
	flags.register(command)
	return command
}

func (s *shared) verify(command *cobra.Command, paths []string) (*view.Verdict, error) {
	var verdict view.Verdict
	err := s.eachTree(command, paths, func(tree *agenttree.Tree) error {
		s.apply(tree)
		verdict.Add(tree)
		return nil
	})
	if err == nil && verdict.Empty() {
		err = errors.New("no session matches the filters")
	}
	return &verdict, err
}

func (s *shared) eachTree(command *cobra.Command, paths []string, take func(*agenttree.Tree) error) error {
	if len(paths) > 0 {
		tree, err := s.readFiles(command, paths, nil)
		if err != nil {
			return err
		}
		return take(tree)
	}
	return s.withHistory(command, func(store *history.Store, _ int) error {
		keys, err := store.Keys(command.Context(), s.filter())
		if err != nil {
			return err
		}
		return store.EachTree(command.Context(), keys, history.TreeOptions{Evidence: s.evidence}, take)
	})
}

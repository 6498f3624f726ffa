package tree

import (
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

Exits 0 if so. Exits 1, naming each, if a child lacks an exact edge, evidence
conflicts, a spawn succeeded and its child is not proven, or the history has
only part of a session. Exits 2 if the input cannot be read or has no Codex agent.

` + inputHelp,
		RunE: func(command *cobra.Command, paths []string) error {
			tree, err := flags.readAll(command, paths)
			if err != nil {
				return exit.Trouble(err)
			}
			verdict := view.Verify(tree)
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

func (s *shared) readAll(command *cobra.Command, paths []string) (tree *agenttree.Tree, err error) {
	if len(paths) > 0 {
		return s.readFiles(command, paths)
	}
	err = withHistory(command, func(store *history.Store, _ int) error {
		tree, err = store.WholeTree(command.Context(), history.TreeOptions{Evidence: s.evidence})
		return err
	})
	return tree, err
}

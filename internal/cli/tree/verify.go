package tree

import (
	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

// Verify returns the command that checks that every edge is exact.
func Verify() *cobra.Command {
	var flags shared
	command := &cobra.Command{
		Use:   "verify [FILE...]",
		Short: "Check that every subagent is linked to the call that spawned it",
		Long: `Check that every subagent is linked to the call that spawned it.

Exits 0 if so. Exits 1, naming each, if a child lacks an exact edge, evidence
conflicts, or a spawn succeeded and its child is not proven. Exits 2 if the
input cannot be read or has no Codex agent.

` + inputHelp,
		RunE: func(command *cobra.Command, paths []string) error {
			tree, err := flags.load(command, paths)
			if err != nil {
				return trouble(err)
			}
			verdict := view.Verify(tree)
			write := verdict.Text
			if flags.json {
				write = verdict.JSON
			}
			if err := write(command.OutOrStdout()); err != nil || verdict.OK() {
				return trouble(err)
			}
			return &exit.Error{Code: exitNotExact}
		},
	}
	flags.register(command)
	return command
}

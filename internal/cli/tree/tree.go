package tree

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
)

type treeFlags struct {
	shared
	selection
	sideThreads bool
	html        string
}

// Command returns the command that shows the agent tree.
func Command() *cobra.Command {
	flags := treeFlags{selection: selection{order: byTime}}
	command := &cobra.Command{
		Use:   "tree [FILE...]",
		Short: "Show which agent spawned which, with outcomes, time, tokens and cost",
		Long:  "Show which agent spawned which, with outcomes, time, tokens and cost.\n\n" + inputHelp,
		Example: `  otelcol-codex tree --since 2h
  otelcol-codex tree --failed
  otelcol-codex tree --html agents.html logs.jsonl spans.jsonl.gz`,
		RunE: func(command *cobra.Command, paths []string) error { return trouble(flags.run(command, paths)) },
	}
	flags.register(command)
	set := command.Flags()
	set.StringVar(&flags.html, "html", "", "also write a page with a timeline to `file`")
	set.StringVar(&flags.session, "session", "", "show only the sessions with an agent whose `ID` starts or ends like this")
	set.Var(&flags.since, "since", "show only the sessions active since a `time`: 90m, 7d, 2026-01-31 or 2026-01-31T09:00")
	set.BoolVar(&flags.failed, "failed", false, "show only failed agents and refused spawns, with their ancestors")
	set.Var(&flags.order, "sort", "`order` of sessions and siblings: time, tokens or cost")
	set.BoolVar(&flags.sideThreads, "side-threads", false, "show the threads that Codex started for itself, and that no ID ties to an agent")
	set.BoolVar(&flags.sideThreads, "titles", false, "")
	_ = set.MarkDeprecated("titles", "use --side-threads") // the flag exists
	return command
}

func (f *treeFlags) run(command *cobra.Command, paths []string) error {
	if f.html != "" {
		if err := page.Check(f.html); err != nil {
			return err
		}
	}
	tree, err := f.load(command, paths)
	if err != nil {
		return err
	}
	total := len(tree.Sessions)
	if err = f.apply(tree); err != nil {
		return err
	}
	if f.html != "" {
		if err = page.WriteFile(f.html, tree); err != nil {
			return err
		}
		defer fmt.Fprintln(command.ErrOrStderr(), "Wrote", terminal.Printable(f.html))
	}
	if len(tree.Sessions) == 0 {
		fmt.Fprintf(command.ErrOrStderr(), "No session matches the filters, of %d in the input.\n", total)
	}
	write := view.Text
	if f.json {
		write = view.JSON
	}
	return write(command.OutOrStdout(), tree, view.Options{Failed: f.failed, SideThreads: f.sideThreads || f.session != ""})
}

package tree

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

type treeFlags struct {
	shared
	sideThreads     bool
	watch, markdown bool
	html            string
	prices          local.Prices
	limit           uint
	grep            grep
}

// Command returns the command that shows the agent tree.
func Command() *cobra.Command {
	flags := treeFlags{shared: shared{selection: selection{order: byTime}}}
	command := &cobra.Command{
		Use:   "tree [FILE...]",
		Short: "Show which agent spawned which, with outcomes, time, tokens and cost",
		Long:  "Show which agent spawned which, with outcomes, time, tokens and cost.\n\n" + inputHelp,
		Example: `  otelcol-codex tree --since today --project .
  otelcol-codex tree --failed
  otelcol-codex tree --grep "git push --force"
  otelcol-codex tree --watch
  otelcol-codex tree --html agents.html logs.jsonl spans.jsonl.gz`,
		RunE: func(command *cobra.Command, paths []string) error { return exit.Trouble(flags.run(command, paths)) },
	}
	flags.register(command)
	set := command.Flags()
	set.BoolVar(&flags.watch, "watch", false, "follow the running sessions, until q or Ctrl-C")
	set.BoolVar(&flags.markdown, "markdown", false, "print Markdown, without titles")
	set.StringVar(&flags.html, "html", "", "also write a page with a timeline to `file`")
	set.UintVar(&flags.limit, limitFlag, 0, "show at most `N` sessions of the history, or with 0 all (default 5 for text with no filter)")
	flags.prices.Register(command)
	set.BoolVar(&flags.failed, "failed", false,
		"show only the agents that failed a turn, had a spawn refused or got stuck, and their ancestors")
	set.Var(&flags.grep, "grep", "only the sessions in which this `text` was asked, run, changed or answered, in any case")
	set.Var(&flags.order, "sort", "`order` of sessions and siblings: time, tokens or cost")
	set.BoolVar(&flags.sideThreads, "side-threads", false,
		"show the threads that Codex started for itself, and that no ID ties to an agent")
	return command
}

func (f *treeFlags) run(command *cobra.Command, paths []string) error {
	if f.watch {
		return f.runWatch(command, paths)
	}
	if f.json && f.markdown {
		return errors.New("choose one of --json and --markdown")
	}
	if f.html != "" {
		if err := page.Check(f.html); err != nil {
			return err
		}
	}
	prices, err := f.prices.Table()
	if err != nil {
		return err
	}
	if len(paths) == 0 {
		err = f.withHistory(command, func(store *history.Store, sessions int) error {
			return f.showHistory(command, store, sessions, prices)
		})
	} else {
		err = f.showFiles(command, paths, prices)
	}
	if err == nil && f.html != "" {
		fmt.Fprintln(command.ErrOrStderr(), "Wrote", terminal.Printable(f.html))
	}
	return err
}

func (f *treeFlags) showFiles(command *cobra.Command, paths []string, prices price.Table) error {
	if f.limit > 0 {
		return errors.New("--limit is for the history, and not for a FILE")
	}
	var transcripts *input.Transcripts
	if f.grep.isSet() {
		transcripts = new(input.Transcripts)
	}
	tree, err := f.readFiles(command, paths, transcripts)
	if err != nil {
		return err
	}
	tree.Derive(prices, time.Now())
	total := len(tree.Sessions)
	f.apply(tree)
	if err := f.grep.searchTree(command.Context(), tree, transcripts.Of, command.ErrOrStderr()); err != nil {
		return err
	}
	tree.Sessions = slices.DeleteFunc(tree.Sessions, func(session *agenttree.Session) bool { return !f.grep.keeps(session.Key()) })
	if len(tree.Sessions) == 0 {
		fmt.Fprintf(command.ErrOrStderr(), "No session matches the filters, of %d in the input. Leave them out to see all.\n", total)
	}
	if f.html != "" {
		if err := page.WriteFile(f.html, tree); err != nil {
			return err
		}
	}
	if f.json {
		return view.JSON(command.OutOrStdout(), tree, f.viewOptions())
	}
	return f.textWriter()(command.OutOrStdout(), tree, f.viewOptions())
}

func (f *treeFlags) textWriter() func(io.Writer, *agenttree.Tree, view.Options) error {
	if f.markdown {
		return view.Markdown
	}
	return view.Text
}

func (f *treeFlags) viewOptions() view.Options {
	return view.Options{Failed: f.failed, SideThreads: f.sideThreads || f.session != "" || f.grep.isSet(), Hits: f.grep.hits}
}

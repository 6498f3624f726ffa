// Package tree holds the commands `tree`, `show` and `verify`.
package tree

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const inputHelp = `With no FILE, it reads the history: Codex's transcripts, and any telemetry that
was recorded. A FILE is a transcript, OTLP/JSON logs or spans, or hook payloads,
and may be compressed. A folder stands for the files below it, and - for standard input.`

// shared holds the flags that the commands have in common.
type shared struct {
	selection
	homes    local.CodexHomes
	json     bool
	evidence []string
}

func (s *shared) register(command *cobra.Command) {
	s.selection.register(command)
	s.homes.Register(command)
	command.SilenceUsage = true
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	command.Flags().BoolVar(&s.json, "json", false, "print JSON")
	command.Flags().StringSliceVar(&s.evidence, "evidence", nil,
		"accept only these `kinds`: declared, shared_span, tool_output, span_parent, agent_path, transcript (default all)")
}

// readFiles fails if no session has the ID that was asked for. transcripts may be nil.
func (s *shared) readFiles(command *cobra.Command, paths []string, transcripts *input.Transcripts) (*agenttree.Tree, error) {
	if s.homes.IsSet() {
		return nil, local.ErrHomesWithFiles
	}
	tree, err := input.Load(paths, input.Options{
		Evidence:    s.evidence,
		Stdin:       command.InOrStdin(),
		Stderr:      command.ErrOrStderr(),
		Transcripts: transcripts,
	})
	if err != nil {
		return nil, err
	}
	if s.session != "" && !slices.ContainsFunc(tree.Sessions, s.hasID) {
		return nil, local.ErrNoSuchID(s.session)
	}
	return tree, local.ResolvePeriodIn(&s.period, tree)
}

// withHistory fails if the history has no session, or none with the ID that was asked for.
func (s *shared) withHistory(command *cobra.Command, read func(store *history.Store, sessions int) error) error {
	store, err := local.OpenHistory(command.Context(), s.homes, command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	sessions, err := store.Count(command.Context(), history.Filter{})
	if err != nil {
		return err
	}
	if sessions == 0 {
		return fmt.Errorf("%w: %s", input.ErrNoCodex, store.WhyEmpty(command.Context()))
	}
	if s.session != "" {
		if found, err := store.Count(command.Context(), history.Filter{ID: s.session}); err != nil || found == 0 {
			return cmp.Or(err, local.ErrNoSuchID(s.session))
		}
	}
	if err := local.ResolvePeriod(command.Context(), &s.period, store.Store); err != nil {
		return err
	}
	return read(store.Store, sessions)
}

// Package tree holds the commands `tree` and `verify`.
package tree

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

const inputHelp = `A FILE holds OTLP/JSON logs or spans, raw or linked, or Codex hook payloads, and
may be gzipped. A folder stands for the files below it, and - for standard
input. With no FILE, the history is read.`

// shared holds the flags that both commands have.
type shared struct {
	json     bool
	evidence []string
}

func (s *shared) register(command *cobra.Command) {
	command.SilenceUsage = true
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return exit.Trouble(err) })
	command.Flags().BoolVar(&s.json, "json", false, "print JSON")
	command.Flags().StringSliceVar(&s.evidence, "evidence", nil,
		"accept only these `kinds`: declared, shared_span, tool_output, span_parent, agent_path (default all)")
}

func (s *shared) readFiles(command *cobra.Command, paths []string) (*agenttree.Tree, error) {
	return input.Load(paths, input.Options{Evidence: s.evidence, Stdin: command.InOrStdin(), Stderr: command.ErrOrStderr()})
}

// withHistory fails if the history has no session.
func withHistory(command *cobra.Command, read func(store *history.Store, sessions int) error) error {
	store, err := local.OpenHistory(command.Context(), command.ErrOrStderr())
	if err != nil {
		return err
	}
	defer store.Close() //nolint:errcheck // all that it wrote is committed
	sessions, err := store.Count(command.Context())
	if err != nil {
		return err
	}
	if sessions == 0 {
		return fmt.Errorf("%w: the history is empty\n%s", input.ErrNoCodex, local.FirstStep)
	}
	return read(store, sessions)
}

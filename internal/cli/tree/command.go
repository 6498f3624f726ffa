// Package tree holds the commands `tree` and `verify`.
package tree

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
)

// The exit codes. As with diff, 1 is an answer and 2 is trouble.
const (
	exitNotExact = 1
	exitTrouble  = 2
)

const inputHelp = `A FILE holds OTLP/JSON logs or spans, raw or linked, or Codex hook payloads, and
may be gzipped. A folder stands for the files below it, and - for standard
input. The default is the built-in collector's output.`

const firstStep = `Start the collector with ` + "`otelcol-codex`" + ` and set Codex up as it says, or name the files to read.
To see one run with no set-up: otelcol-codex wrap -- codex
To see an example:             otelcol-codex demo`

// shared holds the flags that both commands have.
type shared struct {
	json     bool
	evidence []string
}

func (s *shared) register(command *cobra.Command) {
	command.SilenceUsage = true
	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return trouble(err) })
	command.Flags().BoolVar(&s.json, "json", false, "print JSON")
	command.Flags().StringSliceVar(&s.evidence, "evidence", nil,
		"accept only these `kinds`: declared, shared_span, tool_output, span_parent, agent_path (default all)")
}

func (s *shared) load(command *cobra.Command, paths []string) (*agenttree.Tree, error) {
	options := input.Options{Evidence: s.evidence, Stdin: command.InOrStdin(), Stderr: command.ErrOrStderr()}
	if len(paths) > 0 {
		return input.Load(paths, options)
	}
	home, err := local.DefaultHome()
	if err != nil {
		return nil, err
	}
	if _, err = os.Stat(home.Linked()); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the built-in collector has not run yet: there is no %s\n%s", home.Linked(), firstStep)
	}
	tree, err := input.Load([]string{home.Linked()}, options)
	if errors.Is(err, input.ErrNoCodex) {
		return nil, fmt.Errorf("%w\n%s", err, firstStep)
	}
	return tree, err
}

func trouble(err error) error {
	if err == nil {
		return nil
	}
	return &exit.Error{Code: exitTrouble, Err: err}
}

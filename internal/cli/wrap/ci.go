package wrap

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func appendSummary(path string, tree *agenttree.Tree) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err == nil {
		err = errors.Join(view.Markdown(file, tree, view.Options{}), file.Close())
	}
	if err != nil {
		return fmt.Errorf("cannot write the summary: %w", err)
	}
	return nil
}

// checkSubagents does not pass a run of which it saw nothing.
func checkSubagents(tree *agenttree.Tree) error {
	if len(tree.Sessions) == 0 {
		return &exit.Error{Code: exitOwnError, Err: errors.New("--fail-on-agent-failure saw no agent of this run")}
	}
	var failed []string
	for agent := range tree.Agents() {
		if agent.Outcome == string(event.Failed) && agent.Side == "" && agent.ID != agent.SessionID && agent.Gap != agenttree.GapClient {
			failed = append(failed, terminal.Printable(view.Label(agent)))
		}
	}
	if len(failed) == 0 {
		return nil
	}
	return &exit.Error{Code: exitAgentFailed, Err: errors.New("the last turn failed in " + strings.Join(failed, ", "))}
}

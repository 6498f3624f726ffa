package wrap

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// outcome is what the way in which Codex ended says of a root's turn that was open, or "".
// Only the exit code of exec and review is about a turn.
func (r result) outcome(frontend launch.Frontend) event.Outcome {
	switch {
	case r.stoppedFor != nil:
		return event.Interrupted
	case frontend != launch.FrontendExec || r.state.Success():
		return ""
	case r.signalled:
		return event.Interrupted
	}
	return event.Failed
}

// endOpenTurns tells the pipeline how the turns ended whose end Codex did not
// export, so that the tree, the history and the backend agree.
func (e ending) endOpenTurns(ctx context.Context) error {
	outcome := e.outcome(e.command.Frontend())
	if outcome == "" {
		return nil
	}
	tree, err := e.collector.run.WholeTree(ctx, history.TreeOptions{TelemetryOnly: true})
	if err != nil {
		return err
	}
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, session := range tree.Sessions {
		for agent := range session.Agents() {
			if !slices.ContainsFunc(agent.Steps, func(step agenttree.Step) bool { return step.Open }) {
				continue
			}
			// A failure is the root's alone. The exit interrupts the others.
			own := event.Interrupted
			if agent.ID == session.Key() && !agent.LacksEdge() && !session.IsSide() {
				own = outcome
			}
			codex.WriteExit(records.AppendEmpty(), lineage.AgentID(agent.ID), own, e.at)
		}
	}
	if records.Len() == 0 {
		return nil
	}
	destination, err := otelenv.Loopback(e.collector.pipeline.Exporter())
	if err != nil {
		return err
	}
	return destination.SendLogs(ctx, logs)
}

package codex

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// eventExit is the one record that Codex does not send itself. `wrap` adds it
// for a turn whose end Codex had no time to export.
const eventExit = "codex.wrap.exit"

// WriteExit fills in a record that says that an agent's process has ended, and with it the agent's turn.
func WriteExit(to plog.LogRecord, agent lineage.AgentID, outcome event.Outcome, at time.Time) {
	to.SetTimestamp(pcommon.NewTimestampFromTime(at))
	to.Attributes().PutStr(keyEventName.name, eventExit)
	to.Attributes().PutStr(keyConversation.name, string(agent))
	to.Attributes().PutStr(keyTurnStatus.name, string(outcome))
}

func (r *Events) readExit(f *fields, at event.Time) {
	outcome := event.Outcome(f.id(keyTurnStatus))
	r.addIf(outcome == event.Failed || outcome == event.Interrupted, event.Idle{Agent: f.emitter(), At: at, Outcome: outcome})
}

package codex

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

func (r *Events) readLog(record plog.LogRecord) {
	f, ok := usedLog(record)
	if !ok {
		return
	}
	at := r.time(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
	// A log with no span has no flags either.
	logged := event.Logged{Trace: f.span.Trace, Unsampled: !record.SpanID().IsEmpty() && !record.Flags().IsSampled()}
	sighting := event.Sighting{Source: event.FromLog, During: event.Instant(at)}
	switch agent := f.emitter(); {
	case f.event == eventCommunication:
		r.readCommunication(&f, at, logged)
	case agent == "", f.event == eventToolProbe:
	case f.event == eventExit:
		r.readExit(&f, at)
	case f.event == eventTurnCost:
		usd, known := f.amount(keyTurnCost)
		r.addIf(known, event.TurnCost{Agent: agent, Turn: f.turnID(), USD: usd})
	case f.hook != "":
		outside := fields{attributes: record.Attributes()}
		sighting.Source = event.FromHook
		sighting.Traits = r.traits(&f)
		sighting.Relaunched = f.hook == "SessionStart"
		sighting.HookLaunch = cmp.Or(f.launch(), outside.launch(), r.currentOrigin().Launch)
		r.readHook(&f, at, r.addSighting(agent, record.Attributes(), sighting))
	default:
		sighting.Traits = r.traits(&f)
		sighting.Client = f.id(keyOriginator)
		sighting.SharedServer = sighting.Client == tuiClient && !r.currentOrigin().Embedded
		r.readWork(&f, at, logged, r.addSighting(agent, record.Attributes(), sighting))
	}
}

func (r *Events) readWork(f *fields, at event.Time, logged event.Logged, spawn stamp.Spawn) {
	agent := f.emitter()
	if attempt, ok := f.attempt(at); ok {
		attempt.Source = event.FromLog
		attempt.Model = f.id(keyModel)
		attempt.Logged = logged
		r.add(attempt)
		return
	}
	switch f.event {
	case eventToolResult:
		r.readResult(f, spawn, event.ToolResult{Source: event.FromLog, Interval: f.ending(at), Unsampled: logged.Unsampled})
	case eventThreadStarts:
		r.add(event.Idle{Agent: agent, At: at, Outcome: event.Incomplete}) // a thread that is resumed has left its last turn
	case eventToolDecision:
		r.readDecision(f, at)
	case eventStream:
		call, ok := f.modelCall()
		call.Agent = agent
		call.At = at
		r.addIf(ok, call)
	case eventPrompt:
		r.add(event.Prompt{Agent: agent, At: at, Model: f.id(keyModel), Text: r.content(f, keyPrompt), Logged: logged})
	case eventResponse:
		answer := event.Content{Output: cmp.Or(r.content(f, keyResponse), r.content(f, keyMessage))}
		r.addIf(answer.Output != "" && f.turnID() != "" && !logged.Unsampled,
			event.TurnNote{Turn: f.turnID(), Agent: agent, Source: event.FromLog, Content: answer})
	}
}

// readCommunication reads a message between agents. The ID of one that gives a
// task is that of the turn that it starts.
func (r *Events) readCommunication(f *fields, at event.Time, logged event.Logged) {
	switch kind := f.id(keyMessageKind); kind {
	case "spawn", "followup":
		task := event.Task{
			Turn:      event.TurnID(f.id(keyCommunication)),
			Receiver:  f.agentID(keyReceiver),
			SentIn:    f.span,
			At:        at,
			Initial:   kind == "spawn",
			Text:      r.content(f, keyMessage),
			Unsampled: logged.Unsampled,
		}
		r.addIf(task.Turn != "" && task.Receiver != "", task)
	case "result":
		sender := f.agentID(keySender)
		r.addIf(sender != "", event.Idle{Agent: sender, At: at})
	}
}

func (r *Events) readHook(f *fields, at event.Time, spawn stamp.Spawn) {
	note := event.TurnNote{
		Turn:    f.turnID(),
		Agent:   f.emitter(),
		Source:  event.FromHook,
		During:  event.Instant(at),
		Content: event.Content{Input: r.content(f, keyPrompt), Output: r.content(f, keyLastMessage)},
	}
	if f.hook == "Stop" || f.hook == "SubagentStop" {
		note.Sign = event.Stopping
	}
	r.addIf(note.Turn != "", note)
	r.addIf(f.project() != "", event.Project{Agent: note.Agent, Name: f.project(), Directory: f.directory()})
	if f.isToolResult() {
		r.readResult(f, spawn, event.ToolResult{Source: event.FromHook, Turn: note.Turn, Interval: note.During})
	}
}

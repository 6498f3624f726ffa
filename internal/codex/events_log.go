package codex

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

func (r *Events) readLog(record plog.LogRecord) {
	f, ok := usedLog(record)
	if !ok {
		return
	}
	if f.event == eventCommunication {
		r.readCommunication(&f, record)
		return
	}
	agent := f.emitter()
	if agent == "" {
		return
	}
	at := story.Time(cmp.Or(record.Timestamp(), record.ObservedTimestamp()))
	heard := story.Heard{Source: story.FromLog, During: story.Interval{Start: at, End: at}, Traits: r.traits(&f)}
	if f.hook != "" {
		outside := fields{attributes: record.Attributes()}
		heard.Source, heard.Launch = story.FromHook, cmp.Or(f.launch(), outside.launch(), r.currentOrigin().Launch)
		heard.Relaunched = f.hook == "SessionStart"
		r.readHook(&f, heard.During, r.hear(agent, record.Attributes(), heard))
		return
	}
	heard.SharedServer = f.id(keyOriginator) == "codex-tui" && !r.currentOrigin().Embedded
	spawn := r.hear(agent, record.Attributes(), heard)

	first := len(r.List)
	r.readWork(&f, at, spawn)
	if len(r.List) > first && isUnsampled(record) {
		work := slices.Clone(r.List[first:])
		r.List = append(r.List[:first], story.NotSampled{Agent: agent, Origin: r.currentOrigin(), Events: work})
	}
}

// isUnsampled is false for a log with no span, which has no flags either.
func isUnsampled(record plog.LogRecord) bool {
	return !record.SpanID().IsEmpty() && !record.Flags().IsSampled()
}

func (r *Events) traits(f *fields) story.Traits {
	traits := story.Traits{Model: f.id(keyModel)}
	switch {
	case f.hook != "":
		traits.Role, traits.Answered = f.id(keyAgentType), f.isStop()
	case f.event == eventThreadStarts:
		traits.Provider = f.provider()
	case f.event == eventToolResult:
		// A thread with no name of its own gives its ID.
		if name := f.id(keyAgentName); name != string(f.emitter()) {
			traits.Name = name
		}
	}
	if r.User != nil {
		if email := f.id(keyEmail); email != "" {
			traits.User = r.User(email)
		}
	}
	return traits
}

func (r *Events) readWork(f *fields, at story.Time, spawn stamp.Spawn) {
	agent := f.emitter()
	if attempt, ok := f.attempt(at); ok {
		r.add(attempt)
		return
	}
	switch f.event {
	case eventToolResult:
		if result := r.returned(f, story.FromLog, f.ending(at), spawn); result != nil {
			r.add(result)
		}
	case eventStream:
		tokens := f.tokens(logUsage)
		if tokens != nil && *tokens != (story.Tokens{}) {
			r.add(story.Logged{Agent: agent, At: at, Model: f.id(keyModel), Tokens: *tokens, Warmup: tokens.Output == 0})
		}
	case eventPrompt:
		if text := r.content(f, keyPrompt); text != "" {
			r.add(story.Said{Agent: agent, Within: f.span, Text: text})
		}
	case eventResponse:
		if text, turn := cmp.Or(r.content(f, keyResponse), r.content(f, keyMessage)), f.turnID(); text != "" && turn != "" {
			r.add(story.TurnNote{Turn: turn, Agent: agent, Content: story.Content{Output: text}})
		}
	}
}

// readCommunication reads a message between agents. The ID of one that gives a
// task is that of the turn that it starts.
func (r *Events) readCommunication(f *fields, record plog.LogRecord) {
	switch kind := f.id(keyMessageKind); kind {
	case "spawn", "followup":
		note := story.TurnNote{
			Turn: story.TurnID(f.id(keyCommunication)), Agent: f.agentID(keyReceiver),
			SentBy: f.span, Initial: kind == "spawn", Content: story.Content{Input: r.content(f, keyMessage)},
		}
		switch {
		case note.Turn == "" || note.Agent == "":
		case isUnsampled(record):
			r.add(story.NotSampled{Agent: note.Agent, Origin: r.currentOrigin(), Events: []story.Event{note}})
		default:
			r.add(note)
		}
	case "result":
		if sender := f.agentID(keySender); sender != "" {
			r.add(&story.Heard{Emitter: stamp.Unknown(sender), Traits: story.Traits{Answered: true}})
		}
	}
}

func (f *fields) isStop() bool { return f.hook == "Stop" || f.hook == "SubagentStop" }

func (r *Events) readHook(f *fields, during story.Interval, spawn stamp.Spawn) {
	if turn := f.turnID(); turn != "" {
		r.add(story.TurnNote{
			Turn: turn, Agent: f.emitter(), ByHook: true, During: during, Stopped: f.isStop(),
			Content: story.Content{Input: r.content(f, keyPrompt), Output: r.content(f, keyLastMessage)},
		})
	}
	if f.isToolResult() {
		if result := r.returned(f, story.FromHook, during, spawn); result != nil {
			r.add(result)
		}
	}
}

// tokens returns nil if the record has no usage.
func (f *fields) tokens(k usageKeys) *story.Tokens {
	if !f.has(k.input) {
		return nil
	}
	return &story.Tokens{Input: f.count(k.input), Cached: f.count(k.cached), Output: f.count(k.output), Reasoning: f.count(k.reasoning)}
}

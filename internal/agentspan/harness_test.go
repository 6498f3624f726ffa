package agentspan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const (
	settle       = 10 * time.Second
	timeout      = 15 * time.Minute
	defaultBound = 64 << 20
	second       = event.Time(time.Second)
)

// driver runs an Assembler as the connector does, with a clock of its own.
type driver struct {
	*Assembler
	clock   time.Time
	notices map[Notice]int
	disk    map[string][]byte
	written int
	// spans keeps all that has been emitted, unless only is set.
	spans []Span
	only  func(Span)
}

func newDriver(stored bool) *driver {
	d := &driver{clock: time.Unix(1e9, 0), notices: map[Notice]int{}, disk: map[string][]byte{}}
	d.Assembler = New(Options{
		Settle: settle, Timeout: timeout, InteractiveTimeout: 8 * time.Hour, Stored: stored,
		Notice: func(kind Notice, _ string) { d.notices[kind]++ },
	})
	return d
}

func (d *driver) take(spans []Span) {
	if d.only == nil {
		d.spans = append(d.spans, spans...)
	} else {
		each(spans, d.only)
	}
	err := d.Save(func(key string, value []byte) {
		d.written += len(key) + len(value)
		if d.disk[key] = slices.Clone(value); value == nil {
			delete(d.disk, key)
		}
	})
	if err != nil {
		panic(err)
	}
}

func (d *driver) add(events ...event.Event) {
	if bound := d.options.MaxBytes; bound != 0 && d.Bytes() > bound {
		d.take(d.Shed(d.clock, bound-bound/16))
	}
	d.Add(d.clock, events...)
	d.take(d.Emit(d.clock))
}

func (d *driver) wait(duration time.Duration) {
	d.clock = d.clock.Add(duration)
	d.take(d.Emit(d.clock))
}

func (d *driver) restart() {
	var loader Loader
	for key, value := range d.disk {
		if err := loader.Load(key, value); err != nil {
			panic(err)
		}
	}
	d.Assembler = loader.Resume(d.clock, d.options)
}

func (d *driver) doing(operation Operation) []Span {
	return slices.DeleteFunc(slices.Clone(d.spans), func(s Span) bool { return s.Operation != operation })
}

// thread makes the events of one root's turn, with IDs and a resource of the sizes that Codex's have.
type thread struct {
	agent lineage.AgentID
	turn  event.TurnID
}

func newThread(n int) thread {
	return thread{lineage.AgentID(fmt.Sprintf("agent-%030d", n)), event.TurnID(fmt.Sprintf("turn-%031d", n))}
}

func (th thread) span(name string, n int) lineage.Span {
	trace := digest(string(th.turn))
	return lineage.NewSpan(lineage.TraceID(trace[:]), spanID(name, fmt.Sprint(n)))
}

func (th thread) heard(source event.Source) *event.Sighting {
	return &event.Sighting{
		Emitter: stamp.Emitter{Verdict: lineage.Verdict{Agent: th.agent, Session: th.agent, Scope: lineage.ScopeRoot}},
		Source:  source, Origin: &event.Origin{Resource: strings.Repeat("r", 280)}, Traits: event.Traits{Model: "model"},
	}
}

func (th thread) begin() []event.Event {
	return []event.Event{
		th.heard(event.FromLog),
		event.Prompt{Agent: th.agent, At: second + 1, Model: "model"},
		th.heard(event.FromSpan),
		event.Request{Span: th.span("request", 0), Turn: th.turn, Start: second},
		event.Round{Turn: th.turn, Agent: th.agent},
	}
}

// at is when the nth round begins. A round is a model call and a tool call.
func at(round int) event.Time { return second * event.Time(2+round) }

func usageOf(round int) event.Tokens { return event.Tokens{Input: int64(1000 + round%7), Output: 10} }

func (th thread) result(round int, source event.Source) *event.ToolResult {
	return &event.ToolResult{
		Agent: th.agent, Source: source, Span: th.span("dispatch", round), Interval: event.Interval{Start: at(round) + 3, End: at(round) + 4},
		Tool: event.Tool{Name: "exec_command", Call: lineage.CallID(fmt.Sprintf("call_%024d", round))},
	}
}

func (th thread) logs(round int) []event.Event {
	return []event.Event{
		th.heard(event.FromLog),
		event.Attempt{Agent: th.agent, Source: event.FromLog, Interval: event.Instant(at(round) + 1), Model: "model"},
		event.Usage{Agent: th.agent, At: at(round) + 2, Model: event.Model{Name: "model"}, Tokens: usageOf(round)},
		th.result(round, event.FromLog),
	}
}

func (th thread) spans(round int) []event.Event {
	model, stream, tool := th.span("model", round), th.span("stream", round), th.span("tool", round)
	during, result := event.Interval{Start: at(round), End: at(round) + 5}, th.result(round, event.FromSpan)
	result.ToolSpan = tool
	return []event.Event{
		th.heard(event.FromSpan),
		event.Node{Kind: event.UsageNode, Span: th.span("usage", round), Parent: stream.ID, Detail: event.Detail{At: at(round) + 3, Tokens: usageOf(round)}},
		result,
		event.ToolSpan{Span: tool, Agent: th.agent, Turn: th.turn, Tool: result.Tool, Interval: result.Interval},
		event.Node{Kind: event.LinkNode, Span: th.span("path", round), Parent: stream.ID},
		event.Node{Kind: event.LinkNode, Span: th.span("item", round), Parent: stream.ID},
		event.Node{Kind: event.StreamNode, Span: stream, Parent: model.ID},
		event.ModelSpan{Span: model, Turn: th.turn, Agent: th.agent, Model: "model", Interval: during},
		event.Round{Turn: th.turn, Trace: model.Trace, Loop: th.span("loop", 0).ID, Interval: during},
	}
}

func (th thread) round(n int) []event.Event { return append(th.logs(n), th.spans(n)...) }

func (th thread) done(rounds int) event.Event {
	return event.LoopSign{Loop: th.span("loop", 0), Sign: event.Done, At: at(rounds)}
}

func (th thread) end(rounds int) []event.Event {
	var sum event.Tokens
	for round := range rounds {
		sum = sum.Plus(usageOf(round))
	}
	return []event.Event{th.heard(event.FromSpan), th.done(rounds), event.TurnSpan{
		Span: th.span("turn", 0), Parent: th.span("request", 0).ID, Turn: th.turn, Agent: th.agent,
		Origin: th.heard(event.FromSpan).Origin, Interval: event.Interval{Start: second, End: at(rounds) + 1}, Sum: &sum,
	}}
}

// tally counts what is emitted, and keeps little of it.
type tally struct {
	ids                  map[lineage.SpanID]bool
	repeats, calls       int
	completed, otherwise int
	input                map[lineage.AgentID]int64
}

func (d *driver) tally() *tally {
	t := &tally{ids: map[lineage.SpanID]bool{}, input: map[lineage.AgentID]int64{}}
	d.only = func(s Span) {
		if t.ids[s.ID] {
			t.repeats++
		}
		switch t.ids[s.ID] = true; {
		case s.Operation == Chat:
			t.input[s.Agent.Agent] += s.Tokens.Input
		case s.Operation == ExecuteTool:
			t.calls++
		case s.Outcome == event.Completed:
			t.completed++
		default:
			t.otherwise++
		}
	}
	return t
}

func inputOf(rounds int) (input int64) {
	for round := range rounds {
		input += usageOf(round).Input
	}
	return input
}

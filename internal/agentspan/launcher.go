package agentspan

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// maxSeeds bounds the trace seeds whose counts are remembered.
const maxSeeds = 10_000

// Parent is a span of the application that launched Codex.
type Parent struct {
	lineage.Span
	Sampled bool
}

// ParseParent reads a W3C traceparent, and reports whether it is valid.
func ParseParent(traceparent string) (Parent, bool) {
	carrier := propagation.MapCarrier{"traceparent": traceparent}
	parsed := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	return Parent{lineage.NewSpan(lineage.TraceID(parsed.TraceID()), lineage.SpanID(parsed.SpanID())), parsed.IsSampled()}, parsed.IsValid()
}

// passed returns all that a launcher passed.
func (l *launch) passed() [2]event.Launch { return [...]event.Launch{l.Launch, l.hook} }

func (t *turn) launchOrAgents() *launch { return cmp.Or(t.launch, t.agent.launch) }

func (as *Assembler) hookLaunch(a *agent) event.Launch {
	if root := as.agents[a.sessionID()]; root != nil {
		return root.hookLaunch
	}
	return event.Launch{}
}

// launcher is what the application that launched Codex asks of a turn at the top.
type launcher struct {
	parent Parent
	seed   string
	// invalid is a traceparent that was skipped.
	invalid string
}

// launcherOf applies the order of sources: the request, the process, its hooks,
// the setting, and Codex's own TRACEPARENT. The request is nil if none is known.
func (as *Assembler) launcherOf(a *agent, l *launch, request *event.Request) (asks launcher) {
	if as.options.IgnoreParents {
		return asks
	}
	passed, shared := [...]event.Launch{l.Launch, cmp.Or(l.hook, as.hookLaunch(a))}, a.sharedServer
	var own Parent
	if request != nil {
		passed[0] = request.Launch
		shared = shared || request.Transport == event.SharedSocket || request.Transport == event.SharedTUI
		if !isStale(a, request) {
			own = Parent{lineage.NewSpan(request.Span.Trace, request.Parent), true}
		}
		if !own.IsZero() && request.Transport != event.InProcess {
			return launcher{parent: own}
		}
	}
	if shared {
		clear(passed[:]) // the server has the environment of an earlier launch
	}
	asks.seed = cmp.Or(passed[0].Seed, passed[1].Seed)
	for _, each := range passed {
		if parent, valid := ParseParent(each.Traceparent); valid {
			asks.parent = parent
			return asks
		}
		asks.invalid = cmp.Or(asks.invalid, each.Traceparent)
	}
	if asks.parent = as.options.Parent; asks.parent.IsZero() {
		asks.parent = own
	}
	return asks
}

// isStale reports whether any parent that Codex gave an agent's turn is that of the TUI's first launch.
func isStale(a *agent, request *event.Request) bool {
	return a.sharedServer || (request != nil && request.Transport == event.SharedTUI)
}

// overrulesSampling reports whether a parent outranks the one that Codex's sampled flag comes from.
func (as *Assembler) overrulesSampling(a *agent) bool {
	return as.options.IgnoreParents || a.sharedServer || (a.launch.Embedded && !as.launcherOf(a, a.launch, nil).parent.IsZero())
}

// launcherSpan returns the external parent of a routed turn, if there is one in its trace.
func (as *Assembler) launcherSpan(t *turn, request *event.Request) lineage.SpanID {
	if parent := as.launcherOf(t.agent, t.launchOrAgents(), request).parent; parent.Trace == t.destination.trace {
		return parent.ID
	}
	return lineage.SpanID{}
}

// topDestination picks the trace of a turn that hangs from no other. It is asked once for each.
func (as *Assembler) topDestination(t *turn, request *event.Request) *destination {
	a, trace := t.agent, t.trace
	if request != nil {
		trace = request.Span.Trace
	}
	inLaunchers := as.nodes.has(launcherKey(trace))
	if trace == (lineage.TraceID{}) || (isStale(a, request) && (inLaunchers || request == nil)) {
		trace, inLaunchers = ownTrace(t.id), false
	}
	// The request is lost, and some client's trace outranks the other sources.
	if inLaunchers = inLaunchers && request == nil; inLaunchers && !t.launchOrAgents().Embedded {
		return &destination{trace: trace}
	}
	asks := as.launcherOf(a, t.launchOrAgents(), request)
	if asks.invalid != "" {
		if as.options.Notice(InvalidParent, asks.invalid); as.options.OmitOnInvalid {
			return &destination{trace: trace, dropped: true}
		}
	}
	switch {
	case !asks.parent.IsZero():
		if !asks.parent.Sampled {
			as.options.Notice(Unsampled, "")
		}
		return &destination{trace: asks.parent.Trace, dropped: !asks.parent.Sampled}
	case inLaunchers:
		return &destination{trace: trace}
	case asks.seed != "" && (request != nil || a.lineage.Scope == lineage.ScopeRoot):
		trace = as.nextSeeded(asks.seed)
	}
	return &destination{trace: trace, session: a.sessionID()}
}

// seed counts the root turns that have come with a trace seed.
type seed struct {
	tracking
	text  string
	turns int
	used  time.Time
}

func (as *Assembler) nextSeeded(text string) lineage.TraceID {
	counter := as.seeds[text]
	if counter == nil {
		if len(as.seeds) >= maxSeeds {
			as.forgetSeed(slices.MinFunc(slices.Collect(maps.Values(as.seeds)), func(a, b *seed) int {
				return cmp.Or(a.used.Compare(b.used), cmp.Compare(a.text, b.text))
			}))
		}
		counter = &seed{text: text}
		as.seeds[text] = counter
	}
	counter.turns++
	counter.used = as.now
	as.tracker.update(counter)
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d", text, counter.turns))
	return lineage.TraceID(sum[:])
}

func (as *Assembler) forgetSeed(counter *seed) {
	delete(as.seeds, counter.text)
	as.tracker.remove(counter)
}

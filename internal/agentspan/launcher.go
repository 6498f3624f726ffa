package agentspan

import (
	"cmp"
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Parent is a span of the application that launched Codex.
type Parent struct {
	lineage.Span
	Sampled bool
}

// ParseParent reads a W3C traceparent, and reports whether it is valid.
func ParseParent(traceparent string) (Parent, bool) {
	carrier := propagation.MapCarrier{"traceparent": traceparent}
	parsed := trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
	span := lineage.NewSpan(lineage.TraceID(parsed.TraceID()), lineage.SpanID(parsed.SpanID()))
	return Parent{Span: span, Sampled: parsed.IsSampled()}, parsed.IsValid()
}

// passed returns all that a launcher passed.
func (l *launch) passed() [2]event.Launch { return [...]event.Launch{l.Launch, l.hook} }

// launchOrAgents returns the turn's launch, or its agent's while the turn has none.
func (t *turn) launchOrAgents() *launch { return cmp.Or(t.launch, t.agent.launch) }

// hasSameLaunchAs reports whether a launcher passed the same to the processes of two turns.
func (t *turn) hasSameLaunchAs(other *turn) bool {
	return t.launchOrAgents().Launch == other.launchOrAgents().Launch
}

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

// launcherOf takes the first parent from these sources: a client's request, the process, its hooks,
// the setting, and Codex's own TRACEPARENT. The request is nil if none is known.
func (as *Assembler) launcherOf(a *agent, l *launch, request *event.Request) launcher {
	if as.options.IgnoreParents {
		return launcher{}
	}
	fromProcess := l.Launch
	fromHooks := cmp.Or(l.hook, as.hookLaunch(a))
	isShared := a.sharedServer
	var fromRequest Parent
	if request != nil {
		fromProcess = request.Launch
		isShared = isShared || request.Transport == event.SharedSocket || request.Transport == event.SharedTUI
		if !isStale(a, request) {
			fromRequest = Parent{Span: lineage.NewSpan(request.Span.Trace, request.Parent), Sampled: true}
		}
		// The parent of a request from within the process is only Codex's own TRACEPARENT, which comes last.
		if !fromRequest.IsZero() && request.Transport != event.InProcess {
			return launcher{parent: fromRequest}
		}
	}
	if isShared {
		// A shared server has the environment of an earlier launch.
		fromProcess = event.Launch{}
		fromHooks = event.Launch{}
	}
	asks := launcher{seed: cmp.Or(fromProcess.Seed, fromHooks.Seed)}
	for _, passed := range [...]event.Launch{fromProcess, fromHooks} {
		if parent, valid := ParseParent(passed.Traceparent); valid {
			asks.parent = parent
			return asks
		}
		asks.invalid = cmp.Or(asks.invalid, passed.Traceparent)
	}
	asks.parent = as.options.Parent
	if asks.parent.IsZero() {
		asks.parent = fromRequest
	}
	return asks
}

// isStale reports whether any parent that Codex gave an agent's turn is that of the TUI's first launch.
func isStale(a *agent, request *event.Request) bool {
	return a.sharedServer || (request != nil && request.Transport == event.SharedTUI)
}

// overrulesSampling reports whether a parent outranks the one that Codex's sampled flag comes from.
func (as *Assembler) overrulesSampling(a *agent) bool {
	if as.options.IgnoreParents || a.sharedServer {
		return true
	}
	return a.launch.Embedded && !as.launcherOf(a, a.launch, nil).parent.IsZero()
}

// launcherSpan returns the external parent of a routed turn, if there is one in its trace.
func (as *Assembler) launcherSpan(t *turn, request *event.Request) lineage.SpanID {
	parent := as.launcherOf(t.agent, t.launchOrAgents(), request).parent
	if parent.Trace != t.destination.trace {
		return lineage.SpanID{}
	}
	return parent.ID
}

// topDestination picks the trace of a turn that hangs from no other. It is asked once for each turn, since it counts seeds.
func (as *Assembler) topDestination(t *turn, request *event.Request) *destination {
	a := t.agent
	trace, isLaunchers := as.defaultTrace(t, request)
	// A request in this trace had an external parent, and the turn's own request is lost.
	hasLostParent := isLaunchers && request == nil
	if hasLostParent && !t.launchOrAgents().Embedded {
		return &destination{trace: trace} // The parent was a client's, which outranks the other sources.
	}
	asks := as.launcherOf(a, t.launchOrAgents(), request)
	if asks.invalid != "" {
		as.options.Notice(InvalidParent, asks.invalid)
		if as.options.OmitOnInvalid {
			return &destination{trace: trace, dropped: true}
		}
	}
	if !asks.parent.IsZero() {
		if !asks.parent.Sampled {
			as.options.Notice(Unsampled, "")
		}
		return &destination{trace: asks.parent.Trace, dropped: !asks.parent.Sampled}
	}
	if hasLostParent {
		return &destination{trace: trace}
	}
	isRootTurn := request != nil || a.lineage.Scope == lineage.ScopeRoot
	if asks.seed != "" && isRootTurn {
		trace = as.nextSeeded(asks.seed)
	}
	return &destination{trace: trace, session: a.sessionID()}
}

// defaultTrace returns the trace of a top turn for which no launcher asks for another, and whether that trace is a launcher's.
func (as *Assembler) defaultTrace(t *turn, request *event.Request) (trace lineage.TraceID, isLaunchers bool) {
	trace = t.trace
	if request != nil {
		trace = request.Span.Trace
	}
	isLaunchers = as.nodes.has(launcherKey(trace))
	mayBeEarlierLaunchers := isStale(t.agent, request) && (isLaunchers || request == nil)
	if trace == (lineage.TraceID{}) || mayBeEarlierLaunchers {
		return ownTrace(t.id), false
	}
	return trace, isLaunchers
}

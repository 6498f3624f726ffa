package agentspan

import "github.com/spawnlink/otelcol-codex/internal/codex/event"

// The sizes are held to the real heap by TestTheEstimateOfMemoryIsNearTheHeap.

func (a *agent) size() int {
	const (
		attemptBytes  = 104
		decisionBytes = 96
		idleBytes     = 24
		usageBytes    = 32
	)
	size := 1000
	if a.lineage.Parent == "" {
		size += 200 + len(a.launch.Resource) // A root bears the cost of its session, and of the launch that its children share.
	}
	size += attemptBytes * len(a.timeline.attempts)
	size += decisionBytes * len(a.timeline.decisions)
	size += idleBytes * len(a.timeline.idles)
	size += usageBytes * (len(a.usage.logs.calls) + len(a.usage.spans.calls))
	return size
}

func (t *turn) size() int {
	if t.state == emitted {
		return 440 + len(t.traceState)
	}
	size := 770 + len(t.traceState) + contentSize(t.content)
	if t.request != nil {
		size += 150 + len(t.request.TraceState)
	}
	return size
}

func (c *call) size() int {
	if c.state == emittedCall {
		return 550
	}
	return 800 + contentSize(c.content)
}

func (n node) size() int {
	if n.detail != nil {
		return 330
	}
	return 150
}

func (p *prompt) size() int  { return 200 + len(p.text) }
func (*chat) size() int      { return 380 }
func (s *seed) size() int    { return 150 + len(s.text) }
func (*watermark) size() int { return 32 }

func contentSize(c event.Content) int { return len(c.Input) + len(c.Output) }

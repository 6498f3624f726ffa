package agentlogsconnector

import (
	"slices"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

// Past these bounds the oldest spans are forgotten, and their logs get no IDs.
const (
	maxSubjects     = 50_000
	spansPerSubject = 16
)

// subject is one call ID of an agent or, with no call ID, the agent's turns.
type subject struct {
	tenant lineage.Tenant
	agent  lineage.AgentID
	call   lineage.CallID
}

// target is an agent span. The zero target is none.
type target struct {
	trace pcommon.TraceID
	span  pcommon.SpanID
}

// knownSpan is a target, and the time for which it is known to have run.
type knownSpan struct {
	target
	turn       string
	start, end pcommon.Timestamp
}

// spanIndex remembers recent agent spans.
type spanIndex struct {
	mu       sync.Mutex
	subjects *simplelru.LRU[subject, []knownSpan]
}

func newSpanIndex() (*spanIndex, error) {
	subjects, err := simplelru.NewLRU[subject, []knownSpan](maxSubjects, nil)
	return &spanIndex{subjects: subjects}, err
}

func (x *spanIndex) add(who lineage.Tenant, span ptrace.Span) {
	text := func(key string) string {
		if value, ok := span.Attributes().Get(key); ok {
			return value.Str()
		}
		return ""
	}
	about := subject{tenant: who, agent: lineage.AgentID(text(stamp.KeyAgent))}
	news := knownSpan{target{span.TraceID(), span.SpanID()}, text("codex.turn_id"), span.StartTimestamp(), span.EndTimestamp()}
	switch text("gen_ai.operation.name") {
	case "invoke_agent":
	case "chat":
		// A turn's span comes only at its end. Until then its model calls name it.
		news.span = span.ParentSpanID()
	case "execute_tool":
		about.call = lineage.CallID(text("gen_ai.tool.call.id"))
		if about.call == "" {
			return
		}
	default:
		return
	}
	if about.agent == "" || news.span.IsEmpty() {
		return
	}

	x.mu.Lock()
	defer x.mu.Unlock()
	known, _ := x.subjects.Get(about)
	if i := slices.IndexFunc(known, func(k knownSpan) bool { return k.target == news.target }); i >= 0 {
		known[i].start = min(known[i].start, news.start)
		known[i].end = max(known[i].end, news.end)
	} else {
		x.subjects.Add(about, append(known[max(0, len(known)-spansPerSubject+1):], news))
	}
}

// find returns the span of the log's call, or else of its turn. It looks only
// at the spans of the log's own agent, which runs one turn at a time.
func (x *spanIndex) find(who lineage.Tenant, log codex.LogHeader) target {
	x.mu.Lock()
	defer x.mu.Unlock()
	running := func(k knownSpan) bool { return k.start <= log.At && log.At <= k.end }
	if log.Call != "" {
		// Call IDs repeat with some providers, so the time must fit too.
		if call, ok := x.only(subject{who, log.Agent, log.Call}, running); ok {
			return call
		}
	}
	fits := running
	if log.Turn != "" {
		fits = func(k knownSpan) bool { return k.turn == log.Turn }
	}
	turn, _ := x.only(subject{tenant: who, agent: log.Agent}, fits)
	return turn
}

// only returns a subject's span that fits, unless several do.
func (x *spanIndex) only(about subject, fits func(knownSpan) bool) (target, bool) {
	known, _ := x.subjects.Peek(about)
	i := slices.IndexFunc(known, fits)
	if i < 0 || slices.ContainsFunc(known[i+1:], fits) {
		return target{}, false
	}
	return known[i].target, true
}

package capture

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

var loaded sync.Map

// Shared returns the named capture, read once for the process. It must not be changed.
func Shared(tb testing.TB, name string) Capture {
	tb.Helper()
	once, _ := loaded.LoadOrStore(name, sync.OnceValues(func() (Capture, error) { return Read(Dir(name)) }))
	c, err := once.(func() (Capture, error))()
	require.NoError(tb, err)
	return c
}

// OfLogs returns a request with the logs.
func OfLogs(logs plog.Logs) Request { return Request{logs, ptrace.NewTraces()} }

// OfTraces returns a request with the traces.
func OfTraces(traces ptrace.Traces) Request { return Request{plog.NewLogs(), traces} }

// Records counts the request's log records and spans.
func (r Request) Records() int { return r.Logs.LogRecordCount() + r.Traces.SpanCount() }

// Clone returns a copy that a consumer may change.
func (r Request) Clone() Request {
	clone := Request{plog.NewLogs(), ptrace.NewTraces()}
	r.Logs.CopyTo(clone.Logs)
	r.Traces.CopyTo(clone.Traces)
	return clone
}

// WithHooks returns the requests, followed by one with the hooks' records.
func (c Capture) WithHooks() []Request {
	if c.Hooks.LogRecordCount() == 0 {
		return slices.Clone(c.Requests)
	}
	return append(slices.Clone(c.Requests), OfLogs(c.Hooks))
}

// Reversed returns the requests newest first.
func Reversed(requests []Request) []Request {
	reversed := slices.Clone(requests)
	slices.Reverse(reversed)
	return reversed
}

// Shuffled deals every record at random into new requests, about eight for each signal.
func Shuffled(requests []Request, random *rand.Rand) []Request {
	const hands = 8
	dealt := make([]Request, 2*hands)
	for i := range dealt {
		dealt[i] = Request{plog.NewLogs(), ptrace.NewTraces()}
	}
	for _, request := range requests {
		for _, group := range request.Logs.ResourceLogs().All() {
			var to [hands]plog.LogRecordSlice
			for i := range to {
				target := dealt[i].Logs.ResourceLogs().AppendEmpty()
				group.Resource().CopyTo(target.Resource())
				to[i] = target.ScopeLogs().AppendEmpty().LogRecords()
			}
			for _, scope := range group.ScopeLogs().All() {
				for _, i := range random.Perm(scope.LogRecords().Len()) {
					scope.LogRecords().At(i).CopyTo(to[random.IntN(hands)].AppendEmpty())
				}
			}
		}
		for _, group := range request.Traces.ResourceSpans().All() {
			var to [hands]ptrace.SpanSlice
			for i := range to {
				target := dealt[hands+i].Traces.ResourceSpans().AppendEmpty()
				group.Resource().CopyTo(target.Resource())
				to[i] = target.ScopeSpans().AppendEmpty().Spans()
			}
			for _, scope := range group.ScopeSpans().All() {
				for _, i := range random.Perm(scope.Spans().Len()) {
					scope.Spans().At(i).CopyTo(to[random.IntN(hands)].AppendEmpty())
				}
			}
		}
	}
	dealt = slices.DeleteFunc(dealt, func(r Request) bool { return r.Records() == 0 })
	random.Shuffle(len(dealt), func(i, j int) { dealt[i], dealt[j] = dealt[j], dealt[i] })
	return dealt
}

package agenttraceconnector

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func byCustomer(s *setup) {
	s.TraceStateAttributes = TraceStateAttributes{"customer": "customer.id"}
	s.MetricLabels = []string{"customer.id"}
}

// withStates returns requests as Codex sends them for a client that passes a tracestate.
func withStates(requests []capture.Request, stateOf func(ptrace.Span) string) (changed []capture.Request) {
	for _, request := range requests {
		request = request.Clone()
		for span := range collectortest.Spans(request.Traces) {
			span.TraceState().FromRaw(stateOf(span))
		}
		changed = append(changed, request)
	}
	return changed
}

// customerOfTrace gives each of Codex's traces, and so each request, a customer of its own.
func customerOfTrace(span ptrace.Span) string {
	return "other=CANARY, customer=" + span.TraceID().String()
}

func TestEachRequestsSpansAndCostHaveItsCustomer(t *testing.T) {
	for _, name := range []string{"0.177.4/app-server-v2", "0.177.4/resumed-v2", "0.177.4/mcp-held-v2", "0.177.4/busy-followup-v2", "0.153.4/nested-v1"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			got, storage := new(metricsBackend), stored()
			for _, request := range withStates(c.Requests, customerOfTrace) {
				r := start(t, storage, byCustomer, got.attach)
				r.sendRequests(request)
				require.NoError(t, r.stop())
			}
			r := start(t, storage, byCustomer, got.attach)
			time.Sleep(turnTimeout)
			spans := r.finish()
			requireTruth(t, c, spans)
			tokens := map[string]float64{}
			for _, o := range spans {
				assert.Equal(t, o.Span.TraceID().String(), o.Get("customer.id"), o.Span.Name())
				tokens[o.Get("customer.id")] += float64(exported{o}.sum("gen_ai.usage.input_tokens"))
			}
			assert.Equal(t, tokens, got.by(inputTokens, "customer.id"))
		})
	}
}

func TestAReviewerInATraceOfItsOwnHasTheCustomerThatItServes(t *testing.T) {
	c := capture.Shared(t, "0.177.4/guardian-v2")
	requested := map[pcommon.TraceID]bool{}
	for _, span := range allSpans(c) {
		requested[span.TraceID()] = requested[span.TraceID()] || span.Name() == "turn/start"
	}
	synctest.Test(t, func(t *testing.T) {
		r := start(t, byCustomer)
		r.sendRequests(withStates(c.Requests, func(span ptrace.Span) string {
			if requested[span.TraceID()] {
				return "customer=acme"
			}
			return ""
		})...)
		spans := r.finish()
		require.NotEmpty(t, spans.with("codex.agent_type", "guardian"))
		assert.Equal(t, spans.outline(), spans.with("customer.id", "acme").outline())
	})
}

// A later turn whose task is lost goes under its agent's spawn, and so into the trace of an earlier request.
func TestATurnDoesNotTakeTheCustomerOfWhereItIsPut(t *testing.T) {
	for _, customer := range []string{"second", ""} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, byCustomer)
			r.sendRequests(withStates(codextest.Requests(run{turn: "t"}.records()...), func(ptrace.Span) string { return "customer=first" })...)
			later := codextest.Turn("child of t", "later", "lost")
			later.Start, later.End = 100e9, 101e9
			r.sendRequests(withStates(codextest.Requests(later), func(ptrace.Span) string { return "customer=" + customer })...)
			spans := r.finish()
			turn := spans.turn("later").one(t)
			assert.Equal(t, "first", spans.above(turn).one(t).Get("customer.id"))
			assert.Equal(t, customer, turn.Get("customer.id"))
		})
	}
}

func TestATaskThatWaitedIsNotChargedToTheRequestThatKeptItsAgentBusy(t *testing.T) {
	c := capture.Shared(t, "0.177.4/busy-followup-v2")
	child := c.Truth.Agent("a")
	synctest.Test(t, func(t *testing.T) {
		// Codex gives both of the child's turns the same state. The sender of the second task has another.
		requests := withStates(c.Requests, func(span ptrace.Span) string {
			turn := collectortest.Text(span.Attributes(), "turn.id") + collectortest.Text(span.Attributes(), "turn_id")
			if slices.Contains(child.Turns, turn) {
				return "customer=first"
			}
			return "customer=second"
		})
		r := start(t, byCustomer)
		r.sendRequests(requests...)
		spans := r.finish().with("codex.turn_id", child.Turns[1])
		require.NotEmpty(t, spans)
		assert.Len(t, spans.with("customer.id", ""), len(spans))
	})
}

func TestWorkThatNoRequestAskedForHasNoCustomer(t *testing.T) {
	everywhere := func(ptrace.Span) string { return "customer=acme" }
	bubble(t, "summaries of old sessions", func(t *testing.T) {
		c, err := capture.Read("../../internal/agenttree/testdata/memory-summary")
		require.NoError(t, err)
		r := start(t, byCustomer)
		r.sendRequests(withStates(c.Requests, everywhere)...)
		root := r.finish().with("gen_ai.agent.name", "/root")
		require.NotEmpty(t, root.with("customer.id", ""))
		assert.Equal(t, root.with("codex.agent_type", "background").outline(), root.with("customer.id", "").outline())
	})
	bubble(t, "the first launch of the TUI's server", func(t *testing.T) {
		c := capture.Shared(t, "0.177.4/tui-daemon-v2")
		r := start(t, byCustomer)
		r.sendRequests(withStates(c.Requests, everywhere)...)
		spans := r.finish()
		// Only the last of three launches has a process of its own.
		for label, customer := range map[string]string{"p": "", "pa": "", "q": "", "qa": "", "r": "acme", "ra": "acme"} {
			own := spans.of(c.Truth.Agent(label).ID)
			require.NotEmpty(t, own)
			assert.Equal(t, own.outline(), own.with("customer.id", customer).outline(), label)
		}
	})
}

func TestATraceStateIsReadLeniently(t *testing.T) {
	for state, want := range map[string]string{
		"customer=Müller & Co":                 "Müller & Co",
		"BROKEN,,customer=a,customer=b":        "a",
		"customers=a,x=customer=b":             "",
		"customer=" + strings.Repeat("a", 257): "",
		"customer=\xff":                        "",
	} {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, byCustomer)
			r.sendRequests(withStates(codextest.Requests(run{turn: "t"}.records()...), func(ptrace.Span) string { return state })...)
			assert.Len(t, r.finish().with("customer.id", want), 4, state)
		})
	}
}

func TestWrongTraceStateAttributesAreNamed(t *testing.T) {
	require.NoError(t, TraceStateAttributes{"customer": "customer.id", "shop@vendor": "user.id"}.validate())
	tooMany := TraceStateAttributes{}
	for _, key := range strings.Split("abcdefghi", "") {
		tooMany[key] = key
	}
	for cause, attributes := range map[string]TraceStateAttributes{
		`"Customer" is not a tracestate key`: {"Customer": "customer.id"},
		`"customer" needs the name`:          {"customer": ""},
		`"codex.cost_usd" is among`:          {"customer": "codex.cost_usd"},
		`two keys have the attribute "id"`:   {"a": "id", "b": "id"},
		"may have 8 keys, not 9":             tooMany,
	} {
		assert.ErrorContains(t, attributes.validate(), cause)
	}
}

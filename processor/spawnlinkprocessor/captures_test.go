package spawnlinkprocessor

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestCapturesGiveTheTrueTree(t *testing.T) {
	for _, name := range capture.Names(t) {
		c := capture.Shared(t, name)
		bubble(t, name+"/recorded", func(t *testing.T) { checkCapture(t, c.Truth, c.Requests) })
		bubble(t, name+"/reversed with hooks, to the resource", func(t *testing.T) {
			checkCapture(t, c.Truth, capture.Reversed(c.WithHooks()), toResource)
		})
		bubble(t, name+"/shuffled with hooks", func(t *testing.T) {
			checkCapture(t, c.Truth, capture.Shuffled(c.WithHooks(), rand.New(rand.NewPCG(1, 1))))
		})
	}
}

func checkCapture(t *testing.T, truth capture.Truth, requests []capture.Request, options ...option) {
	t.Helper()
	r := start(t, options...)
	r.sendRequests(requests...)
	promptly := len(r.out())
	require.NoError(t, r.stop())

	sent := 0
	for _, request := range requests {
		sent += request.Records()
	}
	outputs := r.out()
	require.Len(t, outputs, sent)

	agents := map[string]capture.Agent{}
	for _, agent := range truth.Agents {
		agents[agent.ID] = agent
	}
	seen := map[string]bool{}
	for i, o := range outputs {
		if child := o.Get(stamp.KeyChild); child != "" {
			require.Equal(t, agents[child].Parent, o.Get(stamp.KeyAgent))
			require.Equal(t, "spawn", agents[child].Scope)
		}
		agent, ok := agents[o.Get(stamp.KeyAgent)]
		if !ok {
			continue
		}
		seen[agent.ID] = true
		got := edgeOf(o)
		got.reason = ""
		require.Equal(t, trueEdge(agent, agents), got, agent.Label)
		if agent.Scope != "internal" {
			require.Equal(t, agent.Session, o.Get(stamp.KeySession))
		}
		if (agent.Scope == "spawn" || agent.Scope == "root") && o.Get(stamp.KeyStatus) != "unlinked" {
			require.Less(t, i, promptly, "a record of %s was held until shutdown", agent.Label)
		}
		if o.Span != nil && o.Span.Name() == "session_task.turn" && agent.SpawnSpan != nil {
			link := o.Span.Links().At(o.Span.Links().Len() - 1)
			linked := []string{link.TraceID().String(), link.SpanID().String()}
			require.Equal(t, agent.SpawnSpan, linked)
		}
	}
	assert.Len(t, seen, len(agents))
}

func trueEdge(agent capture.Agent, agents map[string]capture.Agent) edge {
	if agent.Scope == "internal" {
		return edge{scope: "unlinked"}
	}
	depth := 0
	for above := agent; above.Parent != ""; above = agents[above.Parent] {
		depth++
	}
	want := edge{scope: agent.Scope, parent: agent.Parent, depth: strconv.Itoa(depth)}
	if agent.Scope == "spawn" {
		want.call = agent.SpawnCall
	}
	return want
}

func TestDeclaredEvidenceAloneLinksNoReleasedCodex(t *testing.T) {
	for _, name := range []string{"0.153.4/nested-v1", "0.177.4/nested-v2", "0.177.4/logs-only-v2"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			r := start(t, declaredOnly)
			r.sendRequests(c.WithHooks()...)
			require.NoError(t, r.stop())
			require.NotEmpty(t, r.with(stamp.KeyScope, "session"))
			for _, o := range r.out() {
				require.Empty(t, o.Get(stamp.KeyParent)+o.Get(stamp.KeyCall)+o.Get(stamp.KeyChild))
			}
			assert.Empty(t, r.logged.All())
		})
	}
}

func TestOnlyStampsAndLinksAreAdded(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	describe := func(b *codextest.Backend) (records []string) {
		for _, o := range b.Outputs() {
			var text strings.Builder
			for key, value := range o.Attributes.All() {
				if !strings.HasPrefix(key, "codex.") || strings.HasPrefix(key, "codex.turn.") {
					text.WriteString(key + "=" + value.AsString() + ";")
				}
			}
			if o.Span != nil {
				text.WriteString(o.Span.SpanID().String() + o.Span.ParentSpanID().String() + o.Span.EndTimestamp().String())
			}
			records = append(records, text.String()+o.Get("service.version"))
		}
		slices.Sort(records)
		return records
	}
	bubble(t, "reversed", func(t *testing.T) {
		unprocessed := new(codextest.Backend)
		for _, request := range c.Requests {
			require.NoError(t, codextest.Send(t.Context(), request, unprocessed, unprocessed))
		}
		r := start(t)
		r.sendRequests(capture.Reversed(c.Requests)...)
		require.NoError(t, r.stop())
		assert.Equal(t, describe(unprocessed), describe(r.backend))
	})
}

//go:build cluster

package cluster

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// roundingUSD allows for sums that are made in another order.
const roundingUSD = 1e-9

func (p *sidecarPod) testCustomers(t *testing.T) {
	script := customerScript("acme", "globex")
	maps.Copy(script, customerScript("globex", "acme"))
	model := p.play(script)
	app := connectApplication(t, p.token)
	parents := []appSpan{newAppSpan("acme"), newAppSpan("globex")}
	var turns []string
	for _, parent := range parents {
		turns = append(turns, app.startTurn(parent.customer, params{}, parent))
	}
	for _, turn := range turns {
		app.complete(turn)
	}

	for _, parent := range parents {
		agents := slices.DeleteFunc(model.Truth().Agents, func(agent capture.Agent) bool {
			return !strings.HasPrefix(agent.Label, parent.customer)
		})
		require.Len(t, agents, 4)
		p.awaitTree(t, parent, agents)
		p.awaitCostMetric(t, parent.customer, trueCost(t, agents))
	}
	for _, export := range p.backend.Exports() {
		assert.NotContains(t, string(export.Body), scripted.Canary)
	}
}

// customerScript returns the tree root → (a → a1, b), whose labels start with the customer's name.
// Its root ends only after the other's subagent has started, so that both are served at once.
func customerScript(customer, other string) scripted.Script {
	a, b, a1 := customer+"_a", customer+"_b", customer+"_a1"
	command := scripted.Do(scripted.Shell("echo " + scripted.Canary))
	return scripted.Script{
		customer: {
			scripted.Do(scripted.Spawn{Label: a, TaskName: "a"}, scripted.Spawn{Label: b, TaskName: "b"}),
			{After: []string{a, b}, Started: []string{other + "_a1"}},
		},
		a:  {scripted.Do(scripted.Spawn{Label: a1, TaskName: "a1"}), scripted.After(a1)},
		b:  {command},
		a1: {command},
	}
}

func trueCost(t *testing.T, agents []capture.Agent) float64 {
	t.Helper()
	var total float64
	for _, agent := range agents {
		cost, priced := agent.Cost()
		require.True(t, priced)
		total += cost
	}
	require.Positive(t, total)
	return total
}

// awaitTree waits until the application's trace has exactly the agents' work: each root under the application's span,
// each subagent under its own spawn call, the true tokens and cost, and the customer on every span.
func (p *sidecarPod) awaitTree(t *testing.T, parent appSpan, agents []capture.Agent) {
	t.Helper()
	cost := trueCost(t, agents)
	eventually(t, func(c *assert.CollectT) {
		trace := p.traceOf(parent)
		turns := 0
		for _, agent := range agents {
			turns += len(agent.Turns)
			assert.InDelta(c, agent.OutputTokens, trace.outputTokens(agent.ID), 0, "output tokens of %s", agent.Label)
			turn := trace.turn(c, agent.Turns[0])
			assert.Equal(c, "completed", collectortest.Text(turn.Attributes(), "codex.turn_outcome"), agent.Label)
			wantParent := parent.spanID
			if agent.Parent != "" {
				wantParent = trace.with("codex.agent_id", agent.Parent).with("gen_ai.tool.call.id", agent.SpawnCall).only(c).SpanID()
			}
			assert.Equal(c, wantParent, turn.ParentSpanID(), "the parent of %s", agent.Label)
		}
		assert.Len(c, trace.with("gen_ai.operation.name", "invoke_agent"), turns)
		assert.InDelta(c, cost, trace.sum("codex.cost_usd"), roundingUSD)
		assert.Len(c, trace.with("customer.id", parent.customer), len(trace))
	})
}

func (p *sidecarPod) awaitCostMetric(t *testing.T, customer string, want float64) {
	t.Helper()
	address := p.field(t, ".status.podIP") + ":8889"
	series := regexp.MustCompile(`(?m)^codex_cost_total\{.*customer_id="` + customer + `".*\} (\S+)$`)
	eventually(t, func(c *assert.CollectT) {
		metrics, err := shell{}.try("curl --silent --fail --noproxy '*' http://" + address + "/metrics")
		require.NoError(c, err)
		var total float64
		for _, match := range series.FindAllStringSubmatch(metrics, -1) {
			cost, err := strconv.ParseFloat(match[1], 64)
			require.NoError(c, err)
			total += cost
		}
		assert.InDelta(c, want, total, roundingUSD, metrics)
	})
}

// agentSpans are spans that reached the backend, each once: a queue may deliver a span again after a restart.
type agentSpans []ptrace.Span

func (p *sidecarPod) traceOf(parent appSpan) agentSpans {
	distinct := map[string]ptrace.Span{}
	for _, span := range p.backend.Spans() {
		if span.TraceID() == parent.traceID {
			distinct[collectortest.Describe(span)] = span
		}
	}
	return slices.Collect(maps.Values(distinct))
}

func (s agentSpans) with(attribute, value string) agentSpans {
	return slices.DeleteFunc(slices.Clone(s), func(span ptrace.Span) bool {
		return collectortest.Text(span.Attributes(), attribute) != value
	})
}

func (s agentSpans) only(t require.TestingT) ptrace.Span {
	require.Len(t, s, 1)
	return s[0]
}

func (s agentSpans) turn(t require.TestingT, id string) ptrace.Span {
	return s.with("gen_ai.operation.name", "invoke_agent").with("codex.turn_id", id).only(t)
}

func (s agentSpans) outputTokens(agentID string) float64 {
	return s.with("codex.agent_id", agentID).sum("gen_ai.usage.output_tokens")
}

// sum adds up a numeric attribute. A span without it counts as 0.
func (s agentSpans) sum(attribute string) float64 {
	var total float64
	for _, span := range s {
		value, _ := strconv.ParseFloat(collectortest.Text(span.Attributes(), attribute), 64)
		total += value
	}
	return total
}

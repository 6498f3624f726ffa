//go:build e2e

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestEverySpanOfARequestsWorkHasItsCustomerAndNoOther(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"customers-v1", "customers-v2"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				checkCustomers(t, newUser(t, codex, scenarios[name]))
			})
		}
	})
}

func checkCustomers(t *testing.T, u *user) {
	t.Helper()
	backend := collectortest.NewSink(t)
	configs := filepath.Join(collectortest.Root(), "deploy", "collector")
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{
			filepath.Join(configs, "pipeline.yaml"), filepath.Join(configs, "jaeger.yaml"),
			"yaml:connectors::agent_trace::tracestate_attributes::customer: customer.id",
		},
		Env: []string{"JAEGER_URL=" + backend.URL},
	})
	u.exportTo(collector.URL, "binary")
	u.play()

	truth := u.truth()
	customers := map[string]string{}
	for _, agent := range truth.Agents {
		inOrder := []string{"acme", "initech", ""}
		if strings.HasPrefix(agent.Label, "y") {
			inOrder = []string{"globex"}
		}
		for i, turn := range agent.Turns {
			customers[turn] = inOrder[i]
		}
	}
	poll(t, func() bool {
		ended := slices.DeleteFunc(backend.Spans(), func(span ptrace.Span) bool { return attribute(span, "codex.turn_outcome") == "" })
		return len(ended) >= len(customers)
	})
	assert.Len(t, customers, 11)
	for _, span := range checkAgentSpans(t, truth, backend).spans {
		assert.Equal(t, customers[attribute(span, "codex.turn_id")], attribute(span, "customer.id"), span.Name())
	}
}

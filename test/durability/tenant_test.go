package durability

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// withTenants shows the metadata that data leaves with, as a resource attribute.
const withTenants = `
receivers:
  otlp: {protocols: {http: {include_metadata: true}}}
processors:
  spawn_link: {metadata_keys: [x-tenant]}
  resource: {attributes: [{key: tenant, from_context: metadata.x-tenant, action: upsert}]}
connectors:
  agent_trace: {metadata_keys: [x-tenant]}
service:
  pipelines:
    logs: {processors: [spawn_link, resource]}
    traces: {processors: [spawn_link, resource]}
    traces/agents: {processors: [resource]}`

func (r *rig) as(tenant string) collectortest.Client {
	return collectortest.Client{URL: r.URL, Header: http.Header{"X-Tenant": {tenant}}}
}

// byTenant goes by an export's first resource, since all of them have one context.
func byTenant(sink *collectortest.Sink) map[string][]capture.Request {
	requests := map[string][]capture.Request{}
	for _, request := range received(sink) {
		var resource pcommon.Resource
		if request.IsLogs() {
			resource = request.Logs.ResourceLogs().At(0).Resource()
		} else {
			resource = request.Traces.ResourceSpans().At(0).Resource()
		}
		tenant := collectortest.Text(resource.Attributes(), "tenant")
		requests[tenant] = append(requests[tenant], request)
	}
	return requests
}

func TestTenantsShareNoEvidence(t *testing.T) {
	t.Parallel()
	run, r := capture.Load(t, nested), start(t, withAgentTrace, withTenants)
	stray := strayChild(run)
	r.as("before").Send(t, stray...)
	for _, request := range newestFirst(run.Requests) {
		r.as("owner").Send(t, request)
		r.Restart()
	}
	r.as("after").Send(t, stray...)
	r.Stop()

	got := byTenant(r.records)
	require.Len(t, got, 3)
	requireAtLeastOnce(t, run.Requests, got["owner"])
	requireFullLineage(t, got["owner"], run.Truth.Agents)
	for _, tenant := range []string{"before", "after"} {
		requireExactlyOnce(t, stray, got[tenant])
		for _, attributes := range eachRecord(got[tenant]) {
			emitter, _ := stamp.Read(attributes)
			require.Equal(t, lineage.ScopeUnlinked, emitter.Scope, tenant)
		}
	}
}

func TestTenantsWithTheSameIDsEachGetTheirAgentSpans(t *testing.T) {
	t.Parallel()
	run, r := capture.Load(t, nested), start(t, withAgentTrace, withTenants)
	tenants := []string{"one", "two"}
	for _, request := range run.Requests {
		for _, tenant := range tenants {
			r.as(tenant).Send(t, request)
		}
	}
	r.closeSessions()

	got := byTenant(r.agents)
	require.Len(t, got, len(tenants))
	for _, tenant := range tenants {
		var spans []ptrace.Span
		for _, request := range got[tenant] {
			for span := range collectortest.Spans(request.Traces) {
				spans = append(spans, span)
			}
		}
		requireEveryCallAndToken(t, run, spans)
	}
}

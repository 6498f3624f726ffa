//go:build deploy

package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// acceptedLogs returns a replica's count of log records since it started, or "".
func acceptedLogs(t *testing.T, replica running) string {
	t.Helper()
	metrics, err := get(t.Context(), "http://"+replica.address("metrics")+"/metrics")
	require.NoError(t, err)
	if match := regexp.MustCompile(`(?m)^otelcol_receiver_accepted_log_records\{.*\} (\S+)`).FindStringSubmatch(metrics); match != nil {
		return match[1]
	}
	return ""
}

func TestThreeReplicasLinkExactlyAsOne(t *testing.T) {
	// A busy test machine may take longer than the TTL to go round 300 sessions.
	const patient = "yaml:processors::spawn_link::ttl: 10m"
	results := map[int]map[serial]lineage{}
	for name, replicas := range map[string]int{"one": 1, "three": 3} {
		t.Run(name, func(t *testing.T) {
			g, f := startGateway(t, replicas, shipped("collector/logs.yaml"), promptLogs, linkedSpans, patient), newFleet(t)
			f.send(t.Context(), connect(t, g), 0, 100)
			require.Empty(t, f.failures)
			results[replicas] = f.awaitRecords(t, g.linked)
			assert.Equal(t, f.children(), linkedChildren(results[replicas]))
			f.awaitTrees(t, g.spans)
			for i, replica := range g.replicas {
				share := acceptedLogs(t, replica)
				assert.NotEmpty(t, share, "replica %d got nothing", i)
				t.Logf("replica %d took %s log records", i, share)
			}
		})
	}
	require.Len(t, results[3], len(results[1]))
	for number, want := range results[1] {
		require.Equal(t, want, results[3][number], "record %#x", number)
	}
}

func TestAKilledReplicaLosesNoAcknowledgedRecordAndMakesNoWrongEdge(t *testing.T) {
	g, f := startGateway(t, 3, shipped("collector/logs.yaml"), promptLogs, linkedSpans), newFleet(t)
	clients, victim := connect(t, g), g.replicas[1]
	// What the victim has acknowledged is then surely not yet delivered.
	g.linked.SetStatus(http.StatusServiceUnavailable)
	f.send(t.Context(), clients, 0, 50)
	require.Empty(t, f.failures)
	require.NotEmpty(t, acceptedLogs(t, victim))

	before, sent := f.progress(), make(chan struct{})
	go func() {
		defer close(sent)
		f.send(t.Context(), clients, 50, 80)
	}()
	require.Eventually(t, func() bool { return f.progress() > before }, collectortest.Patience, collectortest.Poll)
	victim.Kill()
	<-sent
	assert.LessOrEqual(t, len(f.failures), hosts*len(g.proxies), "only exports in flight may fail: the rest goes to another replica")
	g.awaitProxies(t, "collectors/collector-1 is DOWN")

	g.linked.SetStatus(http.StatusOK)
	victim.Restart()
	g.awaitProxies(t, "collectors/collector-1 is UP, reason")
	f.send(t.Context(), clients, 80, 100)
	assert.NotEmpty(t, acceptedLogs(t, victim), "its clients come back")

	arrived := f.awaitRecords(t, g.linked)
	for number, l := range arrived {
		require.False(t, f.contradicts(l), "record %#x: %+v", number, l)
	}
	index, placed := indexSpans(g.spans.Spans()), map[string]bool{}
	for _, span := range index.byID {
		l := lineageOf(span.Attributes())
		require.False(t, f.contradicts(l), "%s: %+v", span.Name(), l)
		if call, found := index.byID[span.ParentSpanID()]; found && call.Name() == "execute_tool spawn_agent" {
			require.Equal(t, f.agents[l.agent].Parent, text(call.Attributes(), "codex.agent_id"))
			require.Equal(t, f.agents[l.agent].SpawnCall, text(call.Attributes(), "gen_ai.tool.call.id"))
			placed[l.agent] = true
		}
	}
	assert.NotEmpty(t, placed)
	linked := linkedChildren(arrived)
	assert.Greater(t, linked, f.children()/2, "the other replicas' clients are not disturbed")
	t.Logf("%d records acknowledged, %d exports failed, %d of %d children linked", len(f.acknowledged), len(f.failures), linked, f.children())
}

func TestGatewayTakesNothingWithoutACredentialAndTLS(t *testing.T) {
	g := startGateway(t, 1)
	request := capture.Load(t, "0.177.4/logs-only-v2").Requests[0]
	wrong := http.Header{"Authorization": {"Basic cGF5bWVudHM6d3Jvbmc="}} // payments:wrong
	right := http.Header{"Authorization": {g.credentials["payments"]}}
	for serverName, listener := range map[string]running{gatewayHost: g.proxies[0], "codex-collector": g.replicas[0]} {
		for _, header := range []http.Header{nil, wrong} {
			err := g.client(t, listener, serverName, "127.0.0.1", header).Post(t.Context(), request)
			require.ErrorIs(t, err, collectortest.StatusError(http.StatusUnauthorized), serverName)
		}
		plain := collectortest.Client{URL: "http://" + listener.Address, Header: right}
		require.Error(t, plain.Post(t.Context(), request), serverName)
	}
	assert.Empty(t, acceptedLogs(t, g.replicas[0]))
	g.client(t, g.proxies[0], gatewayHost, "127.0.0.1", right).Send(t, request)
	assert.NotEmpty(t, acceptedLogs(t, g.replicas[0]))
}

func TestTheCredentialNamesTheTenantAndKeepsItsEvidenceApart(t *testing.T) {
	g := startGateway(t, 1, shipped("collector/logs.yaml"), promptLogs, quickSettle, "yaml:processors::spawn_link::ttl: 3s")
	as := func(tenant string) collectortest.Client {
		return g.client(t, g.proxies[0], gatewayHost, "127.0.0.1", http.Header{"Authorization": {g.credentials[tenant]}})
	}
	// This capture's own resource says that its team is payments.
	run := capture.Load(t, "0.177.4/resource-parent-v2")
	as("platform.ada").Send(t, run.Requests...)
	awaitTree(t, g.spans, run.Truth)
	for _, export := range g.spans.Exports() {
		for _, resource := range export.Traces.ResourceSpans().All() {
			assert.Equal(t, "platform.ada", text(resource.Resource().Attributes(), "tenant"))
			assert.Equal(t, "platform", text(resource.Resource().Attributes(), "team"))
		}
	}

	// Another tenant sends a child's own logs, which prove nothing alone.
	child, total := run.Truth.Agent("b").ID, countLogs(run.Requests)
	for _, request := range run.Requests {
		for _, resource := range request.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool { return text(record.Attributes(), "conversation.id") != child })
			}
		}
		if count := keptLogs(request).LogRecordCount(); count > 0 {
			total += count
			as("search").Send(t, request)
		}
	}
	eventually(t, func(c *assert.CollectT) { assert.Len(c, g.linked.Logs(), total) })
	parents := map[string]string{}
	for _, export := range g.linked.Exports() {
		for _, resource := range export.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if l, team := lineageOf(record.Attributes()), text(resource.Resource().Attributes(), "team"); l.agent == child {
						parents[team] = max(parents[team], l.parent)
					}
				}
			}
		}
	}
	assert.Equal(t, map[string]string{"platform": run.Truth.Agent("b").Parent, "search": ""}, parents)
	assert.NotContains(t, exported(g.linked), "platform.ada", "logs name no developer")

	g.replicas[0].Stop()
	state := g.replicas[0].claimed(t, render(t, "gateway").find(t, "StatefulSet", "codex-collector"))
	assertPrivateFiles(t, state, strings.TrimPrefix(g.credentials["search"], "Basic "))
}

func TestACredentialIsAddedAndRevokedWithNoRestart(t *testing.T) {
	g, admin := startGateway(t, 1), shell{dir: t.TempDir()}
	added := admin.run(t, shipped("gateway/new-credential"), "newcomers")
	request := capture.Load(t, "0.177.4/logs-only-v2").Requests[0]
	post := func(credential string) error {
		return g.client(t, g.proxies[0], gatewayHost, "127.0.0.1", http.Header{"Authorization": {credential}}).Post(t.Context(), request)
	}
	require.NoError(t, post(g.credentials["payments"]))
	require.ErrorIs(t, post(added), collectortest.StatusError(http.StatusUnauthorized))

	require.NoError(t, os.Rename(filepath.Join(admin.dir, "htpasswd"), g.replicas[0].Dir+"/run/secrets/credentials/htpasswd"))
	eventually(t, func(c *assert.CollectT) { assert.NoError(c, post(added)) })
	require.ErrorIs(t, post(g.credentials["payments"]), collectortest.StatusError(http.StatusUnauthorized))
}

func TestNewCredentialRefusesABadOrTakenName(t *testing.T) {
	admin, script := shell{dir: t.TempDir()}, shipped("gateway/new-credential")
	admin.run(t, script, "payments")
	before := read(t, admin.dir+"/htpasswd")
	for name, message := range map[string]string{"payments": "already has", "": "usage", "a:b": "usage", "a\nb": "usage", ".ada": "usage"} {
		_, problems, err := admin.try(t, script, name)
		require.Error(t, err, name)
		assert.Contains(t, problems, message)
	}
	assert.Equal(t, before, read(t, admin.dir+"/htpasswd"))
}

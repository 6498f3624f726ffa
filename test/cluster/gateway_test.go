//go:build cluster

package cluster

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// The steps share one installation, because it takes a while to start.
func TestGateway(t *testing.T) {
	t.Parallel()
	g := prepareGateway(t)
	g.admin.run(t, commandsOf(t, "Run a gateway for a team")[1])
	g.findProxies(t)

	t.Run("RestartOfReplicas", g.testRestartOfReplicas)
	t.Run("RestartOfProxies", g.testRestartOfProxies)
	t.Run("Rotation", g.testRotation)
	t.Run("Scaling", g.testScaling)
}

// It uses the same namespace as TestGateway, so it does not run in parallel.
func TestHelm(t *testing.T) {
	if os.Getenv("HELM_CHART") == "" {
		t.Skip("The cluster cannot download the chart. Set HELM_CHART to the absolute path of a copy.")
	}
	g := prepareGateway(t)
	commands := commandsOf(t, "Use Helm or the Operator instead")
	const published = "opentelemetry-collector --repo https://open-telemetry.github.io/opentelemetry-helm-charts"
	require.Contains(t, commands[0], published)
	copyOf(t, "helm").run(t, strings.Replace(commands[0], published, `"$HELM_CHART"`, 1))
	g.admin.run(t, commands[2])
	awaitRollout(t, gatewayNamespace, "statefulset/codex-collector")
	g.findProxies(t)

	t.Run("RestartOfReplicas", g.testRestartOfReplicas)
	t.Run("Rotation", g.testRotation)
}

func (g *gateway) testRestartOfReplicas(t *testing.T) {
	sessions := underTraffic(t, g, func() {
		g.admin.follow(t, "Restart or update the replicas")
	})
	g.assertExact(t, sessions)
	g.assertNothingUntrue(t, sessions)
}

func (g *gateway) testRestartOfProxies(t *testing.T) {
	oldPods := strings.Fields(kubectl(t, "-n codex-gateway get pods -l app.kubernetes.io/name=codex-proxy -o name"))
	sessions := underTraffic(t, g, func() {
		g.admin.follow(t, "Renew a certificate")
		kubectl(t, "-n codex-gateway wait --for=delete --timeout=5m "+strings.Join(oldPods, " "))
	})
	g.assertExact(t, sessions)
	g.assertNothingUntrue(t, sessions)
}

func (g *gateway) testRotation(t *testing.T) {
	commands := commandsOf(t, "Replace a password")
	require.Len(t, commands, 3)
	oldCredential := *g.credential.Load()
	sessions := underTraffic(t, g, func() {
		output := g.admin.run(t, commands[0])
		eventually(t, func(c *assert.CollectT) {
			stillOld, err := g.admin.try(commands[1])
			require.NoError(c, err)
			assert.Contains(c, stillOld, "laptop-")
		})
		// The hosts change over in the middle of their sessions, whose links hold only under one tenant.
		g.useCredentialIn(t, output)
		g.admin.run(t, commands[2])
	})
	g.assertExact(t, sessions)
	g.assertNothingUntrue(t, sessions)

	revoked := collectortest.Client{URL: g.url, Header: http.Header{"Authorization": {oldCredential}}, HTTP: g.newClient()}
	err := revoked.Post(t.Context(), capture.Shared(t, fleetCaptures[0]).Requests[0])
	assert.ErrorIs(t, err, collectortest.StatusError(http.StatusUnauthorized))
}

// To the proxies, a replica that is removed is one that stays down.
func (g *gateway) testScaling(t *testing.T) {
	var settled time.Time
	sessions := underTraffic(t, g, func() {
		g.admin.edit(t, "kustomization.yaml", "count: 3", "count: 4")
		g.admin.run(t, "kubectl apply -k .")
		awaitRollout(t, gatewayNamespace, "statefulset/codex-collector")
		// By now the new replica has exported spans of the hosts that moved to it.
		eventually(t, func(c *assert.CollectT) {
			metrics, err := shell{}.try("kubectl get --raw /api/v1/namespaces/codex-gateway/pods/codex-collector-3:8888/proxy/metrics")
			require.NoError(c, err)
			assert.Contains(c, metrics, "otelcol_exporter_sent_spans")
		})

		g.admin.edit(t, "kustomization.yaml", "count: 4", "count: 3")
		g.admin.run(t, "kubectl apply -k .")
		kubectl(t, "-n codex-gateway wait --for=delete --timeout=5m pod/codex-collector-3")
		// Each proxy's health check takes up to 18 s to give the replica up.
		time.Sleep(20 * time.Second)
		settled = time.Now()
	})
	for _, s := range sessions {
		require.Empty(t, s.failures())
	}
	later := slices.DeleteFunc(slices.Clone(sessions), func(s session) bool { return s.start.Before(settled) })
	g.assertExact(t, later)
	g.assertNothingUntrue(t, sessions)
}

// assertExact waits until the backend shows all of each session.
func (g *gateway) assertExact(t *testing.T, sessions []session) {
	t.Helper()
	require.NotEmpty(t, sessions)
	for _, s := range sessions {
		require.Empty(t, s.failures())
	}
	assert.EventuallyWithT(t, func(c *assert.CollectT) {
		shown := tallyOf(g.backend.Spans())
		for _, s := range sessions {
			assert.Empty(c, shown.gaps(s.truth), "from %s to %s", s.start.Format(time.TimeOnly), s.end.Format(time.TimeOnly))
		}
	}, collectortest.Patience, time.Second)
}

// assertNothingUntrue judges what the backend has by now.
func (g *gateway) assertNothingUntrue(t *testing.T, sessions []session) {
	t.Helper()
	shown := tallyOf(g.backend.Spans())
	var complete, exports int
	var longestWait time.Duration
	for _, s := range sessions {
		assert.Empty(t, shown.untruths(s.truth), "from %s to %s", s.start.Format(time.TimeOnly), s.end.Format(time.TimeOnly))
		if len(shown.gaps(s.truth)) == 0 {
			complete++
		}
		for _, export := range s.exports {
			exports++
			longestWait = max(longestWait, export.took)
		}
	}
	t.Logf("%d of %d sessions are complete; the slowest of %d exports took %.1f s", complete, len(sessions), exports, longestWait.Seconds())
}

//go:build deploy

package deploy_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestSidecarServesCodexOnLoopbackAndOutlivesItsPod(t *testing.T) {
	rendered, sink := render(t, "sidecar"), collectortest.NewSink(t)
	workload := rendered.find(t, "StatefulSet", "codex-app-server")
	pod := workload.pod(t)
	require.Equal(t, "Always", pod.InitContainers[0].RestartPolicy, "a native sidecar")

	// The one address that is not the pod's own is moved, in Codex's config and in ours alike.
	const podLoopback = "127.0.0.1:4318"
	address := collectortest.FreeAddress(t)
	given := secrets{"codex-backend": {"JAEGER_URL": sink.URL}}
	codexConfig := rendered.files(t, workload, "codex-config", given)["config.toml"]
	assert.Equal(t,
		[]string{"http://" + podLoopback + "/v1/logs", "http://" + podLoopback + "/v1/traces"},
		regexp.MustCompile(`http://[^"]+`).FindAllString(codexConfig, -1))
	sidecar := rendered.prepare(t, workload, pod.InitContainers[0], given, podLoopback, address)
	sidecar.validate(t)

	sidecar.Path, sidecar.Address = collectortest.Binary(t), address
	collector := collectortest.StartServer(t, sidecar.Server)
	eventually(t, func(c *assert.CollectT) {
		_, err := get(t.Context(), sidecar.livenessURL())
		assert.NoError(c, err)
	})
	run, codex := capture.Load(t, "0.177.4/app-server-v2"), collectortest.Client{URL: "http://" + address}

	// The pod is replaced in the middle of the turns, and only its volume stays.
	half := len(run.Requests) / 2
	codex.Send(t, run.Requests[:half]...)
	collector.Stop()
	collector.Restart()
	codex.Send(t, run.Requests[half:]...)
	awaitTree(t, sink, run.Truth)
	assertPrivateFiles(t, sidecar.claimed(t, workload))
}

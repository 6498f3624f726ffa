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

// sidecar is the overlay's collector as a process, and Codex's way to it.
type sidecar struct {
	running
	collectortest.Client
	workload object
}

func startSidecar(t *testing.T, sink *collectortest.Sink, configs ...string) sidecar {
	t.Helper()
	rendered := render(t, "sidecar")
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
	container := rendered.prepare(t, workload, pod.InitContainers[0], given, podLoopback, address)
	container.Server.Env = append(container.Server.Env, "POD_UID=first")
	container.validate(t)

	container.Path, container.Address = collectortest.Binary(t), address
	container.Server.Args = append(container.Server.Args, configFlags(configs)...)
	collector := collectortest.StartServer(t, container.Server)
	eventually(t, func(c *assert.CollectT) {
		_, err := get(t.Context(), container.livenessURL())
		assert.NoError(c, err)
	})
	return sidecar{running{container, collector}, collectortest.Client{URL: "http://" + address}, workload}
}

func TestSidecarServesCodexOnLoopbackAndOutlivesItsContainer(t *testing.T) {
	run, sink := capture.Load(t, "0.177.4/app-server-v2"), collectortest.NewSink(t)
	collector := startSidecar(t, sink)

	// The collector's container restarts in the middle of the turns, and Codex goes on.
	half := len(run.Requests) / 2
	collector.Send(t, run.Requests[:half]...)
	collector.Stop()
	collector.Restart()
	collector.Send(t, run.Requests[half:]...)
	awaitTree(t, sink, run.Truth)
	assertPrivateFiles(t, collector.claimed(t, collector.workload))
}

func TestSidecarEndsTheOpenTurnsOfAnEarlierPod(t *testing.T) {
	run := capture.Load(t, "0.177.4/app-server-v2")
	sink := collectortest.NewSink(t)
	collector := startSidecar(t, sink)
	collector.Send(t, run.Requests[:len(run.Requests)/2]...)
	collector.Stop()

	nextPod := collector.Server
	nextPod.Env = append(nextPod.Env, "POD_UID=second")
	collectortest.StartServer(t, nextPod)

	eventually(t, func(c *assert.CollectT) {
		var outcomes []string
		for _, turn := range indexSpans(sink.Spans()).turns {
			outcomes = append(outcomes, text(turn.Attributes(), "codex.turn_outcome"))
		}
		assert.Contains(c, outcomes, "incomplete")
	})
}

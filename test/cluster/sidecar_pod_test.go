//go:build cluster

package cluster

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// scriptedProvider turns off all by which Codex would reach anything but the scripted model.
const scriptedProvider = `model = %q
model_provider = "scripted"
model_providers.scripted = {name = "scripted", base_url = %q, wire_api = "responses", requires_openai_auth = true}
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false, daemon_updates = false}
agents.max_depth = 6
`

// sidecarPod is a copy of deploy/sidecar that runs in the cluster. Its Codex is real, and its model is scripted.
type sidecarPod struct {
	folder  shell
	backend *collectortest.Sink
	// apiKey is a dummy, and token is what the manual's commands made.
	apiKey, token string
	// model is the one that answers now.
	model atomic.Pointer[scripted.Model]
}

// installSidecar pastes the manual's commands. Only the model's address and the manual's settings for customers are edited first.
func installSidecar(t *testing.T) *sidecarPod {
	t.Helper()
	useNamespace(t, "codex-seccomp")
	useNamespace(t, "codex")
	pod := &sidecarPod{folder: copyOf(t, "sidecar"), backend: backend(t), apiKey: "sk-" + rand.Text()}
	pod.play(nil)
	provider := fmt.Sprintf(scriptedProvider, scripted.V2.Model(), serve(t, pod)+scripted.APIPath)
	pod.folder.write(t, "config.toml", provider+pod.folder.read(t, "config.toml"))
	pod.folder.edit(t, "config.toml", "[otel]\n", "[otel]\nmetrics_exporter = \"none\"\n")
	pod.folder.edit(t, "sidecar.yaml", "# tracestate_attributes:", "tracestate_attributes:")
	pod.folder.edit(t, "sidecar.yaml", "# metric_labels:", "metric_labels:")
	pod.folder.write(t, "openai-key.txt", pod.apiKey+"\n")

	printed := pod.folder.follow(t, "Run App Server in Kubernetes")
	require.Contains(t, printed, "The sandbox works.")
	pod.token = kubectl(t, "-n codex get secret codex-app-server-token -o jsonpath={.data.token} | base64 -d")
	return pod
}

// ServeHTTP is the model's service. It answers only a Codex that is logged in.
func (p *sidecarPod) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("Authorization") != "Bearer "+p.apiKey {
		http.Error(w, "Codex is not logged in.", http.StatusUnauthorized)
		return
	}
	p.model.Load().ServeHTTP(w, r)
}

// play has a new model answer from now on.
func (p *sidecarPod) play(script scripted.Script) *scripted.Model {
	model := scripted.New(scripted.V2, script)
	p.model.Store(model)
	return model
}

// runAsAgent has an agent make each call in a thread with the settings, and returns what its commands printed.
// App Server reports no output of a command that the sandbox made fail, so such a command must end with `|| true`.
func (p *sidecarPod) runAsAgent(t *testing.T, settings params, calls ...scripted.Call) string {
	t.Helper()
	var steps []scripted.Step
	for _, call := range calls {
		steps = append(steps, scripted.Do(call))
	}
	p.play(scripted.Script{"root": steps})
	app := connectApplication(t, p.token)
	return app.complete(app.startTurn("root", settings, newAppSpan("other")))
}

// runInCodex runs a script in Codex's container, outside the sandbox.
func (*sidecarPod) runInCodex(t *testing.T, script string) string {
	t.Helper()
	return shell{stdin: script}.run(t, "kubectl -n codex exec -i codex-app-server-0 -c codex -- sh -e")
}

// field returns a field of the pod, such as .status.podIP.
func (*sidecarPod) field(t *testing.T, path string) string {
	t.Helper()
	return kubectl(t, "-n codex get pod codex-app-server-0 -o 'jsonpath={"+path+"}'")
}

// awaitSuccessor waits until a pod with another UID is ready.
func (*sidecarPod) awaitSuccessor(t *testing.T, oldUID string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		uid, err := shell{}.try("kubectl -n codex get pod codex-app-server-0 -o jsonpath={.metadata.uid}")
		require.NoError(c, err)
		assert.NotEqual(c, oldUID, uid)
	})
	kubectl(t, fmt.Sprintf("-n codex wait pod codex-app-server-0 --for condition=Ready --timeout %s", patience))
}

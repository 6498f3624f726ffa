//go:build cluster

package cluster

import (
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// The steps share one installation. Each leaves a ready pod behind, so any can run alone.
func TestSidecar(t *testing.T) {
	t.Parallel()
	pod := installSidecar(t)
	t.Run("two customers get their own trees and costs", pod.testCustomers)
	t.Run("show tells what an agent did", pod.testShow)
	t.Run("commands work in the sandbox", pod.testCommands)
	t.Run("the login and transcripts are hidden", pod.testHiddenHome)
	t.Run("the pod lacks the token", pod.testToken)
	t.Run("no zombies stay", pod.testZombies)
	t.Run("the collector takes an export of 180 MB", pod.testLargeExport)
	t.Run("a turn finishes before the pod ends", pod.testGracefulStop)
	t.Run("a cut turn gets its span after the restart", pod.testCutTurn)
	t.Run("the guard stops one customer's runaway", pod.testGuard)
	t.Run("a typo is mended by applying again", pod.testTypo)
}

func (p *sidecarPod) testShow(t *testing.T) {
	p.runAsAgent(t, params{}, scripted.Shell("echo $((6 * 7))-apples; exit 3"))
	agent := p.model.Load().Truth().Agent("root")

	commands := strings.Join(commandsOf(t, "See what an agent did"), "")
	shown := p.folder.run(t, "AGENT_ID="+agent.ID+"\n"+commands)
	assert.Contains(t, shown, scripted.Prompt("root"))
	assert.Contains(t, shown, "42-apples")
	assert.Contains(t, shown, scripted.Canary+"-answer of root")
}

func (p *sidecarPod) testZombies(t *testing.T) {
	p.runAsAgent(t, params{}, scripted.Shell("sleep 1 &"))
	// Its shell ends first, so PID 1 inherits it.
	p.runInCodex(t, "sleep 1 >/dev/null 2>&1 &")

	eventually(t, func(c *assert.CollectT) {
		processes, err := shell{}.try("kubectl -n codex exec codex-app-server-0 -c codex -- ps -e -o args")
		require.NoError(c, err)
		assert.Contains(c, processes, "codex app-server")
		assert.NotContains(c, processes, "sleep")
		assert.NotContains(c, processes, "<defunct>")
		assert.NotContains(c, processes, "otelcol-codex")
	})
}

func (p *sidecarPod) testLargeExport(t *testing.T) {
	const megabytes = 180
	arguments := strings.Repeat("x", 1e6)
	var results []codextest.Record
	for call := range megabytes {
		result := codextest.Log("codex.tool_result", "large", "tool_name", "exec_command", "success", "true")
		results = append(results, result.With("call_id", strconv.Itoa(call), "arguments", arguments))
	}
	export, err := new(plog.ProtoMarshaler).MarshalLogs(codextest.Requests(results...)[0].Logs)
	require.NoError(t, err)

	// Only the pod itself reaches the collector's port.
	shell{stdin: string(export)}.run(t, `kubectl -n codex exec -i codex-app-server-0 -c codex -- \
		curl --fail --silent --show-error -H 'Content-Type: application/x-protobuf' --data-binary @- http://127.0.0.1:4318/v1/logs`)

	// The same process goes on to export the next turn.
	model := p.play(nil)
	app := connectApplication(t, p.token)
	parent := newAppSpan("other")
	app.complete(app.startTurn("root", params{}, parent))
	p.awaitTree(t, parent, model.Truth().Agents)
	assert.Equal(t, "0", p.field(t, ".status.initContainerStatuses[0].restartCount"))
}

// Codex may close the connection before it reports the turn's end, so the model and the backend are the witnesses.
func (p *sidecarPod) testGracefulStop(t *testing.T) {
	model := p.play(scripted.Script{"root": {{Delay: 8 * time.Second}}})
	parent := newAppSpan("other")
	connectApplication(t, p.token).startTurn("root", params{}, parent)
	eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, model.Truth().Agents) })
	uid := p.field(t, ".metadata.uid")

	assert.Equal(t, "Succeeded", p.deleteAndAwaitPhase(t), "a container had to be killed")
	p.awaitSuccessor(t, uid)

	root := model.Truth().Agent("root")
	require.Len(t, root.Calls, 1, "Codex hung up before the model answered")
	eventually(t, func(c *assert.CollectT) {
		assert.InDelta(c, root.OutputTokens, p.traceOf(parent).outputTokens(root.ID), 0)
	})
}

// deleteAndAwaitPhase returns the pod's last phase, which a finalizer keeps for long enough to read it.
func (p *sidecarPod) deleteAndAwaitPhase(t *testing.T) string {
	t.Helper()
	kubectl(t, `-n codex patch pod codex-app-server-0 -p '{"metadata": {"finalizers": ["example.com/test"]}}'`)
	defer kubectl(t, `-n codex patch pod codex-app-server-0 -p '{"metadata": {"finalizers": null}}'`)
	kubectl(t, "-n codex delete pod codex-app-server-0 --wait=false")
	eventually(t, func(c *assert.CollectT) {
		phase, err := shell{}.try("kubectl -n codex get pod codex-app-server-0 -o jsonpath={.status.phase}")
		require.NoError(c, err)
		assert.NotEqual(c, "Running", phase)
	})
	return p.field(t, ".status.phase")
}

func (p *sidecarPod) testCutTurn(t *testing.T) {
	model := p.play(scripted.Script{"root": {scripted.Do(scripted.Shell("true")), {Hang: true}}})
	parent := newAppSpan("other")
	turn := connectApplication(t, p.token).startTurn("root", params{}, parent)
	// The collector has heard of the turn once it has exported its first call.
	eventually(t, func(c *assert.CollectT) {
		assert.Positive(c, p.traceOf(parent).outputTokens(model.Truth().Agent("root").ID))
	})
	uid := p.field(t, ".metadata.uid")

	kubectl(t, "-n codex delete pod codex-app-server-0 --grace-period=2 --wait=false")
	p.awaitSuccessor(t, uid)

	// Its own timeout is eight hours, so only the restart can end it within this wait.
	eventually(t, func(c *assert.CollectT) {
		span := p.traceOf(parent).turn(c, turn)
		assert.Equal(c, "incomplete", collectortest.Text(span.Attributes(), "codex.turn_outcome"))
		assert.Equal(c, parent.spanID, span.ParentSpanID())
		assert.Equal(c, parent.customer, collectortest.Text(span.Attributes(), "customer.id"))
	})
}

func (p *sidecarPod) testTypo(t *testing.T) {
	p.folder.edit(t, "sidecar.yaml", "max_held_mib", "max_hold_mib")
	p.folder.run(t, "kubectl apply -k .")
	eventually(t, func(c *assert.CollectT) {
		log, err := shell{}.try("kubectl -n codex logs codex-app-server-0 -c collector")
		require.NoError(c, err)
		assert.Contains(c, log, "max_hold_mib")
	})

	p.folder.edit(t, "sidecar.yaml", "max_hold_mib", "max_held_mib")
	p.folder.follow(t, "Change the pod's config")
	assert.Equal(t, "True", p.field(t, `.status.conditions[?(@.type=="Ready")].status`))
}

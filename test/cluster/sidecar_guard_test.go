//go:build cluster

package cluster

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

func (p *sidecarPod) testGuard(t *testing.T) {
	const limitUSD = 0.5
	p.folder.edit(t, "kustomization.yaml", "# components:", "components:")
	p.folder.edit(t, "guard/container.yaml", "--max-cost=20", "--max-cost=0.5")
	p.folder.follow(t, "Change the pod's config")

	spend := scripted.Step{Calls: []scripted.Call{scripted.Shell("true")}, Delay: 300 * time.Millisecond}
	model := p.play(scripted.Script{
		"acme":       {scripted.Do(scripted.Spawn{Label: "acme_child"}), {Hang: true}},
		"acme_child": slices.Repeat([]scripted.Step{spend}, 1000),
		// It is in its turn until this test lets another session end.
		"globex": {spend, scripted.After("afterwards")},
	})
	app := connectApplication(t, p.token)
	other := app.startTurn("globex", params{}, newAppSpan("globex"))
	runaway := app.startTurn("acme", params{}, newAppSpan("acme"))
	require.Equal(t, "interrupted", app.awaitEnd(runaway))
	app.complete(app.startTurn("afterwards", params{}, newAppSpan("globex")))
	app.complete(other)

	truth := model.Truth()
	root := truth.Agent("acme")
	assert.GreaterOrEqual(t, trueCost(t, []capture.Agent{root, truth.Agent("acme_child")}), limitUSD)
	shown := p.folder.follow(t, "Stop one customer's runaway")
	assert.Contains(t, shown, "Stopped a prompt's work in session "+root.ID)
	assert.Contains(t, shown, "On guard at ws://127.0.0.1:4500")
	assert.Contains(t, shown, "The guard interrupted 2 turns")
	assert.NotContains(t, shown, "WARNING")

	// The guard has brought the token into the pod.
	p.testToken(t)
}

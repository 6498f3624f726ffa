//go:build browser

package page

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func openCapture(t *testing.T, name, file string) *browsertest.Tab {
	t.Helper()
	tree, err := input.Load([]string{filepath.Join(capture.Dir("0.177.4/"+name), file)}, input.Options{})
	require.NoError(t, err)
	return open(t, tree)
}

const otlp = "otlp.jsonl.gz"

func TestFollowUpsNameTheirSenders(t *testing.T) {
	b := openCapture(t, "followup-v2", otlp)
	b.Click("#agent-1 .name")
	assert.Equal(t, []string{"Turn 1", "Follow-up from /root", "Follow-up from b"}, b.Texts(".turn-line .name"))
	assert.Equal(t, 2, countLines(b, "followup"))

	b.Click("#turns section:last-child .line")
	b.Screenshot("followup")
	line, sender := b.Box("#selected-lines"), b.Box("#agent-2 .bar.spawn")
	assert.InDelta(t, sender.Y, line.Y+line.Height, 2, "the line comes up from the sibling's call")
	b.Click(fact("Sent by") + " a")
	assert.Equal(t, []string{"b", "followup_task → a"}, b.Texts(selectedName+", "+selectedStep+" .name"))
}

func TestNoCallCoversAnother(t *testing.T) {
	const covered = `[...document.querySelectorAll(".bar:not(.turn)")].filter((bar) => {
		const { x, y, width, height } = bar.getBoundingClientRect();
		return document.elementFromPoint(x + width / 2, y + height / 2).closest(".bar") !== bar;
	}).map((bar) => bar.title)`
	b := openCapture(t, "failures-v1", otlp)
	assert.Len(t, b.Texts(".bar.spawn"), 4)
	assert.Empty(t, browsertest.Evaluate[[]string](b, covered), "parallel spawns")

	b = openCapture(t, "code-shell-v2", otlp)
	assert.Empty(t, browsertest.Evaluate[[]string](b, covered), "scripts")
	b.Click("#agent-2 .tool:not(.script)")
	assert.Greater(t, b.Box(".bar.current").Y, b.Box("#agent-2 .script").Y)
	assert.Equal(t, "the script exec", b.Text(fact("Called by")))
}

func TestWaitingIsShownApartFromRunning(t *testing.T) {
	const waitedAndRan = ".body :is([data-key=Waited], [data-key=Ran]) dd"
	b := openCapture(t, "failures-v1", otlp)
	b.Click("#agent-0 .spawn.bad")
	assert.Equal(t, []string{"535ms behind other calls", "47ms"}, b.Texts(waitedAndRan))
	assert.InDelta(t, 535.0/47, b.Box(".current .queued").Width/b.Box(".current .run").Width, 0.5)

	b = openCapture(t, "service-approvals-v2", otlp)
	b.Click("#agent-0 .bad .approval")
	b.Screenshot("approvals")
	assert.Equal(t, []string{"4.0s for a person", "2ms"}, b.Texts(waitedAndRan))
	assert.Equal(t, "denied by a person", b.Text(fact("Decision")))
}

func TestWhatIsDrawnRedCanBeFound(t *testing.T) {
	for name, want := range map[string]string{"outlives-turn-v2": "exit code", "retry-v2": "stream failed", "failures-v1": "refused"} {
		t.Run(name, func(t *testing.T) {
			b := openCapture(t, name, otlp)
			if want == "refused" { // The other two are calls that failed in healthy sessions.
				b.Click("#problems")
				assert.Contains(t, b.Text(selectedStep+".bad"), want)
				b.Click("#problems")
			}
			b.Press("/" + want)
			assert.Contains(t, b.Text(selectedStep+".bad"), want)
		})
	}
}

func TestHooksAloneGiveTheOrderAndNoFigures(t *testing.T) {
	b := openCapture(t, "followup-v2", "hooks.jsonl")
	assert.Equal(t, []string{"Turn 1", "spawn_agent", "spawn_agent", "followup_task"}, b.Texts(stepNames))
	assert.Equal(t, "1 turn · 3 tool calls · gpt-5.6-sol", b.Text("#agent-name small"))
	assert.Equal(t, []string{"–", "–"}, b.Texts("#agent-0 > :is(.time, .cost)"))
	assert.Contains(t, b.Text("#timeline-note"), "no times")
	b.Press("n+z")
	b.Click("#agent-1 .name")
	b.Press("nnnnn")
	assert.Equal(t, []string{"Turn 1", "Bash", "Turn 2", "Bash", "Turn 3"}, b.Texts(stepNames))
}

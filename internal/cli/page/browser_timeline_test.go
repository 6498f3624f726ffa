//go:build browser

package page

import (
	"fmt"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
)

func countLines(b *browsertest.Tab, kind string) int {
	return browsertest.Evaluate[int](b, fmt.Sprintf(`document.getElementById("%s-lines").getAttribute("d").split("M").length - 1`, kind))
}

func TestPageDrawsTheTreeAndItsTimeline(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Screenshot("mixed")
	assert.Equal(t, []string{"/root", "a", "/root/a1", "b", "lost"}, b.Texts(agentNames))
	assert.Equal(t, []string{"1 spawn refused", "rate limited, HTTP 429", "spawn call unknown"}, b.Texts(".row .note"))
	assert.Equal(t, []string{"1", "6.0s", "6.2K", "$0.07"}, b.Texts("#session-figures dd"))

	turn, model, tool, wait := b.Box("#agent-1 .turn"), b.Box("#agent-1 .model"), b.Box("#agent-1 .tool"), b.Box("#agent-1 .wait")
	second := turn.Width / 4
	assert.InDelta(t, b.Box("#agent-0 .turn").X+second, turn.X, 1)
	assert.InDelta(t, second, model.Width, 1)
	assert.InDelta(t, turn.X+second, tool.X, 1)
	assert.InDelta(t, 2*second, wait.Width, 1)
	assert.Equal(t, 3, countLines(b, "spawn"), "a line for each proven call")

	b.Click("#agent-3 .name")
	line, spawn, turn := b.Box("#selected-lines"), b.Box("#agent-0 [data-key^='call.call_b@']"), b.Box("#agent-3 .turn")
	assert.InDelta(t, spawn.X+spawn.Width, line.X, 3)
	assert.InDelta(t, spawn.Y+spawn.Height, line.Y, 2)
	assert.InDelta(t, turn.X, line.X+line.Width, 3)
	assert.InDelta(t, turn.Y+turn.Height/2, line.Y+line.Height, 3)
}

func TestDragPans(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Click("#zoom-in")
	before := b.Box("#agent-2 .model")
	b.Drag(before.X+5, before.Y+5, 50)
	assert.InDelta(t, before.X+50, b.Box("#agent-2 .model").X, 1)
	assert.Equal(t, "/root", b.Text(selectedName), "a drag is no click")
}

func TestLargeTreesDrawOnlyWhatIsInView(t *testing.T) {
	for _, size := range []struct {
		agents, fanOut int
		last           string
	}{{200, 8, "agent72"}, {10001, 10000, "agent10000"}, {1000, 1, "agent999"}} {
		t.Run(fmt.Sprint(size.agents), func(t *testing.T) {
			b := open(t, viewtest.Bushy(size.agents, size.fanOut))
			b.Press(kb.PageDown)
			b.Screenshot(fmt.Sprint("agents-", size.agents))
			b.Press(kb.End)
			assert.Equal(t, "/root/"+size.last, b.Text(agentName))
			assert.Less(t, len(b.Texts(".row")), 40)
			row, window := b.Box(".row[aria-selected=true]"), b.Box("#scroller")
			assert.InDelta(t, window.Y+window.Height, row.Y+row.Height, 1)
			assert.Greater(t, b.Box(selectedName).Width, 50.0)
		})
	}
}

func TestLongPausesAreCutShort(t *testing.T) {
	root := viewtest.Root("root")
	for _, step := range root.Steps {
		step.Start, step.End = step.Start.Add(48*time.Hour), step.End.Add(48*time.Hour)
		root.Steps = append(root.Steps, step)
		root.End = step.End
	}
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	assert.Empty(t, b.Texts("#axis"), "one agent's timeline is folded away at first")
	b.Click("#agents summary")
	assert.Greater(t, b.Box(".bar.turn").Width, 0.4*b.Box("#axis").Width)
	assert.Len(t, b.Texts("#grid .idle"), 1)
	assert.Contains(t, b.Texts("#axis span"), "48h")
}

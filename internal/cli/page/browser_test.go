//go:build browser

package page

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const selectedName = ".row[aria-selected=true] .name"

func TestPageDrawsTheTreeAndItsTimeline(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.screenshot("mixed")
	assert.Equal(t, []string{"/root", "a", "/root/a1", "b", "lost"}, b.texts(".row .name"), "the title thread is not the first shown")
	assert.Equal(t, []string{"1 spawn refused", "explorer", "rate_limited, HTTP 429", "no exact edge"}, b.texts(".row .note"))
	assert.Equal(t, []string{"5", "1", "1", "1", "6.0s", "6K", "200"}, b.texts("#summary dd"))

	turn, model, tool, wait := b.box("#agent-1 .turn"), b.box("#agent-1 .model"), b.box("#agent-1 .tool"), b.box("#agent-1 .wait")
	second := turn.Width / 4
	assert.InDelta(t, b.box("#agent-0 .turn").X+second, turn.X, 1)
	assert.InDelta(t, second, model.Width, 1)
	assert.InDelta(t, turn.X+second, tool.X, 1)
	assert.InDelta(t, 2*second, wait.Width, 1)
	assert.Equal(t, 3, evaluate[int](b, `document.getElementById("edges-all").getAttribute("d").match(/M/g).length`), "a line for each proven call")

	b.click("#agent-1 .name")
	line, spawn := b.box("#edges-selected"), b.box("#agent-0 .spawn")
	assert.InDelta(t, spawn.X+spawn.Width, line.X, 3)
	assert.InDelta(t, spawn.Y+spawn.Height, line.Y, 2)
	assert.InDelta(t, turn.X, line.X+line.Width, 3)
	assert.InDelta(t, turn.Y+turn.Height/2, line.Y+line.Height, 3)
}

func TestRealRun(t *testing.T) {
	tree, err := input.Load([]string{filepath.Join(capture.Dir("0.177.4/failures-v1"), "otlp.jsonl.gz")}, input.Options{})
	require.NoError(t, err)
	b := open(t, tree)
	b.prefer("light")
	b.resize(1280, 480)
	b.click("#agent-1 .tool")
	b.screenshot("readme")
	assert.Equal(t, []string{"/root", "Mill", "Wegener", "Einstein"}, b.texts(".row .name"))
	assert.Equal(t, []string{"1 spawn refused", "bad_request, HTTP 400", "interrupted"}, b.texts(".row .note"))
	assert.Equal(t, 4, evaluate[int](b, `[...document.querySelectorAll(".bar.spawn")].filter((bar) => {
		const { right, top } = bar.getBoundingClientRect();
		return document.elementFromPoint(right - 2, top + 2) === bar;
	}).length`), "of four parallel spawns, none hides another")
}

func TestClickShowsDetails(t *testing.T) {
	b := open(t, viewtest.Mixed())
	assert.Contains(t, b.texts("#details tr"), "Input1,2004,800")
	b.click("#agent-3 .tool")
	assert.Equal(t, "/root/b", b.text("#details h2"))
	assert.Contains(t, b.text("#details .card"), "exec_b")
	assert.Contains(t, b.text("#details .callout"), "HTTP 429")

	b.click("#agent-0 .spawn")
	b.click("#details .card .link")
	assert.Equal(t, "a", b.text(selectedName))

	b.click("#agent-4 .name")
	assert.Contains(t, b.text("#details"), "otel.trace_exporter", "the cure")
}

func TestKeyboardReachesEverything(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.press("ArrowDown", "ArrowLeft")
	assert.Equal(t, []string{"/root", "a", "b", "lost"}, b.texts(".row .name"))
	assert.Equal(t, "2.48K", b.text("#agent-1 .tokens"), "a folded agent counts its descendants")
	b.press("ArrowRight", "ArrowRight")
	assert.Equal(t, "/root/a1", b.text(selectedName))
	b.press("n", "n", "n", "p")
	assert.Equal(t, "Model call · gpt-test", b.text("#details .card h3"))

	fitted := b.box(".bar.current").Width
	b.press("+")
	assert.InDelta(t, 1.6*fitted, b.box(".bar.current").Width, 1)
	b.press("z")
	assert.InDelta(t, b.box("#axis").Width/1.2, b.box(".bar.current").Width, 1)
	b.press("0")
	assert.InDelta(t, fitted, b.box(".bar.current").Width, 1)

	b.press("Enter", "Tab", "Enter") // the first link in the details is to the parent
	assert.Equal(t, "a", b.text(selectedName))
	b.press("Escape", "/", "4", "2", "9", "Enter")
	assert.Equal(t, []string{"/root", "b"}, b.texts(".row .name"))
	b.press("ArrowUp")
	assert.Equal(t, "/root", b.text(selectedName))
}

func TestDragPans(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.click("#zoom-in")
	before := b.box("#agent-2 .model")
	b.mouse("mousePressed", before.X+5, before.Y+5)
	b.mouse("mouseMoved", before.X+55, before.Y+5)
	b.mouse("mouseReleased", before.X+55, before.Y+5)
	assert.InDelta(t, before.X+50, b.box("#agent-2 .model").X, 1)
	assert.Equal(t, "/root", b.text(selectedName), "a drag is no click")
}

func TestFiltersAndSessions(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.click("#problems")
	assert.Equal(t, []string{"/root", "b", "lost"}, b.texts(".row .name"))
	evaluate[bool](b, `(document.getElementById("session").value = 0, document.getElementById("session").dispatchEvent(new Event("change")))`)
	assert.Equal(t, "No agent matches.", b.text("#notice"))
	b.click("#problems")
	assert.Contains(t, b.texts("#details code"), "title")
}

func TestLightAndDark(t *testing.T) {
	const background, light, dark = "getComputedStyle(document.body).backgroundColor", "rgb(255, 255, 255)", "rgb(18, 21, 27)"
	b := open(t, viewtest.Mixed())
	b.prefer("light")
	assert.Equal(t, light, evaluate[string](b, background))
	b.prefer("dark")
	assert.Equal(t, dark, evaluate[string](b, background))
	b.click("#agent-3 .model")
	b.screenshot("dark")
	b.click("#theme")
	assert.Equal(t, light, evaluate[string](b, background))
	b.resize(700, 800)
	b.screenshot("narrow")
	assert.Equal(t, 700, evaluate[int](b, "document.documentElement.scrollWidth"))
}

func TestLargeTreesDrawOnlyWhatIsInView(t *testing.T) {
	for _, size := range []struct {
		agents, fanOut int
		last           string
	}{{200, 8, "agent72"}, {10001, 10000, "agent10000"}, {1000, 1, "agent999"}} {
		t.Run(fmt.Sprint(size.agents), func(t *testing.T) {
			b := open(t, viewtest.Bushy(size.agents, size.fanOut))
			b.press("PageDown")
			b.screenshot(fmt.Sprint("agents-", size.agents))
			b.press("End")
			assert.Equal(t, "/root/"+size.last, b.text("#details h2"))
			assert.Less(t, len(b.texts(".row")), 40)
			row, window := b.box(".row[aria-selected=true]"), b.box("#scroller")
			assert.InDelta(t, window.Y+window.Height, row.Y+row.Height, 1)
			assert.Greater(t, b.box(selectedName).Width, 50.0)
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
	b.screenshot("resumed")
	assert.Greater(t, b.box(".bar.turn").Width, 0.4*b.box("#axis").Width)
	assert.Len(t, b.texts("#grid .idle"), 1)
	assert.Contains(t, b.texts("#axis span"), "48h 2s")
}

func TestInputWithoutTimesHasNoTimeline(t *testing.T) {
	root := &agenttree.Agent{ID: "root", SessionID: "root", Steps: []agenttree.Step{{Kind: agenttree.StepTool, Name: "Bash"}}}
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	b.press("n", "+", "z")
	assert.Contains(t, b.text("#notice"), "no times")
	assert.Equal(t, "Tool call · Bash", b.text("#details .card h3"))
}

func TestEmptyTreeSaysSo(t *testing.T) {
	assert.Equal(t, "There is no session to show.", open(t, viewtest.Tree()).text("#notice"))
}

func TestHostileNamesStayText(t *testing.T) {
	const spelled = `</script><img src=x onerror=document.title='pwned'><!--\u001b[31m\u009b2J\u202e\u000a`
	b := open(t, viewtest.HostileTree())
	b.click("#agent-1 .tool")
	b.screenshot("hostile")
	assert.Equal(t, "/root/"+spelled, b.text("#details h2"))
	assert.Equal(t, "Tool call · "+spelled, b.text("#details .card h3"))
	assert.Empty(t, b.texts("img"))
	assert.Equal(t, "Codex agents", b.text("title"))
}

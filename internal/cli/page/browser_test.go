//go:build browser

package page

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const selectedName = ".row[aria-selected=true] .name"

func open(t *testing.T, tree *agenttree.Tree) *browsertest.Tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tree.html")
	require.NoError(t, WriteFile(path, tree))
	return browsertest.Open(t, "file://"+path, "file://"+path)
}

func TestPageDrawsTheTreeAndItsTimeline(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Screenshot("mixed")
	assert.Equal(t, []string{"/root", "a", "/root/a1", "b", "lost"}, b.Texts(".row .name"), "the title thread is not the first shown")
	assert.Equal(t, []string{"1 spawn refused", "explorer", "rate_limited, HTTP 429", "no exact edge"}, b.Texts(".row .note"))
	assert.Equal(t, []string{"5", "1", "1", "1", "6.0s", "6K", "200"}, b.Texts("#summary dd"))

	turn, model, tool, wait := b.Box("#agent-1 .turn"), b.Box("#agent-1 .model"), b.Box("#agent-1 .tool"), b.Box("#agent-1 .wait")
	second := turn.Width / 4
	assert.InDelta(t, b.Box("#agent-0 .turn").X+second, turn.X, 1)
	assert.InDelta(t, second, model.Width, 1)
	assert.InDelta(t, turn.X+second, tool.X, 1)
	assert.InDelta(t, 2*second, wait.Width, 1)
	assert.Equal(t, 3, browsertest.Evaluate[int](b, `document.getElementById("edges-all").getAttribute("d").match(/M/g).length`), "a line for each proven call")

	b.Click("#agent-1 .name")
	line, spawn := b.Box("#edges-selected"), b.Box("#agent-0 .spawn")
	assert.InDelta(t, spawn.X+spawn.Width, line.X, 3)
	assert.InDelta(t, spawn.Y+spawn.Height, line.Y, 2)
	assert.InDelta(t, turn.X, line.X+line.Width, 3)
	assert.InDelta(t, turn.Y+turn.Height/2, line.Y+line.Height, 3)
}

func TestRealRun(t *testing.T) {
	tree, err := input.Load([]string{filepath.Join(capture.Dir("0.177.4/failures-v1"), "otlp.jsonl.gz")}, input.Options{})
	require.NoError(t, err)
	b := open(t, tree)
	b.Prefer("light")
	b.Resize(1280, 480)
	b.Click("#agent-1 .tool")
	b.Screenshot("readme")
	assert.Equal(t, []string{"/root", "Mill", "Wegener", "Einstein"}, b.Texts(".row .name"))
	assert.Equal(t, []string{"1 spawn refused", "bad_request, HTTP 400", "interrupted"}, b.Texts(".row .note"))
	assert.Equal(t, 4, browsertest.Evaluate[int](b, `[...document.querySelectorAll(".bar.spawn")].filter((bar) => {
		const { right, top } = bar.getBoundingClientRect();
		return document.elementFromPoint(right - 2, top + 2) === bar;
	}).length`), "of four parallel spawns, none hides another")
}

func TestClickShowsDetails(t *testing.T) {
	b := open(t, viewtest.Mixed())
	assert.Contains(t, b.Texts("#details tr"), "Input1,2004,800")
	b.Click("#agent-3 .tool")
	assert.Equal(t, "/root/b", b.Text("#details h2"))
	assert.Contains(t, b.Text("#details .card"), "exec_b")
	assert.Contains(t, b.Text("#details .callout"), "HTTP 429")

	b.Click("#agent-0 .spawn")
	b.Click("#details .card .link")
	assert.Equal(t, "a", b.Text(selectedName))

	b.Click("#agent-4 .name")
	assert.Contains(t, b.Text("#details"), "otel.trace_exporter", "the cure")
}

func TestKeyboardReachesEverything(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Press(kb.ArrowDown, kb.ArrowLeft)
	assert.Equal(t, []string{"/root", "a", "b", "lost"}, b.Texts(".row .name"))
	assert.Equal(t, "2.48K", b.Text("#agent-1 .tokens"), "a folded agent counts its descendants")
	b.Press(kb.ArrowRight, kb.ArrowRight)
	assert.Equal(t, "/root/a1", b.Text(selectedName))
	b.Press("n", "n", "n", "p")
	assert.Equal(t, "Model call · gpt-test", b.Text("#details .card h3"))

	fitted := b.Box(".bar.current").Width
	b.Press("+")
	assert.InDelta(t, 1.6*fitted, b.Box(".bar.current").Width, 1)
	b.Press("z")
	assert.InDelta(t, b.Box("#axis").Width/1.2, b.Box(".bar.current").Width, 1)
	b.Press("0")
	assert.InDelta(t, fitted, b.Box(".bar.current").Width, 1)

	b.Press(kb.Enter, kb.Tab, kb.Enter) // the first link in the details is to the parent
	assert.Equal(t, "a", b.Text(selectedName))
	b.Press(kb.Escape, "/", "4", "2", "9", kb.Enter)
	assert.Equal(t, []string{"/root", "b"}, b.Texts(".row .name"))
	b.Press(kb.ArrowUp)
	assert.Equal(t, "/root", b.Text(selectedName))
}

func TestDragPans(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Click("#zoom-in")
	before := b.Box("#agent-2 .model")
	b.Drag(before.X+5, before.Y+5, 50)
	assert.InDelta(t, before.X+50, b.Box("#agent-2 .model").X, 1)
	assert.Equal(t, "/root", b.Text(selectedName), "a drag is no click")
}

func TestFiltersAndSessions(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Click("#problems")
	assert.Equal(t, []string{"/root", "b", "lost"}, b.Texts(".row .name"))
	browsertest.Evaluate[bool](b, `(document.getElementById("session").value = 0, document.getElementById("session").dispatchEvent(new Event("change")))`)
	assert.Equal(t, "No agent matches.", b.Text("#notice"))
	b.Click("#problems")
	assert.Contains(t, b.Texts("#details code"), "title")
}

func TestLightAndDark(t *testing.T) {
	const background, light, dark = "getComputedStyle(document.body).backgroundColor", "rgb(255, 255, 255)", "rgb(18, 21, 27)"
	b := open(t, viewtest.Mixed())
	b.Prefer("light")
	assert.Equal(t, light, browsertest.Evaluate[string](b, background))
	b.Prefer("dark")
	assert.Equal(t, dark, browsertest.Evaluate[string](b, background))
	b.Click("#agent-3 .model")
	b.Screenshot("dark")
	b.Click("#theme")
	assert.Equal(t, light, browsertest.Evaluate[string](b, background))
	b.Resize(700, 800)
	b.Screenshot("narrow")
	assert.Equal(t, 700, browsertest.Evaluate[int](b, "document.documentElement.scrollWidth"))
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
			assert.Equal(t, "/root/"+size.last, b.Text("#details h2"))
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
	b.Screenshot("resumed")
	assert.Greater(t, b.Box(".bar.turn").Width, 0.4*b.Box("#axis").Width)
	assert.Len(t, b.Texts("#grid .idle"), 1)
	assert.Contains(t, b.Texts("#axis span"), "48h 2s")
}

func TestInputWithoutTimesHasNoTimeline(t *testing.T) {
	root := &agenttree.Agent{ID: "root", SessionID: "root", Steps: []agenttree.Step{{Kind: agenttree.StepTool, Name: "Bash"}}}
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	b.Press("n", "+", "z")
	assert.Contains(t, b.Text("#notice"), "no times")
	assert.Equal(t, "Tool call · Bash", b.Text("#details .card h3"))
}

func TestEmptyTreeSaysSo(t *testing.T) {
	assert.Equal(t, "There is no session to show.", open(t, viewtest.Tree()).Text("#notice"))
}

func TestHostileNamesStayText(t *testing.T) {
	const spelled = `</script><img src=x onerror=document.title='pwned'><!--\u001b[31m\u009b2J\u202e\u000a`
	b := open(t, viewtest.HostileTree())
	b.Click("#agent-1 .tool")
	b.Screenshot("hostile")
	assert.Equal(t, "/root/"+spelled, b.Text("#details h2"))
	assert.Equal(t, "Tool call · "+spelled, b.Text("#details .card h3"))
	assert.Empty(t, b.Texts("img"))
	assert.Equal(t, "Codex agents", browsertest.Evaluate[string](b, "document.title"))
}

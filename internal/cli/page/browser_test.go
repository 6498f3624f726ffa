//go:build browser

package page

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
)

const (
	agentNames   = ".row .name"
	selectedName = ".row[aria-selected=true] .name"
	agentName    = "#agent-name h2"
	stepNames    = "#turns .line .name"
	selectedStep = ".line[aria-current=true]"
)

func TestMain(m *testing.M) { browsertest.Main(m) }

func open(t *testing.T, tree *agenttree.Tree) *browsertest.Tab {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tree.html")
	require.NoError(t, WriteFile(path, tree))
	return browsertest.Open(t, "file://"+path, "file://"+path)
}

// fact selects the value that the details give for a name.
func fact(name string) string { return "#reader [data-key='" + name + "'] dd" }

func TestClickShowsDetails(t *testing.T) {
	b := open(t, viewtest.Mixed())
	assert.Empty(t, b.Texts("#agent-facts"), "they are folded away at first")
	b.Click("#agent-name")
	assert.Subset(t, b.Texts("#about tr"), []string{"Cost$0.01$0.05", "Input1,2004,800"})
	assert.Equal(t, "Mar 4, 2026, 09:30:00 UTC", b.Text(fact("Started")))

	b.Click("#agent-3 .name")
	assert.Equal(t, "failed · rate limited, HTTP 429", b.Text(".callout"))
	b.Click("#agent-3 .tool")
	assert.Equal(t, "exec_command", b.Text(selectedStep+" .name"))
	// The toast goes again by itself, so its first text is kept.
	browsertest.Evaluate[bool](b, `Boolean(window.toasted = new Promise((done) =>
		new MutationObserver(([{ addedNodes }]) => done(addedNodes[0].data)).observe(document.getElementById("toast"), { childList: true })))`)
	b.Click(fact("Call ID") + " button")
	assert.Equal(t, "Copied", browsertest.Evaluate[string](b, "toasted"))
	assert.Equal(t, "exec_b", b.Clipboard())

	b.Click("#agent-0 .spawn")
	b.Click(fact("Child") + " a")
	assert.Equal(t, "a", b.Text(selectedName))

	b.Click("#agent-4 .name")
	assert.Contains(t, b.Text("#about"), "otel.trace_exporter", "the cure")
}

func TestPickingAStepLeavesTheListUnderThePointer(t *testing.T) {
	b := open(t, viewtest.Bushy(40, 39))
	b.Click("#turns section:last-child .line")
	const earlier, step = ".line[data-key^='call.call_agent25@']", ".line[data-key^='call.call_agent30@']"
	b.Click(earlier)
	browsertest.Evaluate[bool](b, `(document.querySelector("`+step+`").scrollIntoView({block: "center"}), true)`)
	before := b.Box(step)
	b.Click(step)
	assert.Equal(t, "spawn_agent → agent30", b.Text(selectedStep+" .name"))
	assert.InDelta(t, before.Y, b.Box(selectedStep).Y, 1, "although the step above it has closed")
}

func TestKeyboardReachesEverything(t *testing.T) {
	b := open(t, viewtest.Mixed())
	b.Press(kb.ArrowDown, kb.ArrowLeft)
	assert.Equal(t, []string{"/root", "a", "b", "lost"}, b.Texts(agentNames))
	assert.Equal(t, []string{"5.0s", "$0.03"}, b.Texts("#agent-1 > :is(.time, .cost)"), "a folded agent counts its descendants")
	b.Press(kb.ArrowRight, kb.ArrowRight)
	assert.Equal(t, "/root/a1", b.Text(selectedName))
	b.Press("nnnp")
	assert.Equal(t, "gpt-test", b.Text(selectedStep+" .name"))

	fitted := b.Box(".bar.current").Width
	b.Click("#zoom-in")
	assert.InDelta(t, 1.6*fitted, b.Box(".bar.current").Width, 1)
	b.Press("z") // with the focus on the button
	assert.InDelta(t, b.Box("#axis").Width/1.2, b.Box(".bar.current").Width, 1)
	b.Press("0")
	assert.InDelta(t, fitted, b.Box(".bar.current").Width, 1)

	b.Press(kb.Escape, "pp", kb.Enter, kb.Tab, kb.Tab, kb.Enter) // the first link in the reader is to the parent's spawn call
	assert.Equal(t, "a", b.Text(selectedName))
	b.Press(kb.Escape, "/429", kb.Enter)
	assert.Equal(t, []string{"/root", "b"}, b.Texts(agentNames))
	b.Press(kb.ArrowUp)
	assert.Equal(t, "/root", b.Text(selectedName))
}

func TestALongCostStaysInItsColumn(t *testing.T) {
	root := viewtest.Root("root")
	root.Steps[1].Tokens.Output = 9_000_000
	viewtest.Spawn(root, "a")
	session := viewtest.Session(root)
	session.Partial = true
	b := open(t, viewtest.Tree(session))
	const overflow = `Math.max(...[...document.querySelectorAll(":is(.row, .turn-line) > .cost")].map((cell) => cell.scrollWidth - cell.clientWidth))`
	for _, width := range []int64{1366, 390} {
		b.Resize(width, 650)
		assert.Equal(t, "$900.01+", b.Text(".turn-line .cost"))
		assert.Zero(t, browsertest.Evaluate[int](b, overflow), width)
	}
}

func TestFoldedRowShowsTheFailuresBelowIt(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Fail(viewtest.Spawn(viewtest.Spawn(root, "a"), "a1"), event.Cause{Type: "overloaded"})
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	assert.Equal(t, "✓", b.Text("#agent-0 .mark"))
	b.Click("#agent-0 .fold")
	assert.Equal(t, []string{"/root"}, b.Texts(agentNames))
	assert.Equal(t, []string{"✗", "1 problem below"}, b.Texts("#agent-0 .bad:is(.mark, .note)"))
}

func TestLeadersNameWhoTookTheMoneyAndTheTime(t *testing.T) {
	root := viewtest.Root("root")
	costly, slow := viewtest.Spawn(root, "costly"), viewtest.Spawn(root, "slow")
	costly.Steps[1].Tokens.Output, costly.Steps[1].Effort = 10_000, "high"
	slow.Steps = slow.Steps[:3] // it works where the others wait
	for n := range 13 {
		viewtest.Spawn(root, fmt.Sprint("idle", n)).Steps = nil
	}
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	assert.Equal(t, []string{"costly$1.01", "2 others$0.03"}, b.Texts("#leaders .cost > *"))
	assert.Equal(t, "slow4.0s", b.Text("#leaders .time > *"))
	assert.Equal(t, "gpt-test high", b.Text("#agent-1 .about"))
	b.Click("#leaders .time a")
	assert.Equal(t, "slow", b.Text(selectedName))
}

func TestModelWithNoPriceIsNotFree(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Spawn(root, "a").Steps[1].Name = "unheard-of"
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	assert.Equal(t, []string{"$0.01", "no price"}, b.Texts(".row .cost"))
	assert.Equal(t, "$0.01+", b.Text("#session-figures [data-key=Cost] dd"))
	assert.Contains(t, b.Text("#notes"), "No price for unheard-of")
}

func TestLightDarkAndNarrow(t *testing.T) {
	const background, light, dark = "getComputedStyle(document.body).backgroundColor", "rgb(255, 255, 255)", "rgb(18, 21, 27)"
	b := open(t, viewtest.Mixed())
	assert.Equal(t, light, browsertest.Evaluate[string](b, background))
	b.Prefer("dark")
	assert.Equal(t, dark, browsertest.Evaluate[string](b, background))
	b.Screenshot("dark")
	b.Click("#theme")
	b.Reload()
	assert.Equal(t, light, browsertest.Evaluate[string](b, background))

	b.Resize(390, 800)
	b.Screenshot("narrow")
	assert.Greater(t, b.Box("#agent-1 .lane").Width, 350.0)
	assert.InDelta(t, b.Box("#axis").Width, b.Box("#agent-1 .lane").Width, 1)
	const overflow = `Math.max(...[...document.querySelectorAll("html, main")].map((node) => node.scrollWidth - node.clientWidth))`
	assert.Zero(t, browsertest.Evaluate[int](b, overflow))
	b.Click("#home")
	assert.Zero(t, browsertest.Evaluate[int](b, overflow))
}

func TestEmptyTreeSaysSo(t *testing.T) {
	assert.Equal(t, "There is no session to show.", open(t, viewtest.Tree()).Text("#list-notes"))
}

func TestHostileNamesStayText(t *testing.T) {
	tree := viewtest.HostileTree()
	tree.Sessions[0].Project = viewtest.Hostile
	b := open(t, tree)
	b.Click("#agent-1 .tool")
	b.Reload()
	b.Screenshot("hostile")
	assert.Equal(t, "/root/"+viewtest.HostileInPage, b.Text(agentName))
	assert.Equal(t, viewtest.HostileInPage, b.Text(selectedStep+" .name"))
	assert.Equal(t, viewtest.HostileInPage+" · Codex agents", browsertest.Evaluate[string](b, "document.title"))
	b.Click("#home")
	b.Click("#splits a:last-child")
	assert.Equal(t, []string{viewtest.HostileInPage, viewtest.HostileInPage}, b.Texts("#series span, #sessions .project"))
	assert.Zero(t, browsertest.Evaluate[int](b, "document.images.length"))
}

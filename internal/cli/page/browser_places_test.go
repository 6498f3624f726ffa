//go:build browser

package page

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

const projects = "#sessions .project"

// shopAndBlog has a session of two agents, one with a failed call, and a session of three a day earlier.
func shopAndBlog() *agenttree.Tree {
	shopRoot, blogRoot := viewtest.Root("shop-root"), viewtest.Root("blog-root")
	viewtest.Spawn(shopRoot, "checkout").Steps[2].Cause = event.Cause{Type: "tool_failed", ExitCode: 3}
	viewtest.Spawn(blogRoot, "drafts")
	viewtest.Spawn(blogRoot, "images").Steps[1].Name = "unpriced"
	for i := range shopRoot.Steps {
		step := &shopRoot.Steps[i]
		step.Start, step.End = step.Start.AddDate(0, 0, 1), step.End.AddDate(0, 0, 1)
	}
	shopRoot.End = shopRoot.End.AddDate(0, 0, 1)
	shop, blog := viewtest.Session(shopRoot), viewtest.Session(blogRoot)
	shop.Project, blog.Project = "shop", "blog"
	return viewtest.Tree(shop, blog)
}

func TestAddressNamesThePlace(t *testing.T) {
	b := open(t, shopAndBlog())
	b.Click("#sessions [data-key=blog-root]")
	b.Click("#agent-2 .tool")
	address := b.Address()
	assert.Contains(t, address, "#session=blog-root&agent=images&step=call.exec_images%40")
	for _, arrive := range []func(){b.Reload, func() { b.Visit(address) }} {
		arrive()
		assert.Equal(t, "images", b.Text(selectedName))
		assert.Equal(t, "exec_images", b.Text(fact("Call ID")))
	}

	b.Visit(strings.Replace(address, "blog-root", "gone", 1))
	assert.Equal(t, "There is no session gone here.", b.Text("#trouble"))
	assert.Empty(t, b.Texts("main"))
	b.Click("#home")
	assert.Equal(t, []string{"shop", "blog"}, b.Texts(projects))
	assert.Empty(t, b.Texts("#trouble"))
}

func TestBackAndForwardKeepNameAndFiguresTogether(t *testing.T) {
	const nameAndAgents = "#session-name, #agents-name, " + selectedName
	b := open(t, shopAndBlog())
	b.Click("#sessions [data-key=shop-root]")
	b.Press(kb.ArrowDown)
	b.Click("#home")
	b.Click("#sessions [data-key=blog-root]")

	b.Travel(-2)
	b.Await(nameAndAgents, "shop", "2 agents", "checkout")
	b.Travel(-1)
	b.Await(projects, "shop", "blog")
	assert.Empty(t, b.Texts(nameAndAgents))
	b.Travel(3)
	b.Await(nameAndAgents, "blog", "3 agents", "/root")
}

func TestFindSearchesEverySession(t *testing.T) {
	b := open(t, shopAndBlog())
	b.Click("#sessions [data-key=shop-root]")
	b.Press("/EXEC_drafts")
	assert.Equal(t, []string{"No agent found here.", "1 other session:", "blog"}, b.Texts("#matches > *"))
	b.Click("#matches .other")
	assert.Equal(t, []string{"/root", "drafts"}, b.Texts(agentNames))
	assert.Equal(t, "exec_drafts", b.Text(fact("Call ID")), "the call that matches is selected")
	b.Click("#home")
	assert.Equal(t, []string{"blog"}, b.Texts(projects))

	b.Press("/shop", kb.Enter, kb.Enter)
	assert.Equal(t, "shop", b.Text("#session-name"))
}

func TestProblemsOnlyFindsAFailedTurnAndNoFailedCall(t *testing.T) {
	healthy := viewtest.Root("healthy")
	viewtest.Spawn(healthy, "search").Steps[2].Cause = event.Cause{Type: event.NonzeroExit, ExitCode: 1}
	broken := viewtest.Root("broken")
	viewtest.Fail(viewtest.Spawn(broken, "checkout"), event.Cause{Type: event.Overloaded})
	b := open(t, viewtest.Tree(viewtest.Session(healthy), viewtest.Session(broken)))
	assert.ElementsMatch(t, []string{"failures in 1 agent"}, b.Texts("#sessions .problems"), "a failed call is no problem")
	assert.Len(t, b.Texts("#sessions a"), 2)
	b.Click("#problems")
	assert.Len(t, b.Texts("#sessions a"), 1)
	b.Click("#sessions a")
	assert.Equal(t, "checkout", b.Text(selectedName))
	assert.Equal(t, "failed · overloaded", b.Text(".callout"))
}

func TestProblemsOnlySelectsARefusedSpawnBeforeAnEarlierFailedCall(t *testing.T) {
	root := viewtest.Root("root")
	root.Steps[2].Cause = event.Cause{Type: event.NonzeroExit, ExitCode: 1}
	viewtest.Childless(root, "refused", "failed")
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	b.Click("#problems")
	assert.Equal(t, "refused", b.Text(fact("Call ID")))
}

func TestChartSplitsCostAndChoosesADay(t *testing.T) {
	b := open(t, shopAndBlog())
	b.Screenshot("sessions")
	assert.Equal(t, []string{"gpt-test$0.05", "unpricedno price"}, b.Texts("#series li"))
	assert.InDelta(t, 3*b.Box("#days a:last-child span").Height, b.Box("#days a:nth-last-child(2) span").Height, 1)
	assert.Equal(t, "$0.05+", b.Text("#list-figures dd"))
	b.Click("#marks")
	assert.Equal(t, "No price for unpriced.", b.Text("#why-inexact p"))
	b.Click("#splits a:last-child")
	assert.ElementsMatch(t, []string{"shop$0.03", "blog$0.03+"}, b.Texts("#series li"))
	b.Click("#days a:last-child")
	assert.Equal(t, []string{"shop$0.01"}, b.Texts("#series li"))
	assert.Equal(t, []string{"shop"}, b.Texts(projects))
}

func TestTheLegendOfAFileNarrowsItsList(t *testing.T) {
	b := open(t, shopAndBlog())
	b.Click("#series [data-key=unpriced] a")
	b.Await(projects, "blog")
	b.Click("#narrowed a")
	b.Click("#splits a:last-child")
	b.Click("#series [data-key=shop] a")
	b.Await(projects, "shop")
	assert.Equal(t, "$0.03", b.Text("#list-figures dd"))
}

func TestSideThreadsAreFoldedAway(t *testing.T) {
	b := open(t, viewtest.Mixed())
	assert.Equal(t, "root", b.Text("#session-facts .copy"), "the page does not open on the title thread")
	b.Click("#home")
	assert.Len(t, b.Texts("#sessions a"), 1)
	b.Click("#side")
	assert.Contains(t, b.Texts("#sessions .name"), "Codex's own thread title")
}

func TestClearingAFilterKeepsTheSelectionAndANameBeatsAnID(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Spawn(root, "b-cafe-0").Name = "/root/first"
	viewtest.Spawn(root, "cafes")
	viewtest.Spawn(root, "cafe")
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	b.Press("/cafe")
	b.Await(selectedName, "cafe")
	b.Press(strings.Repeat(kb.Backspace, 4))
	b.Await(agentNames, "/root", "first", "cafes", "cafe")
	assert.Equal(t, "cafe", b.Text(selectedName))
}

func TestManyAgentsKeepTheEndsOfTheirNamesAndSortByCost(t *testing.T) {
	root := viewtest.Root("root")
	for n := range 30 {
		viewtest.Spawn(root, fmt.Sprint("review_the_payment_service_module_", n)).Steps[1].Tokens.Output = int64(1000 * (n%7 + n))
	}
	b := open(t, viewtest.Tree(viewtest.Session(root)))
	b.Click("#sort-cost a")
	b.Await("#agent-1 .name", "review_the_payment_service_module_27")
	end, name := b.Box("#agent-1 .name > :last-child"), b.Box("#agent-1 .name")
	assert.LessOrEqual(t, end.X+end.Width, name.X+name.Width+1)
	b.Screenshot("sorted")
}

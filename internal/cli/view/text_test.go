package view

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func text(t *testing.T, tree *agenttree.Tree, options Options) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Text(&out, tree, options))
	return strings.NewReplacer(viewtest.Origin.Local().Format(startLayout), "START", AboutPrices, "ABOUT PRICES").Replace(out.String())
}

func golden(t *testing.T, name string) string {
	t.Helper()
	want, err := os.ReadFile(filepath.Join("testdata", name))
	require.NoError(t, err)
	return string(want)
}

func widest(text string) int {
	var width int
	for line := range strings.Lines(text) {
		width = max(width, cellWidth.StringWidth(line))
	}
	return width
}

func TestText(t *testing.T) {
	assert.Equal(t, golden(t, "mixed.txt"), text(t, viewtest.Mixed(), Options{Width: 140}))
}

func TestFailedKeepsAncestorsAndTheirWholeTotals(t *testing.T) {
	assert.Equal(t, golden(t, "mixed-failed.txt"), text(t, viewtest.Mixed(), Options{Failed: true}))
}

func TestNarrowTerminalMovesCausesToTheirOwnLines(t *testing.T) {
	out := text(t, viewtest.Mixed(), Options{Width: 100})
	assert.Contains(t, out, "\n│     cause: rate limited, HTTP 429\n")
	assert.LessOrEqual(t, widest(out), 100)
}

func TestEveryWidthKeepsOutcomeAndCost(t *testing.T) {
	for width := 80; width <= 140; width++ {
		out := text(t, viewtest.Mixed(), Options{Width: width})
		assert.LessOrEqual(t, widest(out), width)
		assert.Regexp(t, `(?m)/root/a1 .* gpt-test +completed .* \$0\.01$`, out, width)
		assert.Regexp(t, `(?m)^│  │  with descendants .* \$0\.03$`, out, width)
	}
}

func TestASideThreadStandsUnderTheAgentThatItServes(t *testing.T) {
	root := viewtest.Root("root")
	used, unused := viewtest.Orphan("", "used", agenttree.GapInternal), &agenttree.Agent{ID: "unused", Gap: agenttree.GapInternal}
	used.Side, unused.Side = event.Guardian, event.Guardian
	root.Children = []*agenttree.Agent{used, unused}
	tree := viewtest.Tree(viewtest.Session(root))
	out := text(t, tree, Options{})
	assert.Contains(t, out, "$0.03 · 1 agent\n")
	assert.Regexp(t, `└─ guardian +\(internal\)`, out)
	assert.Equal(t, 1, strings.Count(out, "guardian"))
	assert.True(t, Verify(tree).OK())
}

func TestSideThreadsUnfold(t *testing.T) {
	out := text(t, viewtest.Mixed(), Options{SideThreads: true})
	assert.Contains(t, out, "Side thread title")
	assert.NotContains(t, out, "Folded")
}

func TestFailureStaysVisibleAfterALaterTurnSucceeds(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Fail(root, event.Cause{Type: "server_error", HTTPStatus: 500})
	root.Outcome, root.Cause = "completed", event.Cause{}
	assert.Contains(t, text(t, viewtest.Tree(viewtest.Session(root)), Options{Failed: true}),
		"an earlier turn failed (server error, HTTP 500)")
}

func TestColumnsThatTheInputCannotFillAreLeftOut(t *testing.T) {
	root := &agenttree.Agent{ID: "root", SessionID: "root", Outcome: "completed"}
	assert.Equal(t, "Session root\n1 agent\nAGENT  OUTCOME\nroot   completed\n", text(t, viewtest.Tree(viewtest.Session(root)), Options{}))
	root.Outcome = ""
	assert.Equal(t, "Session root\n1 agent\nAGENT\nroot\n", text(t, viewtest.Tree(viewtest.Session(root)), Options{}))
}

func TestWarmupIsLeftOut(t *testing.T) {
	root := viewtest.Root("root")
	root.Warmup.Input = 7000
	assert.NotContains(t, text(t, viewtest.Tree(viewtest.Session(root)), Options{}), "7,000")
}

func TestLongAndWideNamesKeepTheColumnsAligned(t *testing.T) {
	root := viewtest.Root("root")
	for _, id := range []string{"調査", strings.Repeat("調", 80) + "end", strings.Repeat("x", 250) + "end"} {
		child := viewtest.Spawn(root, id)
		child.Role, child.Steps[1].Tokens.Input = id, 123_456_789
	}
	out := text(t, viewtest.Tree(viewtest.Session(root)), Options{})
	table := out[strings.Index(out, "AGENT") : strings.Index(out, "\n\n")+1]
	for line := range strings.Lines(table) {
		assert.Equal(t, widest(table), widest(line), line)
	}
	assert.LessOrEqual(t, widest(table), defaultWidth)
	assert.Contains(t, table, "xend  ")
	assert.Equal(t, 3, strings.Count(table, "123,456,789"))
}

func TestDeepAndWideTreesFit(t *testing.T) {
	deep := text(t, viewtest.Bushy(1001, 1), Options{})
	assert.LessOrEqual(t, widest(deep), defaultWidth)
	assert.Contains(t, deep, "[1000] /root/agent1000 ")

	wide := text(t, viewtest.Bushy(10001, 10000), Options{})
	assert.LessOrEqual(t, widest(wide), defaultWidth)
	assert.Equal(t, 9999, strings.Count(wide, "├─ "))
	assert.Contains(t, wide, "12,001,200")
}

func TestNoViewPassesControlCharactersOn(t *testing.T) {
	tree := viewtest.HostileTree()
	for name, write := range map[string]func(io.Writer) error{
		"text":         func(w io.Writer) error { return Text(w, tree, Options{Width: 1000}) },
		"json":         func(w io.Writer) error { return JSON(w, tree, Options{}) },
		"verdict":      Verify(tree).Text,
		"verdict json": Verify(tree).JSON,
	} {
		var out strings.Builder
		require.NoError(t, write(&out))
		assert.Contains(t, out.String(), `[31m\u009b2J\u202e\n`, name)
		assert.Equal(t, -1, strings.IndexFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsGraphic(r) }), name)
	}
}

func TestColourLeavesTheLayoutAlone(t *testing.T) {
	failed := row{branch: "└─ ", cells: [columnCount]string{columnAgent: "b", columnOutcome: "failed"}, style: styleRed}
	l := fit([]row{failed}, defaultWidth)
	assert.Equal(t, "└─ b   failed\n", l.format(failed, false))
	assert.Equal(t, "\x1b[2m└─ \x1b[0m\x1b[31mb   failed\x1b[0m\n", l.format(failed, true))
}

func TestWriteErrorIsReturned(t *testing.T) {
	reader, writer := io.Pipe()
	require.NoError(t, reader.Close())
	require.ErrorIs(t, Text(writer, viewtest.Mixed(), Options{}), io.ErrClosedPipe)
	require.ErrorIs(t, JSON(writer, viewtest.Mixed(), Options{}), io.ErrClosedPipe)
}

func TestFormatDuration(t *testing.T) {
	for d, want := range map[time.Duration]string{
		0: "0ms", 999 * time.Millisecond: "999ms", 1240 * time.Millisecond: "1.2s", 59960 * time.Millisecond: "1m00s",
		61 * time.Second: "1m01s", 49*time.Hour + 5*time.Minute: "49h05m",
	} {
		assert.Equal(t, want, formatDuration(d))
	}
}

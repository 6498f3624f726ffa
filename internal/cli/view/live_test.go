package view

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

var liveNow = viewtest.Origin.Add(75 * time.Second)

// atWork has a root and a grandchild that are running, and three agents that have ended.
func atWork() []*agenttree.Session {
	root := viewtest.Root("01a2cdc9-root")
	deep := viewtest.Spawn(viewtest.Spawn(root, "a"), "a1")
	viewtest.Fail(viewtest.Spawn(root, "b"), event.Cause{Type: "rate_limited", HTTPStatus: 429})
	viewtest.Spawn(root, "c")
	root.AwaitsModelSince, deep.Steps = liveNow.Add(-3*time.Second), deep.Steps[:2]
	for _, agent := range []*agenttree.Agent{root, deep} {
		agent.Outcome, agent.Steps[0].Outcome, agent.Steps[0].Open = "incomplete", "incomplete", true
	}
	tree := viewtest.Tree(viewtest.Session(root))
	tree.Sessions[0].Project = "shop"
	tree.Derive(viewtest.Prices, liveNow)
	return tree.Sessions
}

func TestLiveShowsWhatEachAgentDoesAndCosts(t *testing.T) {
	title := func(string) string { return "Fix the checkout" }
	assert.Equal(t, strings.TrimSpace(`
2 agents running · q quits                                                                     $0.07
AGENT                     DOING                                      FOR    TIME  MODEL         COST

shop · Fix the checkout · dc9-root                                                             $0.07
/root                     asking the model                            3s   1m15s  gpt-test     $0.01
├─ /root/a                completed                                           4s  gpt-test     $0.01
│  └─ /root/a1            in a tool or a wait                      1m12s   1m13s  gpt-test     $0.01
├─ /root/b                failed: rate limited, HTTP 429                      4s  gpt-test     $0.01
└─ /root/c                completed                                           4s  gpt-test     $0.01
`), strings.Join(Live(Moment{Sessions: atWork(), Title: title, Now: liveNow}, Screen{Columns: 100, Lines: 24}), "\n"))

	assert.Equal(t, strings.TrimSpace(`
2 agents running · q quits                             $0.07
AGENT                  DOING                   FOR      COST

shop · Fix the checkout · dc9-root                     $0.07
/root                  asking the model         3s     $0.01
└─ /root/a             completed                       $0.01
   └─ /root/a1         in a tool or a wait   1m12s     $0.01
and 2 finished agents                                  $0.03
`), strings.Join(Live(Moment{Sessions: atWork(), Title: title, Now: liveNow}, Screen{Columns: 60, Lines: 8}), "\n"))
}

func TestASilentTurnStaysWhileAPersonMayBeAsked(t *testing.T) {
	after := func(silence time.Duration, unattended bool) (*agenttree.Session, string) {
		sessions := atWork()
		sessions[0].Tops[0].AwaitsModelSince, sessions[0].Tops[0].Unattended = time.Time{}, unattended
		(&agenttree.Tree{Sessions: sessions}).Derive(viewtest.Prices, liveNow.Add(silence))
		at := Moment{Sessions: sessions, Title: func(string) string { return "" }, Now: liveNow.Add(silence)}
		return sessions[0], strings.Join(Live(at, Screen{Columns: 100, Lines: 24}), "\n")
	}
	session, text := after(20*time.Minute, false)
	assert.True(t, session.Silent)
	assert.Regexp(t, `(?s)^0 agents running · 2 silent.*/root/a1 +may be asking you +21m\d\ds +21m13s`, text)
	session, _ = after(20*time.Minute, true)
	assert.False(t, session.Silent, "exec asks nobody")
	session, _ = after(agenttree.WaitsForPerson, false)
	assert.False(t, session.Silent)
}

func TestLiveFitsAnyScreenAndKeepsNamesText(t *testing.T) {
	hostile := viewtest.HostileTree().Sessions[0]
	title := func(string) string { return "日本語 " + viewtest.Hostile }
	for _, sessions := range [][]*agenttree.Session{nil, atWork(), {hostile}, viewtest.Bushy(40, 1).Sessions} {
		for _, columns := range []int{1, 10, 39, 40, 61, 80, 200} {
			for _, height := range []int{1, 2, 3, 7, 50} {
				lines := Live(Moment{Sessions: sessions, Title: title, Now: liveNow}, Screen{Columns: columns, Lines: height})
				require.NotEmpty(t, lines)
				require.LessOrEqual(t, len(lines), height)
				for _, line := range lines {
					require.LessOrEqual(t, cellWidth.StringWidth(line), columns, line)
					require.NotRegexp(t, `[\p{Cc}\p{Cf}]`, line)
				}
			}
		}
	}
}

//go:build browser

package ui

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/usage"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/cli/why"
	"github.com/spawnlink/otelcol-codex/internal/testkit/browsertest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// noon is that of some days ago.
func noon(daysAgo int) time.Time {
	year, month, day := time.Now().Date()
	return time.Date(year, month, day-daysAgo, 12, 0, 0, 0, time.Local)
}

// work adds calls from one number up to another to a session's transcript, on some day.
func (s *server) work(session, project string, day time.Time, from, to int) {
	run := codextest.Session{Root: session, Start: day, TurnCalls: 1}
	run.Append(s.t, s.codexHome, string(bytes.ReplaceAll([]byte(run.Lines(from, to)), []byte("/shop"), []byte("/"+project))))
}

// usageSays returns each name and cost that `usage` has, the dearest first, and the total.
func usageSays(t *testing.T, by string, flags ...string) (names, costs []string, total string) {
	t.Helper()
	var printed bytes.Buffer
	command := usage.Command()
	command.SetArgs(append(flags, "--json", "--by", by))
	command.SetOut(&printed)
	require.NoError(t, command.ExecuteContext(t.Context()))
	var report struct {
		Rows  []map[string]any
		Total map[string]any
	}
	require.NoError(t, json.Unmarshal(printed.Bytes(), &report))
	for _, row := range report.Rows {
		names, costs = append(names, fmt.Sprint(row[by])), append(costs, view.FormatUSD(row["cost_usd"].(float64)))
	}
	return names, costs, view.FormatUSD(report.Total["cost_usd"].(float64))
}

func TestEveryFigureUnderAPeriodEqualsUsage(t *testing.T) {
	s := startWithTranscripts(t)
	s.work("resumed", "p0", noon(16), 0, 400)
	s.work("resumed", "p0", noon(1), 400, 402)
	s.work("ancient", "p0", noon(60), 0, 5)
	// The later a project is in this list, the more it cost yesterday, and the less in the month.
	for n := 1; n < 8; n++ {
		s.work(fmt.Sprint("old", n), fmt.Sprint("p", n), noon(7+n%3), 0, 200-20*n)
		s.work(fmt.Sprint("new", n), fmt.Sprint("p", n), noon(1), 0, 2+3*n)
	}
	b := s.open()
	b.Await("#live", "Live")
	b.Click("#splits a:last-child")
	b.Click("#order-cost a")
	for choice, flags := range map[string][]string{
		"Yesterday":  {"--since=yesterday", "--until=today"},
		"Last week":  {"--since=last-week", "--until=week"},
		"This month": {"--since=month"},
		"Last month": {"--since=last-month", "--until=month"},
		"30 days":    {"--since=30d"},
	} {
		b.Click(fmt.Sprintf("#ranges [data-key=%q]", choice))
		_, costs, total := usageSays(t, "session", flags...)
		b.Await("#sessions .cost", costs...)
		assert.Equal(t, total, b.Text("#list-figures dd"), choice)
		names, costs, _ := usageSays(t, "project", flags...)
		for i := range names {
			assert.Contains(t, b.Texts("#series li"), names[i]+costs[i], choice)
		}
	}
	b.Click("#ranges [data-key=Yesterday]")
	b.Await("#series li:last-child", "p0$0.02")
	assert.Equal(t, "5m57s", b.Text("#sessions [data-key=resumed] .time"), "the days between its turns are left out")
	b.Screenshot("yesterday")

	b.Press("/p7 EXEC_command", kb.Enter)
	b.Await("#sessions .name", "Session new7")
	b.Press(kb.ArrowLeft)
	b.Await("#list-notes p", "No session matches.")

	b.Visit(s.address.String() + "#day=" + noon(60).Format(time.DateOnly))
	_, costs, _ := usageSays(t, "session", "--until="+noon(59).Format(time.DateOnly))
	b.Await("#sessions .cost", costs...)
	assert.Equal(t, costs[0], b.Text("#list-figures dd"))
}

func TestDatesAndTheLegendNarrowALongSessionAsUsageDoes(t *testing.T) {
	s := startWithTranscripts(t)
	// A week ago, this session was at work.
	codextest.Workday{Start: time.Now().AddDate(0, 0, -7).Add(-2 * time.Hour), Subagents: 3}.Write(t, s.codexHome)
	for n := range 12 {
		s.work(fmt.Sprint("s", n), fmt.Sprint("p", n), noon(3), 0, 1+n)
	}
	b := s.open()
	b.Await("#list-figures [data-key=Sessions] dd", "13")

	b.Click("#ranges [data-key='7 days']")
	b.Await("#list-figures div:first-child dt", "Cost, last 7 days")
	_, _, whole := usageSays(t, "session")
	assert.NotEqual(t, whole, b.Text("#list-figures dd"), "it begins at this time of day, as --since 7d does")
	assert.Len(t, b.Texts("#sessions a"), 13)

	b.Click("#splits a:last-child")
	b.Await("#series li:last-child", "p0$0.01")
	b.Click("#series li:last-child a")
	b.Await(projects, "p0")
	assert.Equal(t, "$0.01", b.Text("#list-figures dd"))
	assert.Len(t, b.Texts("#series li"), 13)
	b.Click("#narrowed a")

	first, last := noon(9).Format(time.DateOnly), noon(5).Format(time.DateOnly)
	for field, day := range map[string]time.Time{"first-day": noon(9), "last-day": noon(5)} {
		browsertest.Evaluate[bool](b, fmt.Sprintf(`(document.getElementById(%q).focus(), true)`, field))
		b.Press(day.Format("01022006"))
	}
	b.Await(projects, "shop")
	_, _, total := usageSays(t, "session", "--since="+first, "--until="+noon(4).Format(time.DateOnly))
	b.Await("#list-figures div:first-child dd", total)
	assert.Equal(t, last, browsertest.Evaluate[string](b, `document.getElementById("last-day").value`))
}

func TestThePartsOfAPeriodAreThoseOfWhy(t *testing.T) {
	s := startWithTranscripts(t)
	// It works through midnight.
	codextest.Workday{Start: noon(3).Add(9 * time.Hour), Subagents: 3}.Write(t, s.codexHome)
	b := s.open()
	b.Await(projects, "shop")
	b.Click("#period-parts summary")
	day := noon(2).Format(time.DateOnly)
	for address, since := range map[string]string{"since=all": "2020-01-01", "day=" + day: day} {
		var printed bytes.Buffer
		command := why.Command()
		command.SetArgs([]string{"--json", "--since", since})
		command.SetOut(&printed)
		require.NoError(t, command.ExecuteContext(t.Context()))
		var report struct{ Parts map[string]float64 }
		require.NoError(t, json.Unmarshal(printed.Bytes(), &report))

		browsertest.Evaluate[string](b, fmt.Sprintf("location.hash = %q", address))
		for _, part := range []string{"tool_output", "cache_misses", "start", "output"} {
			b.Await("#period-table [data-key="+part+"] b", view.FormatUSD(report.Parts[part]))
		}
	}
	b.Screenshot("parts")
}

func TestChoosingADayKeepsTheFocus(t *testing.T) {
	s := startWithTranscripts(t)
	s.work("old", "shop", noon(3), 0, 1)
	b := s.open()
	b.Await(projects, "shop")
	focused := func() string { return browsertest.Evaluate[string](b, `document.activeElement.dataset.key ?? ""`) }
	b.Press(kb.ArrowDown)
	require.Equal(t, "old", focused())

	b.Press(kb.ArrowLeft)
	b.Await("#list-notes p", "No session in this time.")
	chosen := browsertest.Evaluate[string](b, `document.querySelector("#days [aria-current=true]").dataset.key`)
	assert.Equal(t, chosen, focused(), "the row that had it is gone")
	b.Click("#days [data-key='" + noon(4).Format(time.DateOnly) + "']")
	assert.Equal(t, noon(4).Format(time.DateOnly), focused())
	b.Press(kb.ArrowRight)
	b.Await(projects, "shop")
	assert.Equal(t, noon(3).Format(time.DateOnly), focused())
}

func TestATotalHasTheMarksOfUsageAndExplainsThem(t *testing.T) {
	s := startWithTranscripts(t)
	run := codextest.Session{Root: "torn", Start: noon(1), TurnCalls: 1}
	noTier := strings.Replace(run.Lines(0, 1), "thread_settings_applied", "other", 1)
	run.Append(t, s.codexHome, noTier+"{\"timestamp\":\n"+run.Lines(1, 2))
	b := s.open()
	b.Await("#list-figures div:first-child dd", "~$0.02+")
	assert.Equal(t, "~ is an estimate · + leaves out some calls", b.Text("#marks"))
	b.Click("#marks")
	reasons := strings.Join(b.Texts("#why-inexact p"), " ")
	assert.Contains(t, reasons, "the history has only part of 1 session")
	assert.Contains(t, reasons, "A cost with ~ is an estimate")
}

func TestBackAndReloadKeepTheRowAndTheScrollPosition(t *testing.T) {
	s := startWithTranscripts(t)
	for n := range 130 {
		s.work(fmt.Sprint("s", n), "shop", noon(1).Add(-time.Duration(n)*time.Minute), 0, 1)
	}
	b := s.open()
	b.Await("#more", "Show more of 130")
	b.Click("#ranges [data-key='7 days']")
	b.Travel(-1)
	assert.Positive(t, b.Box("#list-figures").Y, "the totals are in sight")

	const row = "#sessions [data-key=s120]"
	b.Click("#more")
	b.Point("#search")
	browsertest.Evaluate[bool](b, `(document.querySelector("`+row+`").scrollIntoView({block: "center"}), true)`)
	place := b.Box(row)
	b.Click(row)
	for name, goBack := range map[string]func(){"Back": func() { b.Travel(-1) }, "home": func() { b.Click("#home") }, "reload": func() { b.Travel(-1); b.Reload() }} {
		b.Await(".turn-line .number", "1")
		goBack()
		b.Await("#sessions :focus .name", "Session s120")
		assert.Equal(t, place, b.Box(row), name)
		b.Press(kb.Enter)
	}
}

func TestALinkToAStepOutlastsItsSessionsGrowth(t *testing.T) {
	s := startWithTranscripts(t)
	began := time.Now().Add(-2 * time.Hour)
	run := codextest.Session{Root: "root", Start: began, TurnCalls: 10}
	run.Append(t, s.codexHome, run.Lines(0, 1)+run.Lines(5, 7))
	b := s.open()
	b.Await(projects, "shop")
	b.Click("#sessions a")
	b.Await("#agent-name h2", "1 turn · 3 tool calls")
	b.Click(".item:nth-child(6) .model")
	address, started := b.Address(), b.Text("[data-key=Started]")

	// Calls that were missing come before the one that is linked to.
	(codextest.Session{Root: "root (1)"}).Append(t, s.codexHome, run.Lines(0, 5))
	b.Await("#agent-name h2", "1 turn · 7 tool calls")
	b.Visit(address)
	b.Await("#agent-name h2", "1 turn · 7 tool calls")
	assert.Equal(t, address, b.Address())
	assert.Equal(t, started, b.Text("[data-key=Started]"))

	const session = "#session=root&agent=root&step="
	b.Visit(fmt.Sprintf("%s%sturn.@%d", s.address, session, began.UnixMilli()+300))
	b.Await("[data-key='Turn ID'] dd", "root turn 0")
	b.Visit(s.address.String() + session + "model.1.1@5")
	b.Await("#trouble", "The step that this link names is not on the page.")
	b.Visit(s.address.String() + "#session=root&agent=gone")
	b.Await("#trouble", "This session has no agent gone.")
}

func TestARunThatFallsSilentStopsRunningInAnOpenPage(t *testing.T) {
	s := startWithTranscripts(t)
	run := codextest.Session{Root: "root", Start: time.Now().Add(4*time.Second - agenttree.RunningWindow), TurnCalls: 10}
	run.Append(t, s.codexHome, run.Lines(0, 1))
	b := s.open()
	b.Await("#sessions .problems", "incomplete")
}

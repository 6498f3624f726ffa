package history_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

var seedsPerHome = flag.Uint64("seeds", 2, "how many ways to spoil each home")

// requireAsFresh holds the history against one that reads the home for the first time.
func (l *laptop) requireAsFresh() {
	l.t.Helper()
	fresh := laptopWith(l.t, l.Home)
	fresh.unrecorded = l.unrecorded
	fresh.read()
	l.read()
	requireSameTree(l.t, wholeTree(l.t, fresh.Store), wholeTree(l.t, l.Store))
	require.Equal(l.t, usage(l.t, fresh.Store).Total.Tokens, usage(l.t, l.Store).Total.Tokens)
	require.Equal(l.t, usage(l.t, fresh.Store).Total.Cost.Partial, usage(l.t, l.Store).Total.Cost.Partial)
}

// writeOld writes a file that nothing has touched for long. All such files have one time.
func (l *laptop) writeOld(path, text string) {
	l.write(path, text)
	longAgo := time.Date(2025, time.March, 1, 0, 0, 0, 0, time.UTC)
	require.NoError(l.t, os.Chtimes(path, longAgo, longAgo))
}

// unpack returns the home's transcripts by path, and leaves none of them compressed.
func (l *laptop) unpack() map[string]string {
	texts := map[string]string{}
	for _, path := range l.Files(l.t) {
		plain := strings.TrimSuffix(path, ".zst")
		texts[plain] = readText(l.t, path)
		require.NoError(l.t, os.Remove(path))
		l.write(plain, texts[plain])
	}
	return texts
}

// spoil does one of the things that happen to files, or nothing, and says which.
func (l *laptop) spoil(random *rand.Rand, path, text string) string {
	at := random.IntN(len(text) - 1)
	switch random.IntN(6) {
	case 0:
		if strings.Contains(filepath.Base(path), "_") {
			break // Nothing names the file that a revert begins.
		}
		require.NoError(l.t, os.RemoveAll(path))
		return "lost"
	case 1:
		// A file that is cut exactly between two lines is like one that is still being written.
		l.writeOld(path, strings.TrimRight(text[:at], "}\n"))
		return fmt.Sprint("cut at ", at)
	case 2:
		end := min(at+4096, len(text))
		l.writeOld(path, text[:at]+strings.Repeat("\x00", end-at)+text[end:])
		return fmt.Sprint("zeroed at ", at)
	}
	l.writeOld(path, text)
	return "whole"
}

// someRecords returns what may be left of a run's telemetry, and says what that is.
func someRecords(random *rand.Rand, all []capture.Request) (kept []capture.Request, kind string) {
	from := random.IntN(len(all) + 1)
	to := from + random.IntN(len(all)+1-from)
	kinds := []struct {
		name  string
		keeps func(request int, isLog bool) bool
	}{
		{"all", func(int, bool) bool { return true }},
		{"logs", func(_ int, isLog bool) bool { return isLog }},
		{"spans", func(_ int, isLog bool) bool { return !isLog }},
		{"an outage", func(i int, _ bool) bool { return i < from || i >= to }},
		{"a stretch", func(i int, _ bool) bool { return i >= from && i < to }},
		{"nine in ten", func(int, bool) bool { return random.IntN(10) > 0 }},
		{"one in ten", func(int, bool) bool { return random.IntN(10) == 0 }},
	}
	chosen := kinds[random.IntN(len(kinds))]
	for i, request := range all {
		own := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
		request.Logs.CopyTo(own.Logs)
		request.Traces.CopyTo(own.Traces)
		for _, resource := range own.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				scope.LogRecords().RemoveIf(func(plog.LogRecord) bool { return !chosen.keeps(i, true) })
			}
		}
		for _, resource := range own.Traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				scope.Spans().RemoveIf(func(ptrace.Span) bool { return !chosen.keeps(i, false) })
			}
		}
		kept = append(kept, own)
	}
	return kept, chosen.name
}

// requireTrueOrMarked holds each agent's tokens against the truth. A mark is due in the sessions of which some transcript is left:
// with none, nothing may tell that records are missing. Nor does anything name a side thread whose file is lost.
func (l *laptop) requireTrueOrMarked(agents map[string]*agenttree.Agent, story string) {
	l.t.Helper()
	witnessed := map[string]bool{}
	for _, want := range l.Truth.Agents {
		hasFile := slices.ContainsFunc(l.Files(l.t), func(path string) bool { return strings.Contains(path, want.ID) })
		witnessed[want.Session] = witnessed[want.Session] || (hasFile && want.Scope != "internal")
	}
	total := usage(l.t, l.Store).Total.Cost
	for _, want := range l.Truth.Agents {
		var got int64
		isMarked := total.Partial
		if agent := agents[want.ID]; agent != nil {
			got = agent.Own.Input
			// One that nothing ties to its session does not get that session's mark.
			isAdrift := agent.SessionID != want.Session
			isMarked = agent.OwnCost.Partial || agent.OwnCost.Unmetered > 0 || agent.UsageUnknown || (isAdrift && total.Partial)
		}
		require.LessOrEqual(l.t, got, want.InputTokens, "%s is too high: %s", want.Label, story)
		if got < want.InputTokens && witnessed[want.Session] && want.Scope != "internal" {
			require.True(l.t, isMarked, "%s has %d of %d tokens, and no mark: %s", want.Label, got, want.InputTokens, story)
		}
	}
}

func (l *laptop) requireNoLess(before, after map[string]*agenttree.Agent, story string) {
	l.t.Helper()
	for _, want := range l.Truth.Agents {
		if had := before[want.ID]; had != nil && had.Own.Input > 0 {
			require.Contains(l.t, after, want.ID, story)
			require.GreaterOrEqual(l.t, after[want.ID].Own.Input, had.Own.Input, "%s has lost tokens: %s", want.Label, story)
		}
	}
}

// Parts of both sources are lost, cut or zeroed. Either source comes first, and the rest of the files come late.
func TestATotalIsTrueOrLowerAndMarkedAndNeverFalls(t *testing.T) {
	forEachHome(t, func(t *testing.T, home *laptop) {
		t.Helper()
		name := strings.SplitN(t.Name(), "/", 2)[1]
		seeds := *seedsPerHome
		if len(home.Requests) > 0 {
			seeds *= 3
		}
		for seed := range seeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				random := rand.New(rand.NewPCG(seed, xxhash.Sum64String(name)))
				l := home.again(t)
				texts := l.unpack()
				records, story := someRecords(random, l.Requests)
				telemetryFirst := random.IntN(2) == 0
				var known map[string]*agenttree.Agent
				add := func(what string, agents map[string]*agenttree.Agent) {
					story += "; " + what
					l.requireTrueOrMarked(agents, story)
					l.requireNoLess(known, agents, story)
					known = agents
				}

				if telemetryFirst {
					historytest.Record(t, l.path, records...)
					known = l.agents()
				}
				var fates []string
				for _, path := range l.Files(t) {
					fates = append(fates, path[len(path)-12:]+" "+l.spoil(random, path, texts[path]))
				}
				add(strings.Join(fates, ", "), l.read())
				if !telemetryFirst {
					historytest.Record(t, l.path, records...)
					add("then telemetry", l.read())
				}
				for path, text := range texts {
					l.write(path, text)
				}
				add("then the whole files", l.read())
				assert.True(t, !l.isPartial() || strings.Contains(name, "migrated") || strings.Contains(name, "memories"), story)
			})
		}
	})
}

// logsOf returns the first few logs that name an agent as their thread.
func logsOf(requests []capture.Request, agent string, limit int) (kept []capture.Request) {
	for _, request := range requests {
		own := capture.Request{Logs: plog.NewLogs(), Traces: ptrace.NewTraces()}
		request.Logs.CopyTo(own.Logs)
		for _, resource := range own.Logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				scope.LogRecords().RemoveIf(func(record plog.LogRecord) bool {
					thread, named := record.Attributes().Get("conversation.id")
					if !named || thread.Str() != agent {
						return true
					}
					limit--
					return limit < 0
				})
			}
		}
		kept = append(kept, own)
	}
	return kept
}

func TestTelemetryStandsInForAMissingTranscriptOnlyIfItIsWhole(t *testing.T) {
	l := newLaptop(t, "0.177.4/service-approvals-v2")
	child := l.Truth.Agent("a")
	require.NoError(t, os.Remove(l.File(t, "a")))
	for logs := range 12 {
		historytest.Record(t, l.path, logsOf(l.Requests, child.ID, logs)...)
		assert.True(t, l.agent("root").OwnCost.Partial, "with %d logs", logs)
	}
	historytest.Record(t, l.path, l.Requests...)
	l.requireTruth()
	assert.False(t, l.isPartial())
}

func TestMigratedTranscriptsTakeNothingFromTheLogs(t *testing.T) {
	l := newLaptop(t, "0.144.5/migrated-v1")
	historytest.Record(t, l.path, slices.DeleteFunc(slices.Clone(l.Requests), func(r capture.Request) bool { return !r.IsLogs() })...)
	agents := l.read()
	for _, want := range l.Truth.Agents {
		assert.Equal(t, want.InputTokens, agents[want.ID].Own.Input, want.Label)
	}
}

// oldThread writes a transcript as old releases did: a fork repeats its source's turns, with their usage.
// Turn n has one call, whose input is n+1 thousand tokens.
type oldThread struct {
	id, source string
	turns      []int
	turnID     func(n int) string
}

func (o oldThread) write(l *laptop) (path string) {
	var text strings.Builder
	add := func(n int, kind, payload string) {
		at := noon.Add(time.Duration(n) * time.Minute).Format(time.RFC3339)
		fmt.Fprintf(&text, `{"timestamp":%q,"type":%q,"payload":{%s}}`+"\n", at, kind, payload)
	}
	add(0, "session_meta", fmt.Sprintf(`"id":%q,"forked_from_id":%q,"source":"cli"`, o.id, o.source))
	total := 0
	for _, n := range o.turns {
		input := (n + 1) * 1000
		total += input
		add(n, "event_msg", fmt.Sprintf(`"type":"task_started","turn_id":%q`, o.turnID(n)))
		add(n, "event_msg", fmt.Sprintf(`"type":"token_count","info":{"total_token_usage":{"input_tokens":%d},`+
			`"last_token_usage":{"input_tokens":%d}}`, total, input))
		add(n, "event_msg", `"type":"task_complete","last_agent_message":"done"`)
	}
	path = filepath.Join(l.Dir, "sessions", "rollout-"+o.id+".jsonl")
	l.write(path, text.String())
	return path
}

func TestTurnsThatOnlyTheForksOfADeletedThreadHaveAreNotTheirs(t *testing.T) {
	madeAt := func(n int) string { return fmt.Sprintf("01a2cdc9-%04d-7000-8000-000000000000", n) }
	for name, test := range map[string]struct {
		turnID func(n int) string
		forks  int
	}{
		"one fork, and IDs that tell the time": {func(n int) string { return madeAt(10*n + 5) }, 1},
		"two forks, and IDs that do not":       {func(n int) string { return fmt.Sprint("turn", n) }, 2},
		"two forks, and no IDs":                {func(int) string { return "" }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t, "0.177.4/killed-v2")
			require.NoError(t, os.RemoveAll(l.Dir))
			source := oldThread{id: madeAt(0), turns: []int{0}, turnID: test.turnID}
			path := source.write(l)
			l.read()
			require.NoError(t, os.Remove(path))
			for n := 2; n < 2+test.forks; n++ {
				oldThread{id: madeAt(10 * n), source: source.id, turns: []int{0, 1, n}, turnID: test.turnID}.write(l)
			}
			agents := l.read()
			for n := 2; n < 2+test.forks; n++ {
				assert.EqualValues(t, (n+1)*1000, agents[madeAt(10*n)].Own.Input)
				assert.False(t, agents[madeAt(10*n)].OwnCost.Partial)
			}
			assert.EqualValues(t, 1000, agents[source.id].Own.Input)
			assert.True(t, agents[source.id].OwnCost.Partial)

			source.turns = []int{0, 1}
			source.write(l)
			assert.EqualValues(t, 3000, l.read()[source.id].Own.Input)
			assert.False(t, l.isPartial())
		})
	}
}

func TestWhatLowersATotalMarksIt(t *testing.T) {
	const id = "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2"
	text := codextest.Session{Root: id, Start: noon, TurnCalls: 20}.Lines(0, 20)
	output := strings.Index(text, `"call_id":"`+id+` call 3","output"`)
	for name, spoilt := range map[string]string{
		"a zeroed page that begins in a tool's output": text[:output] + strings.Repeat("\x00", 4096) + text[output+4096:],
		"a zeroed end":                   text[:output] + strings.Repeat("\x00", 4096),
		"an empty file":                  "",
		"a torn last line":               text[:output],
		"times that cannot be read":      strings.ReplaceAll(text, `"timestamp":"20`, `"timestamp":"x0`),
		"one time that cannot be read":   strings.Replace(text, `02.502Z`, `02,502`, 1),
		"times from beyond what is kept": strings.ReplaceAll(text, `"timestamp":"20`, `"timestamp":"99`),
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t, "0.177.4/killed-v2")
			require.NoError(t, os.RemoveAll(l.Dir))
			path := filepath.Join(l.Dir, "sessions", "rollout-"+id+".jsonl")
			l.writeOld(path, spoilt)
			l.read()
			since := history.UsageQuery{Since: time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)}
			got, err := l.Usage(t.Context(), since, price.Table{})
			require.NoError(t, err)
			assert.True(t, got.Total.Cost.Partial)
			if len(spoilt) == len(text) && !strings.Contains(spoilt, "\x00") {
				assert.Equal(t, 20, got.Total.Cost.Calls(), "a call with no time still counts")
			}

			l.write(path, text)
			l.requireAsFresh()
			assert.False(t, l.isPartial())
		})
	}
}

func TestALineThatIsBeingWrittenMarksNothingUntilItIsOld(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	path := l.File(t, "root")
	l.write(path, l.text("root")+`{"timestamp":"20`)
	l.write(filepath.Join(l.Dir, "sessions", "rollout-01a2cdc9-12f3-74c0-9931-cc1e5d013fc2.jsonl"), "")
	// A time a little ahead keeps them young on a slow machine.
	soon := time.Now().Add(9 * time.Second)
	for _, path := range l.Files(t) {
		require.NoError(t, os.Chtimes(path, soon, soon))
	}
	l.requireTruth()
	assert.False(t, l.isPartial())

	l.writeOld(path, l.text("root"))
	l.requireTruth()
	assert.Equal(t, 1, usage(t, l.Store).Partial)
}

func TestAFolderThatCannotBeReadMarksEveryTotalWhileThatLasts(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	// Unlike a mode, a link to itself also stops a test that runs as root.
	folder := filepath.Join(l.Dir, "archived_sessions")
	if err := os.Symlink(folder, folder); err != nil {
		t.Skip(err)
	}
	l.requireTruth()
	got := usage(t, l.Store)
	assert.Equal(t, []bool{true, true, true}, []bool{got.Unread, got.Total.Cost.Partial, got.Rows[0].Cost.Partial})

	require.NoError(t, os.Remove(folder))
	l.read()
	assert.False(t, usage(t, l.Store).Total.Cost.Partial)
}

func TestAFolderThatCannotBeReadMarksTheSessionsThatMayBeInIt(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	other := codextest.Session{Root: "01a2cdc9-12f3-74c0-9931-cc1e5d013fc2", Start: noon, TurnCalls: 2}
	folder := filepath.Join(l.Dir, "archived_sessions")
	l.write(filepath.Join(folder, "rollout-"+other.Root+".jsonl"), other.Lines(0, 2))
	require.False(t, l.read()[other.Root].OwnCost.Partial)

	require.NoError(t, os.RemoveAll(folder))
	if err := os.Symlink(folder, folder); err != nil {
		t.Skip(err)
	}
	assert.True(t, l.read()[other.Root].OwnCost.Partial)
	assert.False(t, l.agent("root").OwnCost.Partial)
	assert.True(t, l.HasUnreadRecords())
}

func TestAHistoryThatCannotGrowMarksWhatItLeavesOut(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	path, text := l.File(t, "b"), l.text("b")
	l.write(path, text[:strings.LastIndex(text[:strings.LastIndex(text, "token_usage_record")], "\n")+1])
	require.False(t, l.agent("b").OwnCost.Partial)

	l.ask(`CREATE TRIGGER no_room BEFORE INSERT ON chunk BEGIN SELECT raise(FAIL, 'database or disk is full'); END`)
	l.write(path, text)
	child := l.agent("b")
	assert.Less(t, child.Own.Input, l.Truth.Agent("b").InputTokens)
	assert.True(t, child.OwnCost.Partial)
	assert.True(t, usage(t, l.Store).Total.Cost.Partial)

	l.ask(`DROP TRIGGER no_room`)
	l.requireAsFresh()
}

func TestTelemetryDoesNotHideTheTurnsThatBothSourcesLack(t *testing.T) {
	s := codextest.Session{Root: "root", Start: noon, TurnCalls: 5}
	whole := s.Lines(0, 10)
	firstUsage := strings.Index(whole, "token_usage_record")
	otherSize := strings.Replace(s.Lines(0, 2), `"input_tokens":`, `"input_tokens":1`, 1)
	logs := slices.DeleteFunc(s.Calls(0, 3), func(r codextest.Record) bool { return r.Name != "" })
	for name, test := range map[string]struct {
		text    string
		records []codextest.Record
	}{
		"a file cut in the one turn that was heard":    {whole[:firstUsage], s.Calls(0, 5)},
		"zeros for all the usage of a turn half heard": {whole[:firstUsage] + "\x00\x00\n", logs},
		"a turn of which each has other calls":         {otherSize, logs},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLaptop(t, "0.177.4/killed-v2")
			require.NoError(t, os.RemoveAll(l.Dir))
			historytest.Record(t, l.path, codextest.Requests(test.records...)...)
			alone := l.agents()["root"]
			require.False(t, alone.OwnCost.Partial)
			l.writeOld(filepath.Join(l.Dir, "sessions", "rollout-root.jsonl"), test.text)
			both := l.read()["root"]
			assert.True(t, both.OwnCost.Partial)
			assert.GreaterOrEqual(t, both.Own.Input, alone.Own.Input)
		})
	}
}

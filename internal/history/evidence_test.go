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
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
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

// writeOld writes a file that nothing has touched for a day.
func (l *laptop) writeOld(path, text string) {
	l.write(path, text)
	yesterday := time.Now().AddDate(0, 0, -1)
	require.NoError(l.t, os.Chtimes(path, yesterday, yesterday))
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
			isMarked = agent.OwnCost.Partial || agent.OwnCost.Unmetered > 0 || agent.UsageUnknown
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

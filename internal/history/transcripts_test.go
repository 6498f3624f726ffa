package history_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// laptop is a history beside a home of Codex's.
type laptop struct {
	capture.Home
	*history.Store
	t          *testing.T
	path       string
	unrecorded history.UnrecordedList
	warnings   []string
}

func newLaptop(t *testing.T, home string) *laptop {
	t.Helper()
	return laptopWith(t, capture.LoadHome(t, home))
}

// again returns a laptop with a copy of the home as it is now, and no history.
func (l *laptop) again(t *testing.T) *laptop {
	t.Helper()
	home := capture.Home{Capture: l.Capture, Dir: t.TempDir()}
	require.NoError(t, os.CopyFS(home.Dir, os.DirFS(l.Dir)))
	return laptopWith(t, home)
}

func laptopWith(t *testing.T, home capture.Home) *laptop {
	t.Helper()
	l := &laptop{Home: home, t: t, path: filepath.Join(t.TempDir(), "history.db")}
	l.unrecorded = history.UnrecordedList(filepath.Join(filepath.Dir(l.path), "unrecorded"))
	l.Store = history.New(l.path, func(message string) { l.warnings = append(l.warnings, message) })
	t.Cleanup(func() { require.NoError(t, l.Close()) })
	return l
}

// read does what each command does first, and returns the agents by ID.
func (l *laptop) read() map[string]*agenttree.Agent {
	l.t.Helper()
	require.NoError(l.t, l.transcripts().Read(l.t.Context(), nil))
	return l.agents()
}

func (l *laptop) transcripts() *history.TranscriptReader {
	return l.Transcripts(history.TranscriptOptions{Homes: []string{l.Dir}, Unrecorded: l.unrecorded})
}

func (l *laptop) agents() map[string]*agenttree.Agent {
	agents := map[string]*agenttree.Agent{}
	for agent := range wholeTree(l.t, l.Store).Agents() {
		agents[agent.ID] = agent
	}
	return agents
}

func (l *laptop) agent(label string) *agenttree.Agent { return l.read()[l.Truth.Agent(label).ID] }

func (l *laptop) text(label string) string { return readText(l.t, l.File(l.t, label)) }

func (l *laptop) write(path, text string) {
	require.NoError(l.t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(l.t, os.WriteFile(path, []byte(text), 0o600))
}

func readText(t *testing.T, path string) string {
	t.Helper()
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	decoded, err := jsonlines.Decode(bytes.NewReader(file))
	require.NoError(t, err)
	var text bytes.Buffer
	_, err = text.ReadFrom(decoded)
	require.NoError(t, err)
	return text.String()
}

// requireTruth excuses what the transcripts lack from being known, and never from being right.
func (l *laptop) requireTruth() {
	l.t.Helper()
	agents, total := l.read(), int64(0)
	for _, want := range l.Truth.Agents {
		got, lacks := agents[want.ID], func(field string) bool { return slices.Contains(want.NotInHome, field) }
		if lacks("agent_id") {
			continue
		}
		require.NotNil(l.t, got, want.Label)
		if want.Scope != "internal" {
			assert.Equal(l.t, [2]string{want.Session, want.Parent}, [2]string{got.SessionID, got.ParentID}, want.Label)
			assert.True(l.t, got.SpawnCallID == want.SpawnCall || lacks("spawn_tool_use_id") && got.SpawnCallID == "", want.Label)
		}
		if want.Outcome != "" {
			assert.True(l.t, got.Outcome == want.Outcome || lacks("outcome") && got.Outcome == "incomplete", "%s is %s", want.Label, got.Outcome)
		}
		if lacks("input_tokens") {
			assert.LessOrEqual(l.t, got.Own.Input, want.InputTokens, want.Label)
			assert.True(l.t, got.Own.Input == want.InputTokens || got.OwnCost.Partial || got.OwnCost.Unmetered > 0, "%s is too low in silence", want.Label)
			continue
		}
		assert.Equal(l.t, [3]int64{want.InputTokens, want.CachedTokens, want.OutputTokens}, [3]int64{got.Own.Input, got.Own.Cached, got.Own.Output}, want.Label)
		if want.CostUSD != nil && !got.OwnCost.Estimated {
			assert.InDelta(l.t, *want.CostUSD, got.OwnCost.USD, 1e-6, want.Label)
		}
	}
	for _, agent := range agents {
		total += agent.Own.Input + agent.Background.Input
	}
	assert.Equal(l.t, total, usage(l.t, l.Store).Total.Tokens.Input)
}

func (l *laptop) isPartial() bool { return usage(l.t, l.Store).Partial > 0 }

func forEachHome(t *testing.T, test func(*testing.T, *laptop)) {
	t.Helper()
	for _, name := range capture.HomeNames(t) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newLaptop(t, name))
		})
	}
}

func TestTranscriptsAloneGiveTheTruthAndNoContentIsStored(t *testing.T) {
	forEachHome(t, func(t *testing.T, l *laptop) {
		t.Helper()
		l.requireTruth()
		assert.Equal(t, strings.Contains(t.Name(), "migrated"), l.isPartial())
		assert.Empty(t, l.warnings)
		stored := strings.ReplaceAll(history.StoredText(t, l.Store), "CANARY-branch", "")
		assert.Contains(t, stored, l.Truth.Agents[len(l.Truth.Agents)-1].ID)
		assert.NotRegexp(t, "CANARY|example.com", stored)

		require.NoError(t, os.RemoveAll(l.Dir))
		l.requireTruth()
	})
}

func TestAnyPartOfTheTelemetryBesideThemCountsOnce(t *testing.T) {
	for _, name := range capture.HomeNames(t) {
		if len(capture.LoadHome(t, name).Requests) == 0 {
			continue
		}
		random := rand.New(rand.NewPCG(19, 1))
		for kind, keeps := range map[string]func(capture.Request, float64) bool{
			"all":     func(capture.Request, float64) bool { return true },
			"logs":    func(r capture.Request, _ float64) bool { return r.IsLogs() },
			"spans":   func(r capture.Request, _ float64) bool { return !r.IsLogs() },
			"outage":  func(_ capture.Request, at float64) bool { return at < 0.3 || at > 0.7 },
			"late":    func(_ capture.Request, at float64) bool { return at > 0.5 },
			"patches": func(capture.Request, float64) bool { return random.IntN(2) == 0 },
		} {
			t.Run(name+"/"+kind, func(t *testing.T) {
				l := newLaptop(t, name)
				var kept []capture.Request
				for i, request := range l.Requests {
					if keeps(request, float64(i)/float64(len(l.Requests))) {
						kept = append(kept, request)
					}
				}
				historytest.Record(t, l.path, kept...)
				require.NoError(t, l.AddOutage(t.Context(), time.Unix(0, 1), time.Now().AddDate(10, 0, 0)))
				if name == "0.144.5/migrated-v1" && kind != "all" && kind != "logs" {
					l.requireTrueOrMarked(l.read(), kind)
					return
				}
				l.requireTruth()
				assert.True(t, !l.isPartial() || strings.Contains(name, "migrated") || strings.Contains(name, "memories"), "the gap is closed")
			})
		}
	}
}

func TestEachSourceAddsWhatOnlyItKnows(t *testing.T) {
	l := newLaptop(t, "0.177.4/service-approvals-v2")
	assert.InDelta(t, 8, l.agent("root").ApprovalWait.Seconds(), 0.5)
	assert.Equal(t, "transcript", l.agent("a").Evidence)
	historytest.Record(t, l.path, l.Requests...)
	assert.Greater(t, l.agent("root").ApprovalWait, time.Second)
	assert.Equal(t, "shared_span", l.agent("a").Evidence)
	assert.Len(t, l.agent("root").Steps, len(treeOf(t, l.Requests...).Sessions[0].Tops[0].Steps))

	l = newLaptop(t, "0.153.4/service-errors-v2")
	for label, want := range map[string]event.Cause{
		"limit": {Type: event.QuotaExceeded}, "context": {Type: event.ContextWindowExceeded}, "busy": {Type: event.Overloaded},
		"policy": {Type: event.PolicyRefused}, "request": {Type: event.BadRequest, HTTPStatus: 400},
	} {
		assert.Equal(t, want, l.agent(label).Cause, label)
	}
	assert.True(t, l.agent("root").OwnCost.Estimated, "that release writes no tier")
	historytest.Record(t, l.path, l.Requests...)
	assert.False(t, l.agent("root").OwnCost.Estimated)
}

func TestSourcesThatDisagreeOnAnEdgeAreAConflict(t *testing.T) {
	l := newLaptop(t, "0.177.4/service-approvals-v2")
	l.write(l.File(t, "root"), strings.ReplaceAll(l.text("root"), l.Truth.Agent("a").SpawnCall, "call_other"))
	historytest.Record(t, l.path, l.Requests...)
	child := l.agent("a")
	assert.Equal(t, []any{agenttree.GapConflict, "", ""}, []any{child.Gap, child.ParentID, child.SpawnCallID})
}

func TestFilesThatGrowByAnyBytesGiveTheSame(t *testing.T) {
	forEachHome(t, func(t *testing.T, l *laptop) {
		t.Helper()
		random, texts := rand.New(rand.NewPCG(19, 2)), map[string]string{}
		for _, path := range l.Files(t) {
			texts[strings.TrimSuffix(path, ".zst")] = readText(t, path)
			require.NoError(t, os.Remove(path))
		}
		const rounds = 6
		for round := range rounds {
			for path, text := range texts {
				l.write(path, text[:len(text)-(len(text)/4/rounds)*(rounds-1-round)-random.IntN(100)*min(1, rounds-1-round)])
			}
			l.read()
		}
		l.requireTruth()
	})
}

func TestMovedPackedCopiedAndResavedFilesCountOnce(t *testing.T) {
	packer, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	forEachHome(t, func(t *testing.T, l *laptop) {
		t.Helper()
		steps := func() (n int) {
			for _, agent := range l.read() {
				n += len(agent.Steps)
			}
			return n
		}
		before := steps()
		for _, path := range l.Files(t) {
			name, text := strings.TrimSuffix(filepath.Base(path), ".zst"), readText(t, path)
			l.write(filepath.Join(l.Dir, "archived_sessions", name+".zst"), string(packer.EncodeAll([]byte(text), nil)))
			l.write(filepath.Join(l.Dir, "sessions", strings.Replace(name, ".jsonl", " (1).jsonl", 1)), text[:len(text)*9/10])
			l.write(filepath.Join(l.Dir, "sessions", name), "\ufeff"+strings.TrimSpace(strings.ReplaceAll(text, "\n", "\r\n")))
		}
		l.write(filepath.Join(l.Dir, "sessions", "rollout-empty.jsonl"), "")
		l.requireTruth()
		assert.Equal(t, before, steps())
	})
}

func TestAFileThatIsRewrittenKeepsWhatItHad(t *testing.T) {
	l := newLaptop(t, "0.144.5/compact-v2")
	l.read()
	// As migration does: a child's lines before its last compaction go, and a turn is made up.
	lines := slices.Collect(strings.Lines(l.text("a")))
	cut := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"type":"compacted"`) })
	madeUp := `{"timestamp":"2027-01-01T01:34:14.000Z","type":"event_msg","payload":{"type":"task_started","turn_id":"rollout-4"}}` + "\n"
	l.write(l.File(t, "a"), strings.Join(slices.Concat(lines[:1], lines[cut:cut+4], []string{madeUp}, lines[cut+4:]), ""))
	l.requireTruth()
	assert.False(t, l.isPartial())
}

func TestDamageLosesNothingElse(t *testing.T) {
	huge := `{"timestamp":"2027-01-01T01:00:00.000Z","type":"compacted","payload":{"message":"` + strings.Repeat("x\u2028", 5<<20)
	for name, damage := range map[string]struct {
		before  string
		partial bool
	}{
		"a torn line":                   {`{"timestamp":"2027-01-01T01:00:00.000Z","type":"response_item","payload":{"type":"message","con` + "\n", false},
		"a torn line with no end":       {`{"timestamp":"2027-01-01T01:00:00.000Z","type":"response_item","payload":{"type":"message","con`, false},
		"torn usage":                    {`{"timestamp":"2027-01-01T01:00:00.000Z","type":"token_usage_record","payload":{"usage":{"input_tokens":35` + "\n", true},
		"a torn line of unknown type":   {`{"timestamp":"2027-01-01T01:0`, true},
		"zeros after a crash":           {strings.Repeat("\x00", 5000), true},
		"an unknown type":               {`{"timestamp":"2027-01-01T01:00:00.000Z","type":"new","payload":[{"timestamp":"x"}]}` + "\n\n", false},
		"a line of 20 MiB":              {huge + "\"}}\n", false},
		"a line of 20 MiB that is torn": {huge, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := newLaptop(t, "0.177.4/forked-v1")
			lines := slices.Collect(strings.Lines(l.text("root")))
			i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "token_usage_record") })
			l.write(l.File(t, "root"), strings.Join(slices.Insert(lines, i, damage.before), ""))
			l.requireTruth()
			assert.Equal(t, damage.partial, l.isPartial())
		})
	}
}

func TestAnUnreadableFileIsNamedAndItsSessionPartialUntilItIsMended(t *testing.T) {
	l := newLaptop(t, "0.177.4/service-kept-v2")
	path := l.File(t, "a")
	whole, err := os.ReadFile(path)
	require.NoError(t, err)
	l.write(path, string(whole[:40]))
	for range 2 {
		child := l.agent("a")
		assert.Equal(t, []any{l.Truth.Agent("a").SpawnCall, true}, []any{child.SpawnCallID, child.UsageUnknown})
		assert.Equal(t, 1, usage(t, l.Store).Partial)
	}
	require.Len(t, l.warnings, 2)
	assert.Contains(t, l.warnings[1], path)

	l.write(path, string(whole))
	l.requireTruth()
	assert.False(t, l.isPartial())
}

func TestAForkWithoutItsSourceCountsOnlyTheTurnsThatIDsProve(t *testing.T) {
	for home, provable := range map[string]bool{"0.177.4/forked-v1": true, "0.153.4/forked-v2": true, "0.120.0/forked-v1": false} {
		l := newLaptop(t, home)
		source, text := l.File(t, "root"), l.text("root")
		require.NoError(t, os.Remove(source))
		child := l.agent("b")
		if assert.Equal(t, !provable, child.UsageUnknown, home); provable {
			assert.Equal(t, l.Truth.Agent("b").InputTokens, child.Own.Input, home)
			assert.Len(t, slices.DeleteFunc(child.Steps, func(s agenttree.Step) bool { return s.Kind != agenttree.StepTurn }), 1, home)
		}
		assert.Equal(t, []any{agenttree.GapCallUnproven, true}, []any{child.Gap, l.isPartial()}, home)
		l.write(source, text)
		l.requireTruth()
		assert.False(t, l.isPartial(), home)
	}
}

func TestAnUnrecordedRunStaysOutAlsoIfItWasReadFirst(t *testing.T) {
	for _, readFirst := range []bool{false, true} {
		l := newLaptop(t, "0.177.4/fork-v2")
		if readFirst {
			l.read()
		}
		hidden := l.Truth.Agent("f")
		require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{lineage.AgentID(hidden.ID)}, noon, noon.AddDate(10, 0, 0)))
		l.Truth.Agents = slices.DeleteFunc(l.Truth.Agents, func(a capture.Agent) bool { return a.Session == hidden.ID })
		l.requireTruth()
		assert.Len(t, l.read(), len(l.Truth.Agents))
		assert.NotContains(t, history.StoredText(t, l.Store), hidden.ID)
	}
}

func TestOnlyTheUnrecordedTurnsOfAResumedSessionStayOut(t *testing.T) {
	l := newLaptop(t, "0.177.4/killed-v2")
	require.NoError(t, os.RemoveAll(l.Dir))
	s := codextest.Session{Root: "root", Start: noon, TurnCalls: 2}
	s.Append(t, l.Dir, s.Lines(0, 6))
	require.NoError(t, l.unrecorded.Add(l.Dir, []lineage.AgentID{"root"}, noon.Add(2*time.Second)))
	// The run was killed, and last renewed its lease in its first moment.
	leases, err := filepath.Glob(string(l.unrecorded) + ".*")
	require.NoError(t, err)
	require.NoError(t, os.Chtimes(leases[0], noon, noon.Add(2*time.Second)))
	assert.Equal(t, 4, l.read()["root"].OwnCost.Calls())
}

func TestAForkTakesNeitherTheTurnsNorTheChildThatItsSourceLacks(t *testing.T) {
	for name, lose := range map[string]func(l *laptop, turn agenttree.Step){
		"unrecorded": func(l *laptop, turn agenttree.Step) {
			require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{lineage.AgentID(l.Truth.Agent("root").ID)}, turn.Start, turn.End))
		},
		"torn": func(l *laptop, turn agenttree.Step) {
			before, _, _ := strings.Cut(l.text("root"), turn.TurnID)
			l.write(l.File(t, "root"), before+"\n")
		},
	} {
		turns := slices.DeleteFunc(newLaptop(t, "0.144.5/app-fork-v2").agent("root").Steps, func(s agenttree.Step) bool { return s.Kind != agenttree.StepTurn })
		for _, lost := range turns[:2] {
			l := newLaptop(t, "0.144.5/app-fork-v2")
			lose(l, lost)
			fork := l.agent("f")
			assert.True(t, fork.Own.Input == l.Truth.Agent("f").InputTokens || fork.UsageUnknown && fork.OwnCost.Partial, name)
			if child := l.agent("a"); child != nil {
				assert.Equal(t, l.Truth.Agent("root").ID, child.ParentID, name)
			}
		}
	}
}

func TestThePlanIsTheLatestReadingThatIsNoCopy(t *testing.T) {
	l := newLaptop(t, "0.120.0/forked-v1")
	withReading := func(label string, percent int) {
		l.write(l.File(t, label), strings.Replace(l.text(label), `"primary":null`,
			fmt.Sprintf(`"primary":{"used_percent":%d,"window_minutes":10080,"resets_at":1800000000}`, percent), 1))
	}
	withReading("root", 40)
	withReading("b", 12) // in its copy of the root's turn, under a later time
	l.read()
	plans, err := l.Plans(t.Context())
	require.NoError(t, err)
	require.Len(t, plans, 1)
	current := plans[0].Current(time.Unix(1799999999, 0))
	require.Len(t, current, 1)
	assert.Equal(t, []any{40.0, int64(10080)}, []any{current[0].UsedPercent, current[0].Minutes})
	assert.Empty(t, plans[0].Current(time.Unix(1800000000, 0)))
}

func TestALongSessionIsFollowedExactlyFromBothSources(t *testing.T) {
	const past, more = 2400, 900
	for name, hasTelemetry := range map[string]func(n int) bool{
		"late transcript":  func(int) bool { return true },
		"transcript alone": func(int) bool { return false },
		"both":             func(int) bool { return true },
		"outages":          func(n int) bool { return n/170%3 != 1 },
	} {
		for _, turnCalls := range []int{7, 100_000} {
			t.Run(fmt.Sprint(name, turnCalls), func(t *testing.T) {
				t.Parallel()
				f, home, now := newFixture(t), t.TempDir(), time.Now()
				s := codextest.Session{Root: "root", Start: now.Add(-(past + more) * time.Second), TurnCalls: turnCalls}
				transcripts := f.Transcripts(history.TranscriptOptions{Homes: []string{home}})
				follower := f.Follow(history.FollowOptions{All: true, Prices: listPrices})
				for from, to := 0, past; to <= past+more; from, to = to, to+45 {
					var records []codextest.Record
					for n := from; n < to; n++ {
						if hasTelemetry(n) {
							records = append(records, s.Call(n)...)
						}
						if n%100 == 99 || n == to-1 {
							f.record(records...)
							records = nil
						}
					}
					if name == "late transcript" && from == 0 {
						followed(t, follower, now)
					}
					s.Append(t, home, s.Lines(from, to))
					require.NoError(t, transcripts.Read(t.Context(), nil))
					now = now.Add(20 * time.Second)
					require.NoError(t, follower.Update(t.Context(), now, func(all []history.Followed) error {
						require.Len(t, all, 1)
						require.InDelta(t, float64(to)*codextest.CallUSD, all[0].Cost.USD, 1e-6)
						assert.False(t, all[0].Partial)
						// Steps are not folded while one before them waits for its details.
						if from > past {
							assert.Less(t, len(all[0].Tops[0].Steps), 2000, "the rest is folded")
						}
						return nil
					}))
				}
				assert.Equal(t, past+more, wholeTree(t, f.Store).Sessions[0].Cost.Calls())
			})
		}
	}
}

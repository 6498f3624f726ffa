package history_test

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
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
	"go.uber.org/zap/zaptest"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// ask runs one statement on the history, and returns its first value or else 0.
func (l *laptop) ask(statement string) (value int64) {
	db, err := sql.Open("sqlite", l.path)
	require.NoError(l.t, err)
	err = db.QueryRowContext(l.t.Context(), statement).Scan(&value)
	if !errors.Is(err, sql.ErrNoRows) {
		require.NoError(l.t, err)
	}
	require.NoError(l.t, db.Close())
	return value
}

// outdate makes the next read take every file as one that an earlier release has read.
func (l *laptop) outdate() { l.ask(`UPDATE transcript SET reader = 0`) }

func (l *laptop) storedRecords() int64 { return l.ask(`SELECT sum(records) FROM bundle`) }

func (l *laptop) setLimit(bytes int64) {
	recorder, err := history.StartRecorder(l.t.Context(), l.path, bytes, zaptest.NewLogger(l.t))
	require.NoError(l.t, err)
	require.NoError(l.t, recorder.Close(l.t.Context()))
}

// figures are what must outlast a file.
func figures(agents map[string]*agenttree.Agent) map[string]string {
	all := map[string]string{}
	for id, a := range agents {
		kinds := map[agenttree.StepKind]int{}
		for _, step := range a.Steps {
			kinds[step.Kind]++
		}
		all[id] = fmt.Sprint(a.ParentID, a.SpawnCallID, a.Outcome, a.Own, a.OwnCost.Calls(), a.OwnCost.Partial,
			a.Start, a.End, a.Project, kinds)
	}
	return all
}

func TestTheHistoryEqualsAFreshReadOnceTheFilesAreRestored(t *testing.T) {
	forEachHome(t, func(t *testing.T, home *laptop) {
		t.Helper()
		for seed := range *seedsPerHome {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				l := home.again(t)
				texts := l.unpack()
				random := rand.New(rand.NewPCG(seed, uint64(len(t.Name()))))
				paths := slices.Sorted(maps.Keys(texts))
				for range 1 + seed%2 {
					for _, path := range paths {
						t.Log(filepath.Base(path), l.spoil(random, path, texts[path]))
					}
					l.read()
				}
				// A zeroed file gets back its bytes, and neither its size nor its time changes.
				for _, path := range paths {
					l.writeOld(path, texts[path])
				}
				l.requireAsFresh()
			})
		}
	})
}

func TestAFileThatIsRestoredBitByBitHeals(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	path, text := l.File(t, "root"), l.text("root")
	usageAt := strings.LastIndex(text, "token_usage_record")
	l.writeOld(path, text[:usageAt]+strings.Repeat("\x00", 200)+text[usageAt+200:])
	l.read()
	l.write(path, text[:strings.LastIndex(text[:usageAt/2], "\n")+1])
	l.read()
	require.True(t, l.isPartial())
	l.write(path, text)
	l.requireAsFresh()
}

func TestAHalfWrittenCompressedFileLeavesNoTrace(t *testing.T) {
	packer, err := zstd.NewWriter(nil, zstd.WithWindowSize(zstd.MinWindowSize))
	require.NoError(t, err)
	for _, readBefore := range []bool{false, true} {
		for _, originalStays := range []bool{false, true} {
			l := newLaptop(t, "0.177.4/forked-v1")
			path, text := l.File(t, "root"), l.text("root")
			l.writeOld(path, text)
			if readBefore {
				l.read()
			}
			packed := packer.EncodeAll([]byte(text), nil)
			l.writeOld(path+".zst", string(packed[:len(packed)*9/10]))
			if !originalStays {
				require.NoError(t, os.Remove(path))
			}
			l.read()
			assert.Equal(t, !originalStays, l.isPartial())

			require.NoError(t, os.Remove(path+".zst"))
			l.writeOld(path, text)
			l.requireAsFresh()
			assert.False(t, l.isPartial())
		}
	}
}

func TestAFileThatGaveNothingIsForgottenOnceItIsDeleted(t *testing.T) {
	for name, text := range map[string]string{".jsonl": "", ".jsonl.zst": "\x28\xb5\x2f\xfd\x04"} {
		l := newLaptop(t, "0.177.4/forked-v1")
		path := filepath.Join(l.Dir, "sessions", "rollout-01a2cdc9-12f3-74c0-9931-cc1e5d013fc2"+name)
		l.writeOld(path, text)
		l.read()
		require.True(t, l.isPartial(), name)
		require.NoError(t, os.Remove(path))
		l.requireAsFresh()
	}
}

func TestADamagedCopyTakesNothingFromTheWholeFile(t *testing.T) {
	for _, copyComesFirst := range []bool{false, true} {
		l := newLaptop(t, "0.177.4/forked-v1")
		path, text := l.File(t, "root"), l.text("root")
		if !copyComesFirst {
			l.read()
		}
		require.NoError(t, os.Remove(path))
		// Its token_count then stands in for the usage record, under another key.
		torn := strings.Replace(text, `"token_usage_record",`, "\"token_usage_record\",\n", 1)
		l.writeOld(strings.Replace(path, ".jsonl", " (1).jsonl", 1), torn)
		l.read()
		if copyComesFirst {
			l.write(path, text)
		}
		l.requireTruth()
		assert.False(t, l.isPartial())
	}
}

func TestPrunedSessionsComeBackOnlyWhenTheLimitIsRaised(t *testing.T) {
	const sessions, calls = 40, 200
	l := newLaptop(t, "0.177.4/killed-v2")
	require.NoError(t, os.RemoveAll(l.Dir))
	for n := range sessions {
		s := codextest.Session{Root: fmt.Sprint("session", n), Start: noon.AddDate(0, 0, -n), TurnCalls: 5}
		s.Append(t, l.Dir, s.Lines(0, calls))
	}
	l.setLimit(512 << 10)
	kept := len(l.read())
	require.Less(t, kept, sessions)
	require.Positive(t, kept)
	require.True(t, usage(t, l.Store).Total.Cost.Partial)

	l.outdate()
	var read int64
	require.NoError(t, l.transcripts().Read(t.Context(), func(_, total int64) { read = total }))
	assert.Less(t, read, int64((kept+1)*len(readText(t, l.Files(t)[0]))), "a new reader leaves the pruned files alone")
	assert.LessOrEqual(t, len(l.read()), kept)

	oldest := filepath.Join(l.Dir, "sessions", fmt.Sprint("rollout-session", sessions-1, ".jsonl"))
	text := readText(t, oldest)
	require.NoError(t, os.Remove(oldest))
	l.setLimit(1 << 30)
	assert.Len(t, l.read(), sessions-1)
	assert.Equal(t, noon.AddDate(0, 0, 1-sessions).YearDay(), usage(t, l.Store).Pruned.UTC().YearDay(), "one cannot come back")

	l.write(oldest, text)
	l.requireAsFresh()
	assert.Zero(t, usage(t, l.Store).Pruned)
}

func TestANewReaderReplacesWhatWasStoredAndCountsNothingTwice(t *testing.T) {
	forEachHome(t, func(t *testing.T, l *laptop) {
		t.Helper()
		texts := l.unpack()
		// What an older reader got wrong is played by a file that changes in no way that a cursor notices.
		for path, text := range texts {
			l.writeOld(path, strings.NewReplacer(`"model":"gpt`, `"model":"old`, `"call_id":"call`, `"call_id":"old_`).Replace(text))
		}
		l.read()
		require.Contains(t, history.StoredText(t, l.Store), "old-")
		for path, text := range texts {
			l.writeOld(path, text)
		}
		l.outdate()
		l.requireAsFresh()

		records := l.storedRecords()
		l.outdate()
		l.requireAsFresh()
		assert.Equal(t, records, l.storedRecords())
	})
}

func TestANewReaderLosesNothingOfAFileThatIsGoneOrSpoilt(t *testing.T) {
	forEachHome(t, func(t *testing.T, home *laptop) {
		t.Helper()
		for seed := range *seedsPerHome {
			t.Run(fmt.Sprint(seed), func(t *testing.T) {
				l := home.again(t)
				texts := l.unpack()
				want := figures(l.read())
				random := rand.New(rand.NewPCG(seed, uint64(len(t.Name()))))
				for _, path := range l.Files(t) {
					text := texts[path]
					if random.IntN(3) == 0 {
						l.writeOld(path, text[:strings.LastIndex(text[:random.IntN(len(text))], "\n")+1])
						continue
					}
					t.Log(filepath.Base(path), l.spoil(random, path, text))
				}
				l.outdate()
				assert.Equal(t, want, figures(l.read()))
			})
		}
	})
}

func TestWhatVersion3StoredOutlastsFilesThatAreSpoiltSince(t *testing.T) {
	for seed := range 3 * *seedsPerHome {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			l := newLaptop(t, "0.177.4/service-kept-v2")
			l.Store = historytest.Open(t, released(t, 3))
			texts := l.unpack()
			random := rand.New(rand.NewPCG(seed, 3))
			for _, path := range l.Files(t) {
				t.Log(filepath.Base(path), l.spoil(random, path, texts[path]))
			}
			l.requireTruth()
		})
	}
}

func TestAFileThatWasShortAtTheUpgradeIsReadAnewOnceItIsRestored(t *testing.T) {
	l := newLaptop(t, "0.177.4/forked-v1")
	path, text := l.File(t, "root"), l.text("root")
	l.writeOld(path, strings.ReplaceAll(text, `"model":"gpt`, `"model":"old`))
	l.read()
	l.writeOld(path, text[:strings.Index(text, "\n")+1])
	l.outdate()
	l.read()
	l.writeOld(path, text)
	l.requireAsFresh()
}

func TestANewReaderKeepsWhatMigrationHasDeleted(t *testing.T) {
	l := newLaptop(t, "0.144.5/compact-v2")
	want := figures(l.read())
	// Migration drops a child's lines before its last compaction, and gives the rest the header's time.
	lines := slices.Collect(strings.Lines(l.text("a")))
	cut := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"type":"compacted"`) })
	const timeEnd = len(`{"timestamp":"2027-01-01T01:34:14.000Z"`)
	migrated := lines[0]
	for _, line := range lines[cut:] {
		migrated += lines[0][:timeEnd] + line[timeEnd:]
	}
	l.write(l.File(t, "a"), migrated)
	for range 2 {
		l.outdate()
		assert.Equal(t, want, figures(l.read()))
	}
}

func TestANewReaderKeepsTheRepositoryOfAFolderThatIsGone(t *testing.T) {
	l := newLaptop(t, "0.177.4/killed-v2")
	repository := filepath.Join(t.TempDir(), "shop")
	l.write(filepath.Join(repository, ".git", "HEAD"), "ref: refs/heads/main\n")
	l.write(filepath.Join(repository, "web", "index.html"), "")
	s := codextest.Session{Root: "root", Start: noon, TurnCalls: 2}
	s.Append(t, l.Dir, strings.Replace(s.Lines(0, 4), "/nowhere/shop", filepath.ToSlash(filepath.Join(repository, "web")), 1))
	want := l.read()["root"]
	require.True(t, want.Project.IsPath())
	require.NoError(t, os.RemoveAll(repository))
	l.outdate()
	assert.Equal(t, want, l.read()["root"])
}

func TestANewReaderLeavesUnrecordedRunsOut(t *testing.T) {
	l := newLaptop(t, "0.177.4/killed-v2")
	require.NoError(t, os.RemoveAll(l.Dir))
	resumed := codextest.Session{Root: "resumed", Start: noon, TurnCalls: 2}
	resumed.Append(t, l.Dir, resumed.Lines(0, 6))
	killed := codextest.Session{Root: "killed", Start: noon.Add(2 * time.Second), TurnCalls: 2}
	l.writeOld(filepath.Join(l.Dir, "sessions", "rollout-killed.jsonl"), killed.Lines(0, 1)+`{"timestamp":"20`)
	l.read()
	require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{"resumed", "killed"}, noon.Add(2*time.Second), noon.Add(4*time.Second)))
	for range 2 {
		agents := l.read()
		require.Len(t, agents, 1)
		assert.Equal(t, 4, agents["resumed"].OwnCost.Calls())
		assert.NotContains(t, history.StoredText(t, l.Store), "killed")
		l.outdate()
	}
}

func TestAFollowerTakesUpAReplacement(t *testing.T) {
	const calls = 2400
	l := newLaptop(t, "0.177.4/killed-v2")
	require.NoError(t, os.RemoveAll(l.Dir))
	s := codextest.Session{Root: "root", Start: time.Now().Add(-calls * time.Second), TurnCalls: 7}
	path, text := filepath.Join(l.Dir, "sessions", "rollout-root.jsonl"), s.Lines(0, calls)
	follower := l.Follow(history.FollowOptions{All: true, Prices: listPrices})
	follow := func() (cost agenttree.Cost) {
		require.NoError(t, l.transcripts().Read(t.Context(), nil))
		require.NoError(t, follower.Update(t.Context(), time.Now(), func(all []history.Followed) error {
			require.Len(t, all, 1)
			cost = all[0].Cost
			return nil
		}))
		return cost
	}
	l.writeOld(path, text[:8192]+strings.Repeat("\x00", 4096)+text[8192+4096:])
	damaged := follow()
	require.True(t, damaged.Partial)
	require.Less(t, damaged.Calls(), calls)

	l.writeOld(path, text)
	mended := follow()
	assert.False(t, mended.Partial)
	assert.Equal(t, calls, mended.Calls())
}

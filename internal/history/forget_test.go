package history_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

func TestAFileThatIsGoneLeavesItsFiguresAndNoRow(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	before := figures(l.read())
	files := int64(len(l.Files(t)))
	path, text := l.File(t, "root"), l.text("root")

	require.NoError(t, os.Remove(path))
	assert.Equal(t, before, figures(l.read()))
	assert.Equal(t, files-1, l.ask(`SELECT count(*) FROM transcript`))

	l.write(path, text)
	assert.Equal(t, before, figures(l.read()), "a file that comes back counts once")
}

func TestPrunedSessionsKeepTheirRowsOnlyWhileTheirHomeIsThere(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	l.read()
	l.setLimit(1)
	assert.EqualValues(t, len(l.Files(t)), l.ask(`SELECT count(*) FROM transcript WHERE pruned`))

	require.NoError(t, os.RemoveAll(l.Dir))
	l.setLimit(1)
	assert.Zero(t, l.ask(`SELECT count(*) FROM transcript`))
}

func TestTheOldestLossesAreForgottenAndTheirTimeStaysMarked(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	l.read()
	l.ask(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100001) INSERT INTO pruned SELECT i, i FROM n`)
	l.ask(`INSERT INTO lost SELECT key FROM pruned`)
	history.MarkLost(t, l.Store, l.Truth.Agent("root").ID)

	history.ForgetOldLosses(t, l.Store)

	assert.EqualValues(t, 90_000+1, l.ask(`SELECT count(*) FROM lost`), "a session that is stored keeps its mark")
	assert.EqualValues(t, 10_002, l.ask(`SELECT min(ended) FROM pruned WHERE key != 0`))
	assert.EqualValues(t, 10_001, l.ask(`SELECT ended FROM pruned WHERE key = 0`))
}

var longAgo = time.Date(2001, 1, 1, 0, 0, 0, 0, time.UTC)

// compactUnrecorded lists so many threads with no transcript that they are dropped again.
func (l *laptop) compactUnrecorded() {
	deleted := make([]lineage.AgentID, 40_000)
	for i := range deleted {
		deleted[i] = lineage.AgentID(fmt.Sprint(i))
	}
	require.NoError(l.t, l.unrecorded.End(l.Dir, deleted, longAgo, longAgo))
	require.Less(l.t, len(readText(l.t, string(l.unrecorded))), 10_000)
}

func TestARunThatWasReadFirstIsPurgedAfterACompaction(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{"deleted"}, longAgo, longAgo))
	hidden := l.agent("f")
	require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{lineage.AgentID(hidden.ID)}, longAgo, hidden.End.Add(time.Second)))
	l.compactUnrecorded()
	assert.NotContains(t, l.read(), hidden.ID)
}

func TestARootStaysListedWhileASubagentOfItsRunMayBeThere(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	require.NoError(t, os.RemoveAll(l.Dir))
	// The child's ID says that it was made on 2001-01-02.
	const child = "00e3cccd-9000-7000-8000-000000000000"
	l.write(filepath.Join(l.Dir, "sessions", "rollout-2001-01-02T00-00-00-"+child+".jsonl"), "")
	require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{"its root"}, longAgo, longAgo.AddDate(0, 0, 3)))
	l.compactUnrecorded()
	assert.Equal(t, 1+1, strings.Count(readText(t, string(l.unrecorded)), "\n"))
}

func TestALongListOfUnrecordedRunsKeepsOutWhatIsStillThere(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	hidden, ofNoKnownHome := l.Truth.Agent("f").ID, lineage.AgentID("no home")
	end := l.agent("f").End.Add(time.Second)
	l = l.again(t)
	require.NoError(t, l.unrecorded.End(l.Dir, []lineage.AgentID{lineage.AgentID(hidden)}, longAgo, end))
	require.NoError(t, l.unrecorded.End("", []lineage.AgentID{ofNoKnownHome}, longAgo, longAgo))
	require.NoError(t, l.unrecorded.Add(l.Dir, []lineage.AgentID{"has no file yet"}, time.Now()))
	killed := longAgo.Add(time.Hour)
	require.NoError(t, l.unrecorded.Add(l.Dir, []lineage.AgentID{"killed and deleted"}, killed))
	lease := fmt.Sprintf("%s.%d", l.unrecorded, killed.UnixNano())
	require.NoError(t, os.Chtimes(lease, killed, killed))

	l.compactUnrecorded()

	assert.Equal(t, 1+3, strings.Count(readText(t, string(l.unrecorded)), "\n"))
	assert.NoFileExists(t, lease)
	assert.NotContains(t, l.read(), hidden)
}

func TestOnlyTheNewestAndTheLargestDamagedCopyStay(t *testing.T) {
	l := newLaptop(t, "0.177.4/fork-v2")
	for name, size := range map[string]int{"20200101T000000.000": 10, "20210101T000000.000": 9000, "20220101T000000.000": 20} {
		l.write(l.path+".damaged-"+name, strings.Repeat("x", size))
		l.write(l.path+".damaged-"+name+"-wal", "x")
	}
	l.write(l.path, strings.Repeat("no database", 100))
	l.requireTruth()

	copies, err := filepath.Glob(l.path + ".damaged-*[0-9]")
	require.NoError(t, err)
	require.Len(t, copies, 2)
	assert.Equal(t, l.path+".damaged-20210101T000000.000", copies[0])
	assert.Contains(t, l.warnings[0], copies[1])
	assert.FileExists(t, copies[0]+"-wal")
	assert.NoFileExists(t, l.path+".damaged-20200101T000000.000-wal")
}

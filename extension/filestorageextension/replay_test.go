package filestorageextension

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// files has the content of a client's files, by the suffix of their names. That of the database is empty.
type files map[string][]byte

func readFiles(t *testing.T, dir string) files {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	all := files{}
	for _, entry := range entries {
		all[strings.TrimPrefix(entry.Name(), ownersFile)], err = os.ReadFile(filepath.Join(dir, entry.Name()))
		require.NoError(t, err)
	}
	return all
}

// with returns a copy in which one file has other content, or is missing if that is nil.
func (f files) with(suffix string, content []byte) files {
	changed := files{suffix: content}
	for other := range f {
		if other != suffix {
			changed[other] = f[other]
		}
	}
	if content == nil {
		delete(changed, suffix)
	}
	return changed
}

func (f files) write(t *testing.T) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for suffix, content := range f {
		require.NoError(t, os.WriteFile(filepath.Join(dir, ownersFile+suffix), content, 0o600))
	}
	return dir
}

func requireOpensWith(t *testing.T, want map[string]string, left files) {
	t.Helper()
	dir := left.write(t)
	require.Equal(t, want, entriesIn(t, dir))
	require.Len(t, readFiles(t, dir), 1, "only the database is left")
}

func requireSetAside(t *testing.T, left files) {
	t.Helper()
	dir := left.write(t)
	require.Empty(t, entriesIn(t, dir))
	kept := readFiles(t, dir)
	for _, suffix := range []string{oldLogSuffix, logSuffix} {
		require.True(t, bytes.Equal(left[suffix], kept[suffix+damagedSuffix]), "the copy of %s", suffix)
	}
	require.Contains(t, kept, damagedSuffix)
}

// killedWithALog returns files that have one entry in the database and the others in the log, and the entries.
func killedWithALog(t *testing.T, fsync bool) (files, map[string]string) {
	t.Helper()
	client := open(t, t.TempDir(), func(c *filestorage.Config) { c.FSync = fsync })
	entries := map[string]string{}
	for n := range 10 {
		key := fmt.Sprint(n)
		entries[key] = strings.Repeat(key, 200)
		require.NoError(t, client.Set(t.Context(), key, []byte(entries[key])))
	}
	if fsync {
		logOf(client).syncer.goroutines.Wait() // A slow sync is not waited for.
	}
	left := readFiles(t, kill(t, client))
	require.NoError(t, client.Close(t.Context()))
	return left, entries
}

// duringCheckpoint returns the files as they are once the log has been renamed.
func (f files) duringCheckpoint() files {
	return files{"": f[""], oldLogSuffix: f[logSuffix], oldLogSuffix + receiptSuffix: f[logSuffix+receiptSuffix]}
}

func zeroed(log []byte, from, to int) []byte {
	log = slices.Clone(log)
	clear(log[from:to])
	return log
}

func flipped(log []byte, at int) []byte {
	log = slices.Clone(log)
	log[at] ^= 0x40
	return log
}

func TestADamagedLogIsSetAsideWithItsDatabase(t *testing.T) {
	for _, fsync := range []bool{false, true} {
		left, _ := killedWithALog(t, fsync)
		log := left[logSuffix]
		end := len(bytes.TrimRight(log, "\x00"))
		for name, damaged := range map[string][]byte{
			"all zeros":           make([]byte, len(log)),
			"zeros for a header":  zeroed(log, 0, 8),
			"zeros in the middle": zeroed(log, 512, 1024),
			"zeros at the end":    zeroed(log, end/2, end),
			"a wrong version":     flipped(log, len(logMagic)),
			"a wrong ID":          flipped(log, len(version2Line)),
			"a wrong byte":        flipped(log, end/2),
			"a wrong last byte":   flipped(log, end-1),
			"cut short":           log[:end/2],
			"only a header":       log[:len(version2Line)+idBytes],
			"empty":               {},
			"missing":             nil,
		} {
			t.Run(fmt.Sprintf("%s, fsync %t", name, fsync), func(t *testing.T) {
				requireSetAside(t, left.with(logSuffix, damaged))
				requireSetAside(t, left.duringCheckpoint().with(oldLogSuffix, damaged))
			})
		}
	}
}

func TestLogsAreSetAsideWithADamagedDatabase(t *testing.T) {
	left, _ := killedWithALog(t, false)
	requireSetAside(t, left.with("", make([]byte, len(left[""]))))
	requireSetAside(t, left.with("", []byte{}))
	// A kill has cut off the setting aside.
	requireSetAside(t, left.with("", nil).with(damagedSuffix, left[""]))
}

func TestAClientTellsOfALossAtEveryStartForAWeek(t *testing.T) {
	followsLoss := func(dir string) bool {
		client := open(t, dir)
		defer func() { require.NoError(t, client.Close(t.Context())) }()
		return client.(ownersClient).FollowsLoss()
	}
	left, _ := killedWithALog(t, false)
	assert.False(t, followsLoss(left.write(t)))
	dir := left.with(logSuffix, nil).write(t)
	assert.True(t, followsLoss(dir))
	assert.True(t, followsLoss(dir))

	markers, err := filepath.Glob(filepath.Join(dir, "*"+lostSuffix))
	require.NoError(t, err)
	require.Len(t, markers, 1)
	require.NoError(t, os.Chtimes(markers[0], time.Time{}, time.Now().Add(-lossMemory)))
	assert.False(t, followsLoss(dir))
}

func TestWhatACrashLeavesIsNoDamage(t *testing.T) {
	left, entries := killedWithALog(t, true)
	log := bytes.TrimRight(left[logSuffix], "\x00")
	next := marshalEntry([]*storage.Operation{storage.SetOperation("next", bytes.Repeat([]byte("x"), 1500))})
	outOfOrder := slices.Concat(log, zeroed(next, 0, 512), next)
	for name, crashed := range map[string]files{
		"no write under way":          left,
		"half a frame":                left.with(logSuffix, slices.Concat(log, next[:10])),
		"half an entry":               left.with(logSuffix, slices.Concat(log, next[:700])),
		"half an entry, and zeros":    left.with(logSuffix, slices.Concat(log, next[:700], zeros[:])),
		"sectors out of order":        left.with(logSuffix, outOfOrder),
		"that and a blank receipt":    left.with(logSuffix, outOfOrder).with(logSuffix+receiptSuffix, make([]byte, receiptBytes)),
		"a receipt not yet renamed":   left.with(oldLogSuffix, log).with(logSuffix, nil),
		"no new log yet":              left.duringCheckpoint(),
		"a new log with no header":    left.duringCheckpoint().with(logSuffix, []byte{}).with(logSuffix+receiptSuffix, receipt{log: 7}.marshal()),
		"a log that is being removed": left.with(logSuffix+receiptSuffix, nil),
	} {
		t.Run(name, func(t *testing.T) { requireOpensWith(t, entries, crashed) })
	}
}

const (
	setsAAndB = "\x00\x00\x00\x00\x00\x00\x00\x0a" + "\xf0\x59\x6b\xfe" + "\x01a\x01\x011" + "\x01b\x01\x012"
	deletesA  = "\x00\x00\x00\x00\x00\x00\x00\x04" + "\x16\x42\x08\xcc" + "\x01a\x00\x00"
)

func TestANewLogThatAPowerCutLeftBlankCostsNothing(t *testing.T) {
	left := emptyDatabase(t).with(logSuffix, make([]byte, 4096)).with(logSuffix+receiptSuffix, make([]byte, receiptBytes))
	requireOpensWith(t, map[string]string{}, left)
}

func emptyDatabase(t *testing.T) files {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, open(t, dir).Close(t.Context()))
	return readFiles(t, dir)
}

func TestTheFormatOfALogAndItsReceipt(t *testing.T) {
	const (
		id        = "\x00\x00\x00\x00\x00\x00\x00\x07"
		header    = "file_storage log 2\n" + id
		of65Bytes = id + "\x00\x00\x00\x00\x00\x00\x00\x41" + "\x36\x00\xca\x4f"
	)
	left := emptyDatabase(t).with(".wal.receipt", []byte(of65Bytes))
	requireOpensWith(t, map[string]string{"b": "2"}, left.with(".wal", []byte(header+setsAAndB+deletesA+"\x00\x00")))
	requireSetAside(t, left.with(".wal", []byte(header+setsAAndB)))
}

func TestLogsOfVersion1(t *testing.T) {
	const header = "file_storage log 1\n"
	logs := func(old, current string) files {
		return emptyDatabase(t).with(".wal.old", []byte(old)).with(".wal", []byte(current))
	}
	requireOpensWith(t, map[string]string{"b": "2"}, logs(header+setsAAndB, header+deletesA+"\x00\x00"))
	requireOpensWith(t, map[string]string{"a": "1", "b": "2"}, logs(header+setsAAndB, header+deletesA[:13]+"\x00\x00"))

	wrong := string(flipped([]byte(setsAAndB), 15))
	requireSetAside(t, logs("", header+wrong+deletesA))
	requireSetAside(t, logs(header+wrong, header+deletesA))
	requireSetAside(t, logs("", string(zeros[:])))
}

func TestALogOfANewerReleaseIsRefusedAndLeftIntact(t *testing.T) {
	intact, _ := killedWithALog(t, false)
	for _, left := range []files{intact, intact.with("", []byte("a damaged database"))} {
		for _, suffix := range []string{logSuffix, oldLogSuffix} {
			newer := left.with(suffix, []byte("file_storage log 13\nof another form"))
			dir := newer.write(t)
			_, err := tryOpen(t, dir)
			require.ErrorContains(t, err, "has format version 13")
			assert.Equal(t, newer, readFiles(t, dir))
		}
	}
}

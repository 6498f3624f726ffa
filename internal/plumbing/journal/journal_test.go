package journal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pipeline"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// opened is a Journal with what it loaded.
type opened struct {
	*Journal
	loaded map[string]string
	faults []Fault
}

func tryOpen(t *testing.T, disk *codextest.Disk, options Options) (*opened, error) {
	var counting sync.Mutex
	o := &opened{loaded: map[string]string{}}
	options.Storage, options.Logger, options.Health = &codextest.DiskID, zap.NewNop(), new(health.Status)
	options.Version = max(options.Version, 1)
	options.Health.Attach(pipeline.SignalLogs, disk)
	options.Count = func(fault Fault) {
		counting.Lock()
		defer counting.Unlock()
		o.faults = append(o.faults, fault)
	}
	var err error
	o.Journal, err = Open(t.Context(), disk, options, func(key string, value []byte) error {
		if key == "rejected" {
			return errors.New("not an entry")
		}
		o.loaded[key] = string(value)
		return nil
	})
	return o, err
}

func open(t *testing.T, disk *codextest.Disk, options Options) *opened {
	t.Helper()
	o, err := tryOpen(t, disk, options)
	require.NoError(t, err)
	return o
}

// afterCrash returns what a start would load if the process died now.
func afterCrash(t *testing.T, disk *codextest.Disk, options Options) map[string]string {
	t.Helper()
	return open(t, codextest.NewDisk(disk.Entries()), options).loaded
}

// onADisk runs a test on a clock of its own.
func onADisk(t *testing.T, test func(*testing.T, *codextest.Disk, Options)) {
	synctest.Test(t, func(t *testing.T) { test(t, codextest.NewDisk(nil), Options{}) })
}

func TestACrashLeavesTheStateAfterSomeWholeEdit(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		random, j := rand.New(rand.NewPCG(1, 2)), open(t, disk, options)
		state := map[string]string{}
		states, full := []map[string]string{{}}, false
		for step := range 300 {
			var edit Edit
			for range 1 + random.IntN(4) {
				if key := fmt.Sprint(random.IntN(20)); random.IntN(3) == 0 {
					edit.Delete(key)
					delete(state, key)
				} else {
					state[key] = fmt.Sprint(step)
					edit.Put(key, []byte(state[key]))
				}
			}
			j.Apply(edit)
			states = append(states, maps.Clone(state))
			switch random.IntN(10) {
			case 0:
				full = !full
				disk.SetFull(full)
				time.Sleep(retryPause)
			case 1:
				if !full {
					require.NoError(t, j.Close(t.Context()))
					j = open(t, disk, options)
				}
			case 2, 3, 4, 5:
				if j.Commit(t.Context()); !full {
					states = states[len(states)-1:]
				}
			}
			require.Contains(t, states, afterCrash(t, disk, options), "step %d", step)
		}
	})
}

func TestEveryCommitThatReturnsIsStored(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		j := open(t, disk, options)
		var requests sync.WaitGroup
		for n := range 20 {
			requests.Go(func() {
				j.Put(fmt.Sprint(n), nil)
				j.Commit(t.Context())
				assert.Contains(t, afterCrash(t, disk, options), fmt.Sprint(n))
			})
		}
		requests.Wait()
	})
}

func TestACleanupIsStoredAsSoonAsTheDiskIsFree(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		disk := codextest.NewDisk(map[string][]byte{"a": Seal(nil), "b": Seal(nil), "c": Seal(nil)})
		j, began := open(t, disk, options), time.Now()
		opening, resume := disk.Writes(), disk.Hang()
		for _, key := range []string{"a", "b", "c"} {
			j.Delete(t.Context(), key)
		}
		resume()
		synctest.Wait()
		assert.Empty(t, afterCrash(t, disk, options))
		assert.Equal(t, opening+2, disk.Writes(), "those that come during a write share the next")
		assert.Zero(t, time.Since(began))
	})
}

func TestCleanupsOfOneCallAreOneWrite(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		disk := codextest.NewDisk(map[string][]byte{"a": Seal(nil), "b": Seal(nil)})
		j := open(t, disk, options)
		opening := disk.Writes()
		j.Delete(t.Context(), "a", "b")
		synctest.Wait()
		assert.Empty(t, afterCrash(t, disk, options))
		assert.Equal(t, opening+1, disk.Writes())
	})
}

func TestCleanupsMakeRoomOnAFullDisk(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		disk := codextest.NewDisk(map[string][]byte{"delivered": Seal(nil)})
		j := open(t, disk, options)
		disk.SetFull(true)
		j.Put("new", nil)
		j.Delete(t.Context(), "delivered")
		j.Flush(t.Context())
		time.Sleep(retryPause)
		j.Flush(t.Context())
		assert.False(t, j.Durable())
		assert.Empty(t, afterCrash(t, disk, options))

		disk.SetFull(false)
		time.Sleep(retryPause)
		j.Flush(t.Context())
		assert.True(t, j.Durable())
		assert.Equal(t, map[string]string{"new": ""}, afterCrash(t, disk, options))
		assert.Equal(t, codextest.TroubleAndRecovery, disk.Statuses())
	})
}

func TestWhatWaitsForAFullDiskIsBounded(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		options.MaxStateBytes = 4 << 20
		j := open(t, disk, options)
		disk.SetFull(true)
		for n := range 30 {
			j.Put(fmt.Sprint(n), make([]byte, 1<<20))
			j.Commit(t.Context())
		}
		disk.SetFull(false)
		require.NoError(t, j.Close(t.Context()))
		assert.Len(t, afterCrash(t, disk, options), 20)
		assert.False(t, j.Durable())
	})
}

func TestAHungDiskHoldsNothingUp(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		j := open(t, disk, options)
		resume, began := disk.Hang(), time.Now()
		for _, key := range []string{"a", "b", "c"} {
			j.Put(key, nil)
			j.Commit(t.Context())
		}
		assert.Equal(t, commitPatience, time.Since(began), "only the first request waits")
		assert.Equal(t, []Fault{Unstored, Unstored, Unstored}, j.faults)
		assert.True(t, j.Durable(), "a slow write is no failure")
		j.Flush(t.Context())
		assert.Equal(t, hangLimit, time.Since(began))
		assert.False(t, j.Durable())
		_, readable := j.Get(t.Context(), []string{"stored"})
		assert.False(t, readable)

		resume()
		time.Sleep(retryPause)
		j.Flush(t.Context())
		assert.True(t, j.Durable())
		assert.Len(t, afterCrash(t, disk, options), 3)
		assert.Equal(t, codextest.TroubleAndRecovery, disk.Statuses())
	})
}

func TestACommitIsStoredRightAfterAHungWriteEnds(t *testing.T) {
	onADisk(t, func(t *testing.T, disk *codextest.Disk, options Options) {
		j, resume := open(t, disk, options), disk.Hang()
		j.Put("a", nil)
		require.False(t, j.Flush(t.Context()))
		resume()
		synctest.Wait()
		j.Put("b", nil)
		j.Commit(t.Context())
		assert.Len(t, afterCrash(t, disk, options), 2)
	})
}

func TestGetSeesStagedAndStoredEntries(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		j := open(t, codextest.NewDisk(map[string][]byte{"old": Seal([]byte("1")), "deleted": Seal([]byte("2"))}), options)
		j.Put("written", []byte("3"))
		j.Commit(t.Context())
		j.Put("staged", []byte("4"))
		j.Apply(Edit{[]change{{key: "deleted"}}})
		values, ok := j.Get(t.Context(), []string{"old", "deleted", "written", "staged", "missing"})
		require.True(t, ok)
		assert.Equal(t, [][]byte{[]byte("1"), nil, []byte("3"), []byte("4"), nil}, values)
	})
}

func TestALogThatAnOlderReleaseLeftIsRead(t *testing.T) {
	// Snappy's length and literal tag; a put of "k" and its checksum; a deletion of "d".
	const entry = "\x0b\x28" + "\x01k\x05v\x05\x44\xe0\xb4" + "\x01d\x00"
	disk := codextest.NewDisk(map[string][]byte{"d": Seal(nil), "~log/0000": Seal([]byte(entry))})
	assert.Equal(t, map[string]string{"k": "v"}, open(t, disk, Options{}).loaded)
}

func TestDamagedEntriesAreCountedAndDeleted(t *testing.T) {
	disk := codextest.NewDisk(map[string][]byte{
		"good": Seal([]byte("1")), "torn": []byte("no checksum"), "rejected": Seal(nil), oldLogKey(0): Seal([]byte("\xff")),
	})
	j := open(t, disk, Options{})
	assert.Equal(t, map[string]string{"good": "1"}, j.loaded)
	assert.Equal(t, []Fault{Damaged, Damaged, Damaged}, j.faults)
	assert.ElementsMatch(t, []string{versionKey, "good"}, slices.Collect(maps.Keys(disk.Entries())))
}

func versionOne() map[string][]byte {
	return map[string][]byte{versionKey: []byte("1"), "a": Seal([]byte("x")), "B": Seal([]byte("y"))}
}

func TestAnUpgradeReplacesTheStateInOneWrite(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		options.Version = 2
		options.Upgrade = func(from int, entries map[string][]byte) (map[string][]byte, error) {
			upgraded := map[string][]byte{}
			for key, value := range entries {
				upgraded[strings.ToUpper(key)] = fmt.Append(value, from)
			}
			return upgraded, nil
		}
		want := map[string]string{"A": "x1", "B": "y1"}
		disk := codextest.NewDisk(versionOne())
		disk.SetFull(true)
		j := open(t, disk, options)
		assert.Equal(t, want, j.loaded)
		assert.Equal(t, versionOne(), disk.Entries(), "a full disk keeps version 1 whole")

		disk.SetFull(false)
		require.NoError(t, j.Close(t.Context()))
		assert.Equal(t, 1, disk.Writes())
		assert.Equal(t, want, afterCrash(t, disk, options))
	})
}

func TestStateThatCannotBeReadIsLeftIntact(t *testing.T) {
	newer := map[string][]byte{versionKey: []byte("3"), "future": []byte("unreadable")}
	options := Options{Version: 2, Upgrade: func(int, map[string][]byte) (map[string][]byte, error) { return nil, errors.New("no") }}
	for message, entries := range map[string]map[string][]byte{"has format version 3": newer, "cannot be upgraded": versionOne()} {
		disk := codextest.NewDisk(entries)
		_, err := tryOpen(t, disk, options)
		require.ErrorContains(t, err, message)
		assert.Equal(t, entries, disk.Entries())
	}
}

// lockedDisk is one that another process has open.
type lockedDisk struct{ *codextest.Disk }

func (d lockedDisk) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{codextest.DiskID: d}
}

func (lockedDisk) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return nil, errors.New("it is locked")
}

func TestStorageThatCannotBeOpenedIsAnError(t *testing.T) {
	_, err := Open(t.Context(), lockedDisk{codextest.NewDisk(nil)}, Options{Storage: &codextest.DiskID}, nil)
	require.EqualError(t, err, `storage: "disk" cannot be opened: it is locked`)
}

func TestAFullDiskHasAllOfTheStateUntilAnEditComes(t *testing.T) {
	onADisk(t, func(t *testing.T, _ *codextest.Disk, options Options) {
		disk := codextest.NewDisk(versionOne())
		disk.SetFull(true)
		j := open(t, disk, options)
		assert.True(t, j.Durable())
		values, _ := j.Get(t.Context(), []string{"a"})
		assert.Equal(t, [][]byte{[]byte("x")}, values)

		j.Put("c", nil)
		j.Commit(t.Context())
		assert.False(t, j.Durable())
	})
}

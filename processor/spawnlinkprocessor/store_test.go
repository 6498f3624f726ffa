package spawnlinkprocessor

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// crash returns the disk as kill -9 would leave it.
func crash(disk *codextest.Disk) *codextest.Disk { return codextest.NewDisk(disk.Entries()) }

func TestEvidenceFromBeforeACrashJoinsWithEvidenceFromAfter(t *testing.T) {
	child := codextest.Child{ID: "a", Parent: "root", Call: "c", Path: "/root/a"}
	for kind, proof := range codextest.Proofs {
		records := slices.Concat([]codextest.Record{codextest.Turn("a", "held", "")}, proof("root", child), []codextest.Record{codextest.Root("root")})
		for cut := 1; cut < len(records)-1; cut++ {
			bubble(t, fmt.Sprint(kind, " cut at ", cut), func(t *testing.T) {
				disk := codextest.NewDisk(nil)
				startOn(t, disk).each(records[:cut]...)
				after := startOn(t, crash(disk))
				after.each(records[cut:]...)
				time.Sleep(ttl)
				held := after.with("turn.id", "held")
				require.Len(t, held, 1)
				assert.Equal(t, spawned("root", "c", "1"), edgeOf(held[0]))
			})
		}
	}
}

func TestWhatTheBackendRefusedSurvivesShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		before := startOn(t, disk)
		before.backend.Refuse(errBusy)
		before.send(codextest.Root("root"), codextest.Work("a"), codextest.Log("shop.checkout", "b"))
		require.NoError(t, before.stop())

		after := startOn(t, disk)
		require.NoError(t, after.stop())
		assert.Len(t, after.out(), 3)
		assert.Empty(t, startOn(t, disk).out(), "what is delivered is removed")
	})
}

func TestOneWriteForABatchAndNoneIfNothingChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := startOn(t, disk)
		opened := disk.Writes()
		r.send(codextest.Root("root"), codextest.SpawnOf("root", "c", "a"), codextest.Work("a"), codextest.Work("held"))
		require.Equal(t, opened+1, disk.Writes())
		r.each(codextest.Work("root"), codextest.Work("a"), codextest.SpawnOf("root", "c", "a"), codextest.Span("auth", "s", ""))
		time.Sleep(ttl / 2)
		assert.Equal(t, opened+1, disk.Writes())
	})
}

func TestLineageOutlivesRestartsUntilItExpiresFromStorage(t *testing.T) {
	const day = 24 * time.Hour
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		first := startOn(t, disk)
		first.send(append(codextest.Proofs["span_parent"]("root", codextest.Child{ID: "a", Parent: "root", Call: "c"}), codextest.Root("root"))...)
		require.NoError(t, first.stop())
		// Each resume renews the session, so it outlives the retention of 30 days.
		for range 3 {
			time.Sleep(21 * day)
			r := startOn(t, disk)
			r.send(codextest.Work("a"))
			require.Equal(t, []edge{spawned("root", "c", "1")}, r.edges("a"))
			time.Sleep(2 * upkeepInterval)
			require.NoError(t, r.stop())
		}
		time.Sleep(31 * day)
		r := startOn(t, disk)
		time.Sleep(2 * upkeepInterval)
		assert.Zero(t, r.metric("agents"))
		assert.Equal(t, []string{"version"}, slices.Collect(maps.Keys(disk.Entries())))
	})
}

func TestAFullDiskDegradesToMemoryAndRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := startOn(t, disk)
		disk.SetFull(true)
		r.each(codextest.Work("a"), codextest.SpawnOf("root", "c", "a"), codextest.Root("root"))
		time.Sleep(time.Minute)
		assert.Equal(t, []edge{spawned("root", "c", "1")}, r.edges("a"))
		assert.Equal(t, 1, r.logged.FilterMessageSnippet("Running from memory").Len())
		assert.Positive(t, r.metric("storage_errors", "fault", "io"))

		disk.SetFull(false)
		time.Sleep(time.Minute)
		after := startOn(t, crash(disk))
		after.send(codextest.Work("a"))
		assert.Equal(t, []edge{spawned("root", "c", "1")}, after.edges("a"))
	})
}

func TestACleanRestartSendsNothingTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		before := startOn(t, disk)
		before.each(codextest.Root("root"))
		before.send(codextest.Work("a"), codextest.Work("b"))
		before.send(codextest.SpawnOf("root", "c", "a"))
		require.Len(t, before.edges("a"), 1)
		before.backend.Refuse(errBusy)
		require.NoError(t, before.stop())
		assert.Len(t, startOn(t, disk).out(), 1)
	})
}

func TestASessionThatStaysActiveInAFloodSurvivesARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, few := codextest.NewDisk(nil), func(c *Config) { c.MaxAgents = 10 }
		before := startOn(t, disk, few)
		before.send(codextest.Root("root"), codextest.SpawnOf("root", "c", "a"))
		for i := range 50 {
			before.each(codextest.Root(fmt.Sprint(i)), codextest.Work("a"))
		}
		after := startOn(t, crash(disk), few)
		after.send(codextest.Work("a"))
		assert.Equal(t, []edge{spawned("root", "c", "1")}, after.edges("a"))
	})
}

func TestAllThatIsHeldCanWaitForAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := startOn(t, disk)
		disk.SetFull(true)
		r.backend.Refuse(errBusy)
		r.each(slices.Repeat([]codextest.Record{bulky("a")}, 200)...)
		disk.SetFull(false)
		time.Sleep(time.Minute)
		after := startOn(t, crash(disk))
		time.Sleep(2 * ttl)
		assert.Len(t, after.out(), 200)
		require.NoError(t, r.stop())
	})
}

func TestAHungDiskDelaysOneAnswerBrieflyAndIsReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := startOn(t, disk)
		resume, began := disk.Hang(), time.Now()
		r.each(codextest.Work("a"), codextest.SpawnOf("root", "c", "a"), codextest.Root("root"))
		assert.Less(t, time.Since(began), time.Second/2)
		assert.Equal(t, []edge{spawned("root", "c", "1")}, r.edges("a"))
		time.Sleep(time.Minute)
		resume()
		time.Sleep(time.Minute)
		assert.Equal(t, codextest.TroubleAndRecovery, slices.Compact(disk.Statuses()))

		after := startOn(t, crash(disk))
		after.send(codextest.Work("a"))
		assert.Equal(t, []edge{spawned("root", "c", "1")}, after.edges("a"))
	})
}

// sample is stored state of format version 1: a linked child for each kind of
// evidence, half the evidence for one more, and a held log and span.
func sample(tb testing.TB) map[string][]byte {
	tb.Helper()
	return codextest.Sample(tb, "testdata/storage-v1.json", func() map[string][]byte {
		disk := codextest.NewDisk(nil)
		r := startOn(tb, disk)
		for kind, proof := range codextest.Proofs {
			r.send(append(proof("root", codextest.Child{ID: kind, Parent: "root", Call: "c", Path: "/root/" + kind}), codextest.Root("root"))...)
		}
		r.send(codextest.Announcement("root", "half").In("spawn"), codextest.Work("half"), codextest.Turn("half", "t", ""))
		time.Sleep(2 * upkeepInterval)
		return disk.Entries()
	})
}

func TestTheCommittedSampleOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := startOn(t, codextest.NewDisk(sample(t)))
		for kind := range codextest.Proofs {
			r.send(codextest.Work(kind))
			assert.Equal(t, []edge{spawned("root", "c", "1")}, r.edges(kind))
			assert.Len(t, r.with(stamp.KeyEvidence, kind), 1)
		}
		r.send(codextest.SpawnResult("root", "late", "").In("spawn"))
		assert.Equal(t, []edge{spawned("root", "late", "1"), spawned("root", "late", "1")}, r.edges("half"))
		assert.Zero(t, r.metric("storage_errors"))
	})
}

func TestANewerFormatIsRefusedAndLeftIntact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		entries := map[string][]byte{"version": []byte("2"), "future": []byte("unreadable")}
		disk := codextest.NewDisk(entries)
		r := create(t, onDisk)
		require.ErrorContains(t, r.logs.Start(t.Context(), disk), "format version 2")
		require.NoError(t, r.stop())
		assert.Equal(t, entries, disk.Entries())
	})
}

func TestAMissingStorageExtensionStopsStartUp(t *testing.T) {
	require.ErrorContains(t, create(t, onDisk).logs.Start(t.Context(), componenttest.NewNopHost()), `storage: "disk"`)
}

func TestDamagedEntriesAreSkippedAndCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		entries := sample(t)
		for key, value := range entries {
			if strings.HasSuffix(key, "/traces") {
				value[len(value)/2] ^= 1
			}
		}
		entries[entryKey(900, factsKind)] = journal.Seal([]byte("\x00\x00not facts"))
		r := startOn(t, codextest.NewDisk(entries))
		r.send(codextest.SpawnResult("root", "late", "").In("spawn"))
		assert.Equal(t, []edge{spawned("root", "late", "1")}, r.edges("half"))
		assert.EqualValues(t, 2, r.metric("storage_errors", "fault", "damaged_entry"))
	})
}

// FuzzStoredFormat gives start-up entries whose checksums are right.
func FuzzStoredFormat(f *testing.F) {
	for key, sealed := range sample(f) {
		f.Add(key, sealed[:max(0, len(sealed)-4)])
	}
	f.Fuzz(func(t *testing.T, key string, value []byte) {
		if key == "version" {
			return
		}
		r := startOn(t, codextest.NewDisk(map[string][]byte{key: journal.Seal(value)}))
		r.send(codextest.Root("the root after"))
		require.NoError(t, r.stop())
		require.NotEmpty(t, r.backend.Outputs())
	})
}

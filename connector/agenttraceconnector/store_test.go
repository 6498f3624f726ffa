package agenttraceconnector

import (
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

// stored keeps both components' state, and what they have sent, from rig to rig.
func stored() option {
	disk, linkDisk, backend := codextest.NewDisk(nil), codextest.NewDisk(nil), new(codextest.Backend)
	return func(s *setup) { s.disk, s.linkDisk, s.backend = disk, linkDisk, backend }
}

func TestARestartAfterEveryBatchChangesNothing(t *testing.T) {
	for _, name := range []string{"0.177.4/nested-v2", "0.153.4/failures-v2", "0.177.4/tui-held-v2", "0.169.0/code-shell-v2"} {
		c := capture.Shared(t, name)
		bubble(t, name, func(t *testing.T) {
			steady := start(t)
			steady.sendRequests(c.Requests...)
			storage := stored()
			for _, request := range c.Requests {
				r := start(t, storage)
				r.sendRequests(request)
				require.NoError(t, r.stop())
			}
			r := start(t, storage)
			time.Sleep(turnTimeout)
			requireTruth(t, c, r.exported())
			assert.Equal(t, steady.exported().outline(), r.exported().outline())
			assert.Len(t, r.exported().with("codex.turn_outcome", "incomplete"), len(steady.exported().with("codex.turn_outcome", "incomplete")))
		})
	}
}

func sentBy(instance string) option { return func(s *setup) { s.SenderInstance = instance } }

func TestATurnThatItsPodsEndCutLeavesAtTheNextStart(t *testing.T) {
	c := capture.Shared(t, "0.177.4/app-server-v2")
	synctest.Test(t, func(t *testing.T) {
		storage := stored()
		cut := start(t, storage, sentBy("first pod"))
		cut.sendRequests(c.Requests[:8]...)
		require.NoError(t, cut.stop())

		// Codex outlives a restart of the collector alone, and its turn may be waiting for a person.
		restarted := start(t, storage, sentBy("first pod"))
		time.Sleep(time.Hour)
		assert.Empty(t, restarted.finish().doing("invoke_agent").outline())

		replaced := start(t, storage, sentBy("second pod"))
		spans := replaced.exported()
		spans.requireSound(t)
		assert.Len(t, spans.with("codex.turn_outcome", "incomplete"), len(c.Truth.Agents))
		assert.Zero(t, replaced.metric("open_sessions"))

		// The new pod's own open turn stays open.
		begun := run{turn: "t", transport: "websocket"}.records()[:6]
		for i := range begun {
			begun[i].Start = pcommon.NewTimestampFromTime(time.Now())
			begun[i].End = begun[i].Start
		}
		replaced.send(begun...)
		time.Sleep(time.Hour)
		require.NoError(t, replaced.stop())
		assert.Empty(t, start(t, storage, sentBy("second pod")).finish().turn("t").outline())
	})
}

func TestACutTurnThatSpawnLinkStillHeldAtAKillLeavesSoonToo(t *testing.T) {
	c := capture.Shared(t, "0.177.4/tui-held-v2")
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC))) // after the recording
		disk, linkDisk := codextest.NewDisk(nil), codextest.NewDisk(nil)
		onDisks := func(s *setup) {
			s.disk = disk
			s.linkDisk = linkDisk
		}
		killed := start(t, onDisks, sentBy("first pod"))
		killed.sendRequests(c.Requests[:3]...)
		disk = codextest.NewDisk(disk.Entries())
		linkDisk = codextest.NewDisk(linkDisk.Entries())

		replaced := start(t, onDisks, sentBy("second pod"))
		atOnce := len(replaced.exported().doing("invoke_agent"))
		time.Sleep(2 * time.Minute)
		assert.Greater(t, len(replaced.exported().doing("invoke_agent")), atOnce)
		assert.Zero(t, replaced.metric("open_sessions"))
	})
}

func TestSpansThatWereNotDeliveredSurviveACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		before := start(t, func(s *setup) { s.disk = disk })
		before.backend.Refuse(errBusy)
		before.send(run{turn: "t"}.records()...)
		time.Sleep(settle)
		after := start(t, func(s *setup) { s.disk = codextest.NewDisk(disk.Entries()) })
		time.Sleep(turnTimeout)
		assert.Len(t, after.exported(), 4)
	})
}

func TestSpansThatWereJustDeliveredDoNotComeAgainAfterACrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		before := start(t, func(s *setup) { s.disk = disk })
		before.send(run{turn: "t"}.records()...)
		for len(before.exported()) < 4 {
			time.Sleep(tick)
			synctest.Wait()
		}
		after := start(t, func(s *setup) { s.disk = codextest.NewDisk(disk.Entries()) })
		time.Sleep(turnTimeout)
		assert.Empty(t, after.exported())
	})
}

func TestABatchThatChangesNothingWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		r := start(t, func(s *setup) { s.disk = disk })
		r.send(run{turn: "t"}.records()...)
		time.Sleep(2 * settle)
		writes := disk.Writes()
		r.send(run{turn: "t"}.records()...)
		time.Sleep(2 * settle)
		assert.Equal(t, writes, disk.Writes())
	})
}

// sample is stored state of format version 1: the turn "t" with a seed, whose
// spans the backend has refused, and the turn "tt", whose own span has not come.
func sample(tb testing.TB) map[string][]byte {
	tb.Helper()
	return codextest.Sample(tb, "testdata/storage-v1.json", nil)
}

// asInSamples gives a run's records the times that they had when the samples of version 1 were taken.
func asInSamples(u run) []codextest.Record {
	records := u.records()
	for i := range records {
		if r := &records[i]; r.Name != "" {
			r.Start, r.End = 1e9, 2e9
		} else {
			r.End = pcommon.Timestamp(1e9 + len(u.turn))
		}
	}
	return records
}

// current is stored state of format version 5: the same turn "t", and the beginning of the turn "ttt".
func current(t *testing.T) map[string][]byte {
	t.Helper()
	return codextest.Sample(t, "testdata/storage-v5.json", func() (entries map[string][]byte) {
		synctest.Test(t, func(t *testing.T) {
			disk := codextest.NewDisk(nil)
			r := start(t, sentBy("pod"), func(s *setup) { s.disk = disk })
			r.backend.Refuse(errBusy)
			r.send(run{turn: "t", seed: "job"}.records()...)
			time.Sleep(settle)
			r.send(run{turn: "ttt"}.records()[:6]...)
			require.NoError(t, r.stop())
			entries = disk.Entries()
		})
		return entries
	})
}

func TestTheCommittedSamplesOfVersions2To5Open(t *testing.T) {
	samples := []map[string][]byte{current(t)}
	for version := 2; version <= 4; version++ {
		samples = append(samples, codextest.Sample(t, fmt.Sprintf("testdata/storage-v%d.json", version), nil))
	}
	for _, entries := range samples {
		synctest.Test(t, func(t *testing.T) {
			r := start(t, func(s *setup) { s.disk, s.InteractiveTimeout = codextest.NewDisk(entries), time.Minute })
			r.send(run{turn: "ttt"}.records()[6:]...)
			time.Sleep(turnTimeout + time.Minute)
			spans := r.exported()
			spans.requireSound(t)
			assert.Len(t, spans, 8)
			assert.EqualValues(t, 14, spans.sum("gen_ai.usage.input_tokens"))
			assert.Zero(t, r.metric("storage_errors"))
		})
	}
}

func TestTheCommittedSampleOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(sample(t))
		r := start(t, func(s *setup) { s.disk = disk })
		r.send(slices.DeleteFunc(asInSamples(run{turn: "tt", seed: "job"}), func(r codextest.Record) bool { return r.Span != "tt" })...)
		time.Sleep(turnTimeout + time.Minute)
		spans := r.exported()
		require.Len(t, spans.outline(), 8)
		spans.requireSound(t)
		assert.Equal(t, "completed", spans.turn("tt").one(t).Get("codex.turn_outcome"))
		assert.NotEqual(t, spans.turn("t").one(t).Span.TraceID(), spans.turn("tt").one(t).Span.TraceID())
		assert.EqualValues(t, 14, spans.sum("gen_ai.usage.input_tokens"))
		assert.Zero(t, r.metric("storage_errors"))
	})
}

// forgottenSample is stored state of format version 1: what is left of the turn "t" after a day.
func forgottenSample(tb testing.TB) map[string][]byte {
	tb.Helper()
	return codextest.Sample(tb, "testdata/storage-v1-forgotten.json", nil)
}

func TestTheCommittedSampleOfAForgottenSessionOpens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(forgottenSample(t))
		r := start(t, func(s *setup) { s.disk = disk })
		r.send(slices.Concat(asInSamples(run{turn: "t"}), run{turn: "tt"}.records())...)
		time.Sleep(turnTimeout)
		spans := r.exported()
		assert.Len(t, spans, 4)
		assert.Empty(t, spans.turn("t"))
		assert.EqualValues(t, 7, spans.sum("gen_ai.usage.input_tokens"))
		assert.Zero(t, r.metric("storage_errors"))
	})
}

func TestAnyOneDamagedEntryIsSkippedAndCounted(t *testing.T) {
	for _, intact := range []map[string][]byte{sample(t), current(t)} {
		for key := range intact {
			if key == "version" {
				continue
			}
			synctest.Test(t, func(t *testing.T) {
				entries := maps.Clone(intact)
				entries[key] = append([]byte{1}, entries[key]...)
				r := start(t, func(s *setup) { s.disk = codextest.NewDisk(entries) })
				time.Sleep(turnTimeout)
				assert.EqualValues(t, 1, r.metric("storage_errors", "fault", "damaged_entry"))
				assert.NotEmpty(t, r.exported())
			})
		}
	}
}

func TestANewerFormatIsRefusedAndLeftIntact(t *testing.T) {
	entries := map[string][]byte{"version": []byte("6"), "future": []byte("unreadable")}
	disk, factory := codextest.NewDisk(entries), NewFactory()
	config := factory.CreateDefaultConfig().(*Config)
	config.Storage = &codextest.DiskID
	c, err := factory.CreateLogsToTraces(t.Context(), connectortest.NewNopSettings(metadata.Type), config, consumertest.NewNop())
	require.NoError(t, err)
	require.ErrorContains(t, c.Start(t.Context(), disk), "format version 6")
	require.NoError(t, c.Shutdown(t.Context()))
	assert.Equal(t, entries, disk.Entries())
}

// FuzzStoredFormat replaces one entry of any version with one whose checksum is right.
func FuzzStoredFormat(f *testing.F) {
	samples := []map[string][]byte{sample(f), forgottenSample(f)}
	for _, version := range []int{2, 4, 5} {
		samples = append(samples, codextest.Sample(f, fmt.Sprintf("testdata/storage-v%d.json", version), nil))
	}
	for i, entries := range samples {
		for key, sealed := range entries {
			f.Add(uint8(i), key, sealed[:max(0, len(sealed)-4)])
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, key string, value []byte) {
		if key == "version" {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			disk := codextest.NewDisk(samples[int(which)%len(samples)])
			require.NoError(t, disk.Set(t.Context(), key, journal.Seal(value)))
			r := start(t, func(s *setup) { s.disk, s.TurnTimeout, s.InteractiveTimeout = disk, time.Second, time.Second })
			r.send(run{turn: "ttt"}.records()...)
			time.Sleep(6 * time.Second)
			require.NoError(t, r.stop())
		})
	})
}

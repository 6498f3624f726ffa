package durability

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// editState opens a stopped collector's state as file_storage lays it out.
func (r *rig) editState(file string, edit func(*bbolt.Bucket) error) {
	r.t.Helper()
	db, err := bbolt.Open(r.path(file), 0o600, nil)
	require.NoError(r.t, err)
	require.NoError(r.t, db.Update(func(tx *bbolt.Tx) error { return edit(tx.Bucket([]byte("default"))) }))
	require.NoError(r.t, db.Close())
}

// entries is what must stay intact. The file's bytes change whenever file_storage opens it.
func (r *rig) entries(file string) map[string]string {
	r.t.Helper()
	entries := map[string]string{}
	r.editState(file, func(bucket *bbolt.Bucket) error {
		return bucket.ForEach(func(key, value []byte) error {
			entries[string(key)] = string(value)
			return nil
		})
	})
	return entries
}

func (r *rig) setEntry(file, key, value string) {
	r.t.Helper()
	r.editState(file, func(bucket *bbolt.Bucket) error { return bucket.Put([]byte(key), []byte(value)) })
}

func (r *rig) fileSize(file string) int64 {
	r.t.Helper()
	info, err := os.Stat(r.path(file))
	require.NoError(r.t, err)
	return info.Size()
}

func TestNewerStoredFormatIsRefusedAndLeftIntact(t *testing.T) {
	t.Parallel()
	for _, file := range []string{linkState, traceState} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			run, r := capture.Load(t, nested), start(t, withAgentTrace)
			r.Send(t, run.Requests...)
			r.Stop()
			version := r.entries(file)["version"]
			r.setEntry(file, "version", "99")
			r.setEntry(file, "of-a-newer-kind", "which this release would take for damage")
			before := r.entries(file)

			ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
			defer cancel()
			older := exec.CommandContext(ctx, collectortest.Binary(t),
				"--config", "yaml:{receivers: {otlp: {protocols: {http: {endpoint: '127.0.0.1:0'}}}}, service: {telemetry: {metrics: {level: none}}}}",
				"--config", fmt.Sprintf(pipelines, r.records.URL, r.agents.URL), "--config", "yaml:"+withAgentTrace)
			older.Dir = r.dir
			output, err := older.CombinedOutput()
			require.Error(t, err)
			require.Contains(t, string(output), "has format version 99")
			require.Equal(t, before, r.entries(file))

			r.setEntry(file, "version", version)
			r.Restart()
			r.closeSessions()
			requireEveryCallAndToken(t, run, r.agents.Spans())
		})
	}
}

func TestDamagedEntriesAreSkippedAndCounted(t *testing.T) {
	t.Parallel()
	run, r := capture.Load(t, nested), start(t, withAgentTrace)
	r.Send(t, collectortest.Fresh(run, 0).Requests...)
	r.Stop()
	damaged := map[string]int{}
	for _, file := range []string{linkState, traceState} {
		for key, value := range r.entries(file) {
			if key != "version" {
				r.setEntry(file, key, value[1:])
				damaged[file]++
			}
		}
		require.Positive(t, damaged[file])
	}
	r.Restart()
	require.InDelta(t, damaged[linkState], r.metric(linkStorageErrors), 0)
	require.InDelta(t, damaged[traceState], r.metric(traceStorageErrors), 0)

	before := len(r.records.Exports())
	r.Send(t, run.Requests...)
	r.awaitRelease()
	requireFullLineage(t, received(r.records)[before:], run.Truth.Agents)
}

func TestFullDiskDegradesToMemory(t *testing.T) {
	t.Parallel()
	const maxSize = 64 << 10
	run, r := capture.Load(t, nested), start(t, withAgentTrace, fmt.Sprintf("extensions: {file_storage: {max_size: %d}}", maxSize))
	var all capture.Capture
	for n := range 4 {
		session := collectortest.Fresh(run, n)
		r.Send(t, newestFirst(session.Requests)...)
		all.Requests = append(all.Requests, session.Requests...)
		all.Truth.Agents = append(all.Truth.Agents, session.Truth.Agents...)
	}
	r.awaitRelease()
	require.Positive(t, r.metric(linkStorageErrors))
	require.Positive(t, r.metric(traceStorageErrors))
	require.Contains(t, r.Output(), "Running from memory")

	// With nowhere to keep open turns, shutdown must close them.
	r.Stop()
	requireExactlyOnce(t, all.Requests, received(r.records))
	requireFullLineage(t, received(r.records), all.Truth.Agents)
	requireEveryCallAndToken(t, all, r.agents.Spans())
}

func TestStateStopsGrowingUnderSteadyLoad(t *testing.T) {
	t.Parallel()
	// The file grows by doubling. With no deletions it would double twice after the warm-up.
	const warmUp, waves, batches, perBatch = 3, 12, 6, 250
	r := start(t, withAgentTrace, "{processors: {spawn_link: {ttl: 1ms, retention: 100ms}}, connectors: {agent_trace: {max_held_mib: 1}}}")
	var orphans orphanage
	warm := map[string]int64{}
	for wave := 1; wave <= waves; wave++ {
		for range batches {
			r.Send(t, orphans.batch(perBatch, 0))
			r.awaitRelease()
		}
		r.await("the wave is forgotten", func() bool { return r.gauge(linkAgents) == 0 })
		if wave == warmUp {
			r.restartCleanly() // which empties the logs into the files
			warm[linkState], warm[traceState] = r.fileSize(linkState), r.fileSize(traceState)
		}
	}
	r.Stop()
	for file, size := range warm {
		require.LessOrEqual(t, r.fileSize(file), 2*size, file)
	}
}

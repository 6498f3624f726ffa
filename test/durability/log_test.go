package durability

import (
	"bytes"
	"encoding/binary"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.etcd.io/bbolt"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const slow = "0.177.4/slow-v2"

func (r *rig) read(file string) []byte {
	r.t.Helper()
	content, err := os.ReadFile(r.path(file))
	require.NoError(r.t, err)
	return content
}

func (r *rig) write(file string, content []byte) {
	r.t.Helper()
	require.NoError(r.t, os.WriteFile(r.path(file), content, 0o600))
}

func TestStateThatAnotherProcessHoldsStopsTheStart(t *testing.T) {
	t.Parallel()
	r := startShipped(t, "", quickly)
	r.Stop()
	for _, file := range []string{linkState, traceState, queueState} {
		held, err := bbolt.Open(r.path(file), 0o600, nil)
		require.NoError(t, err)
		requireRefusal(t, r.another(), "another process has "+r.path(file)+" open")
		require.NoError(t, held.Close())
	}
}

func TestALogOfANewerReleaseStopsTheStartAndIsLeftIntact(t *testing.T) {
	t.Parallel()
	r := startShipped(t, "", quickly)
	r.Stop()
	newer := []byte("file_storage log 99\nof another form")
	for _, file := range []string{linkState + ".wal", traceState + ".wal", traceState + ".wal.old"} {
		r.write(file, newer)
		requireRefusal(t, r.another(), file+" has format version 99")
		require.Equal(t, newer, r.read(file))
		require.NoError(t, os.Remove(r.path(file)))
	}
}

// inputTokens adds up every span, as a backend does that takes no notice of their IDs.
func inputTokens(spans []ptrace.Span) map[string]int64 {
	byAgent := map[string]int64{}
	for _, span := range spans {
		if tokens, ok := span.Attributes().Get("gen_ai.usage.input_tokens"); ok {
			byAgent[collectortest.Text(span.Attributes(), stamp.KeyAgent)] += tokens.Int()
		}
	}
	return byAgent
}

// killInMidRun sends the first part of a run, and kills the collector when nothing is being delivered.
// The databases then have open work that has been exported since, which only their logs show. It returns the rest of the run.
func killInMidRun(t *testing.T, run capture.Capture) (r *rig, rest []capture.Request) {
	t.Helper()
	third := len(run.Requests) / 3
	r = startShipped(t, "", never)
	r.agents.SetStatus(http.StatusServiceUnavailable)
	r.Send(t, run.Requests[:third]...)
	r.Stop()
	r.amend(quickly)
	r.Restart()
	r.Send(t, run.Requests[third:2*third]...)
	r.await("spans are queued", func() bool { return r.gauge(queuedBytes) > 0 })
	r.await("both logs are at rest", func() bool {
		before := slices.Concat(r.read(linkState+".wal"), r.read(traceState+".wal"))
		time.Sleep(time.Second)
		return bytes.Equal(before, slices.Concat(r.read(linkState+".wal"), r.read(traceState+".wal")))
	})
	r.Kill()
	r.replaceBackend()
	return r, run.Requests[2*third:]
}

// logEnd is where a log's entries end, or a little before.
func logEnd(log []byte) int { return len(bytes.TrimRight(log, "\x00")) }

func TestADamagedLogIsKeptAndCountedAndDoublesNoToken(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		file   string
		damage func(log []byte)
	}{
		"zeroed":              {traceState + ".wal", func(log []byte) { clear(log) }},
		"a wrong byte":        {traceState + ".wal", func(log []byte) { log[logEnd(log)/8]++ }},
		"a zeroed tail":       {traceState + ".wal", func(log []byte) { clear(log[logEnd(log)/8:]) }},
		"spawn_link's zeroed": {linkState + ".wal", func(log []byte) { clear(log) }},
		"the database zeroed": {traceState, func(database []byte) { clear(database) }},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			run := capture.Load(t, slow)
			r, rest := killInMidRun(t, run)
			content := r.read(c.file)
			c.damage(content)
			r.write(c.file, content)

			// With this setting, a turn's sum would make up for the calls that the lost state had counted.
			r.amend("connectors: {agent_trace: {settle: 0s, unlogged_work: count}}")
			r.Restart()
			require.InDelta(t, 1, r.metric(damagedStates), 0)
			require.Contains(t, r.Output(), "It is set aside")
			require.True(t, bytes.Equal(content, r.read(c.file+".damaged")))
			r.Send(t, rest...)
			r.Stop()
			r.deliverAll()
			tokens := inputTokens(r.agents.Spans())
			for _, agent := range run.Truth.Agents {
				require.LessOrEqual(t, tokens[agent.ID], agent.InputTokens, agent.Label)
			}
		})
	}
}

// wholeEntries returns a log without the zeros that follow its entries.
func wholeEntries(log []byte) []byte {
	const headerBytes, frameBytes = 27, 12
	end := headerBytes
	for end < logEnd(log) {
		end += frameBytes + int(binary.BigEndian.Uint64(log[end:]))
	}
	return log[:end]
}

func TestATornLastWriteLosesNothing(t *testing.T) {
	t.Parallel()
	run := capture.Load(t, slow)
	r, rest := killInMidRun(t, run)
	for _, file := range []string{linkState + ".wal", traceState + ".wal"} {
		// The frame of an entry of 256 bytes, and the first of those.
		const torn = "\x00\x00\x00\x00\x00\x00\x01\x00" + "\x12\x34\x56\x78" + "\x03key"
		r.write(file, append(wholeEntries(r.read(file)), torn...))
	}
	r.Restart()
	require.Zero(t, r.metric(damagedStates))
	r.Send(t, rest...)
	r.Stop()
	r.deliverAll()
	requireEveryCallAndToken(t, run, r.agents.Spans())
}

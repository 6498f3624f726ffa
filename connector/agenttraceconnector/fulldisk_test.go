package agenttraceconnector

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestStartsOnAFullDiskRepeatNoSpan(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		backend := new(codextest.Backend)
		storage := func(s *setup) {
			s.disk = disk
			s.backend = backend
		}
		first := start(t, storage)
		first.sendRequests(c.Requests...)
		require.NoError(t, first.stop())
		require.Less(t, len(first.exported().doing("invoke_agent")), len(c.Truth.Agents), "some work is stored as open")

		disk.SetFull(true)
		for range 3 {
			r := start(t, storage)
			time.Sleep(turnTimeout)
			require.NoError(t, r.stop())
		}
		last := start(t, storage)
		time.Sleep(turnTimeout)
		disk.SetFull(false)
		time.Sleep(time.Minute)
		last.exported().requireSound(t)
		requireTruth(t, c, last.exported())
	})
}

func TestWorkThatIsExportedFromMemoryIsNotRepeatedAfterAStop(t *testing.T) {
	c := capture.Shared(t, "0.177.4/nested-v2")
	synctest.Test(t, func(t *testing.T) {
		disk := codextest.NewDisk(nil)
		half := len(c.Requests) / 2
		r := start(t, func(s *setup) { s.disk = disk })
		r.sendRequests(c.Requests[:half]...)
		disk.SetFull(true)
		r.sendRequests(c.Requests[half:]...)
		require.NoError(t, r.stop())
		requireTruth(t, c, r.exported())

		disk.SetFull(false)
		restarted := start(t, func(s *setup) { s.disk = disk })
		time.Sleep(24 * time.Hour)
		assert.Empty(t, restarted.exported().outline())
	})
}

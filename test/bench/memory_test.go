package bench

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// launcher leaves the collector's process ID in its working directory.
const launcher = `#!/bin/sh
echo $$ >pid
exec "$COLLECTOR" "$@"
`

// startWatched starts a collector. peakKiB waits for its exit, and returns the
// most memory that it had resident.
//
// That is VmHWM and not ru_maxrss, which survives exec and so is never less than
// this process's own, load included.
func startWatched(b *testing.B, options collectortest.Options) (collector *collectortest.Collector, peakKiB func() int64) {
	b.Helper()
	dir := b.TempDir()
	script := filepath.Join(dir, "launch")
	require.NoError(b, os.WriteFile(script, []byte(launcher), 0o700))
	options.Binary, options.Dir, options.Env = script, dir, append(options.Env, "COLLECTOR="+options.Binary)
	collector = collectortest.Start(b, options)
	pid, err := os.ReadFile(filepath.Join(dir, "pid"))
	require.NoError(b, err)
	status := fmt.Sprintf("/proc/%s/status", bytes.TrimSpace(pid))
	peak, err := highWaterMark(status)
	require.NoError(b, err, "peak memory is read from Linux's /proc")

	// The mark goes with the process, and shutdown may raise it, so it is read until then.
	exited := make(chan struct{})
	go func() {
		defer close(exited)
		for mark, err := highWaterMark(status); err == nil; mark, err = highWaterMark(status) {
			peak = max(peak, mark)
			time.Sleep(10 * time.Millisecond)
		}
	}()
	return collector, func() int64 {
		<-exited
		return peak
	}
}

func highWaterMark(statusPath string) (kiB int64, err error) {
	status, err := os.ReadFile(statusPath)
	if err != nil {
		return 0, err
	}
	_, value, _ := bytes.Cut(status, []byte("VmHWM:"))
	_, err = fmt.Sscan(string(value), &kiB)
	return kiB, err
}

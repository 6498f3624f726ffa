package durability

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// limitFiles makes the collector's writes past a size fail. Unlike max_size, it
// can be lifted while the collector runs.
func (r *rig) limitFiles(size uint64) {
	r.t.Helper()
	require.NoError(r.t, unix.Prlimit(r.Pid(), unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: size, Max: unix.RLIM_INFINITY}, nil))
}

// limitedCollector runs the collector with the limit on files that a file beside it gives, in KiB.
// Its output then goes through cat, which has no limit.
const limitedCollector = `#!/bin/bash
if [ -s "$0.limit" ]; then
	exec > >(cat) 2>&1
	ulimit -S -f "$(cat "$0.limit")"
fi
exec %q "$@"
`

// writeLimitedCollector must come before t.Parallel: a script cannot be run while another test's fork has it open for writing.
func writeLimitedCollector(t *testing.T) (script string) {
	t.Helper()
	script = filepath.Join(t.TempDir(), "limited")
	require.NoError(t, os.WriteFile(script, fmt.Appendf(nil, limitedCollector, collectortest.Binary(t)), 0o700))
	return script
}

func TestWhatCameWhileTheDiskWasFullSurvivesALaterCrash(t *testing.T) {
	script := writeLimitedCollector(t)
	t.Parallel()
	// The first start has a limit only so that its output goes through cat, and is not cut off by the later one.
	require.NoError(t, os.WriteFile(script+".limit", []byte("unlimited"), 0o600))
	run := capture.Load(t, nested)
	r := startBinary(t, script, withAgentTrace)
	require.NoError(t, os.Remove(script+".limit"))
	r.limitFiles(32 << 10)
	var all capture.Capture
	for n := range 8 {
		session := collectortest.Fresh(run, n)
		all.Requests = append(all.Requests, session.Requests...)
		all.Truth.Agents = append(all.Truth.Agents, session.Truth.Agents...)
	}
	r.records.SetStatus(http.StatusServiceUnavailable)
	r.agents.SetStatus(http.StatusServiceUnavailable)
	r.Send(t, newestFirst(all.Requests)...)
	r.await("both have met the full disk", func() bool {
		return regexp.MustCompile(`Storage fails.*spawn_link`).MatchString(r.Output()) && regexp.MustCompile(`Storage fails.*agent_trace`).MatchString(r.Output())
	})
	r.limitFiles(unix.RLIM_INFINITY)
	r.await("both use the disk again", func() bool {
		output := r.Output()
		return strings.Count(output, "Storage works again") == strings.Count(output, "Storage fails")
	})

	r.Kill()
	r.records.SetStatus(http.StatusOK)
	r.agents.SetStatus(http.StatusOK)
	r.Restart()
	r.awaitRelease()
	r.closeSessions()
	requireAtLeastOnce(t, all.Requests, received(r.records))
	requireFullLineage(t, received(r.records), all.Truth.Agents)
	requireEveryCallAndToken(t, all, r.agents.Spans())
}

package durability

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestHistoryWaitsOutAFullDisk(t *testing.T) {
	l := newLaptop(t).start()
	runs := l.sendRuns(1)
	l.limitFiles(64 << 10) // which leaves room for the collector's log
	runs = append(runs, l.sendRuns(5)...)
	l.await("the failure is reported", func() bool { return strings.Contains(l.Output(), "The history cannot be written") })
	l.limitFiles(unix.RLIM_INFINITY)
	l.await("the disk is used again", func() bool { return strings.Contains(l.Output(), "The history is being written again") })
	l.Kill()
	l.requireWhole(runs...)
}

func TestTranscriptsAreReadOnADiskWithNoRoomForAHistory(t *testing.T) {
	l := newLaptop(t)
	codex := capture.LoadHome(t, "0.177.4/forked-v1")
	for _, blocks := range []string{"0", "8", "128"} {
		script := `ulimit -f "$1" && exec "$0" tree --codex-home "$2"`
		command := exec.CommandContext(t.Context(), "sh", "-c", script, collectortest.Binary(t), blocks, codex.Dir)
		command.Env = slices.Concat(os.Environ(), l.env(), []string{codexhome.TranscriptsVariable + "="})
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Contains(t, string(output), "counted but not kept")
		assert.Contains(t, string(output), codex.Truth.Agent("root").ID)
	}
}

func TestHistoryIsReadOnAFullDiskWithNoCollector(t *testing.T) {
	l := newLaptop(t)
	run := l.newRun()
	historytest.Record(t, l.home.History(), run.Requests...)
	for _, blocks := range []string{"0", "8"} {
		command := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f "$1" && exec "$0" tree`, collectortest.Binary(t), blocks)
		command.Env = append(os.Environ(), l.env()...)
		output, err := command.CombinedOutput()
		require.NoError(t, err, string(output))
		assert.Contains(t, string(output), run.Truth.Agent("root").ID)
	}
	l.requireWhole(run)
}

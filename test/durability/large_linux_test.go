package durability

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// peakMiB returns the most memory that a process has had resident.
func peakMiB(t *testing.T, pid int) int {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	require.NoError(t, err)
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	var kiB int
	_, err = fmt.Sscan(value, &kiB)
	require.NoError(t, err)
	return kiB >> 10
}

func TestTheLargestExportIsTakenWholeInUnderThreeTimesItsSize(t *testing.T) {
	t.Parallel()
	const exportMiB, exports = 255, 2
	collector := collectortest.Start(t, collectortest.Options{
		Configs: []string{filepath.Join(collectortest.Root(), "deploy", "sidecar", "pipeline.yaml")},
		Env:     []string{"GOMEMLIMIT=380MiB"},
	})
	idle, export := peakMiB(t, collector.Pid()), exportOf(exportMiB)
	for range exports {
		collector.Send(t, export)
	}
	require.Regexp(t, fmt.Sprintf(`(?m)^otelcol_receiver_accepted_log_records\{.*\} %d$`, exports*exportMiB), collector.OwnMetrics())
	require.Less(t, peakMiB(t, collector.Pid())-idle, 3*exportMiB)
}

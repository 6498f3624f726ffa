package durability

import (
	"net/http"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestDuringAStopsNoticeHealthFailsAndExportsAreStillTaken(t *testing.T) {
	t.Parallel()
	health := collectortest.FreeAddress(t)
	r := start(t, "{extensions: {stop_notice: {notice: 10s}, health_check: {endpoint: '"+health+"'}}, "+
		"service: {extensions: [file_storage, stop_notice, health_check]}}")
	healthIs := func(status int) func() bool {
		return func() bool {
			request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+health, http.NoBody)
			require.NoError(t, err)
			answer, err := http.DefaultClient.Do(request)
			require.NoError(t, err)
			require.NoError(t, answer.Body.Close())
			return answer.StatusCode == status
		}
	}
	r.await("it is healthy", healthIs(http.StatusOK))

	process, err := os.FindProcess(r.Pid())
	require.NoError(t, err)
	require.NoError(t, process.Signal(syscall.SIGTERM))
	r.await("it gives notice", healthIs(http.StatusServiceUnavailable))
	r.Send(t, codextest.Requests(codextest.Root("root"))...)
	r.Kill()
}

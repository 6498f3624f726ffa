package durability

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The converter runs before the Collector has a log, so only the real binary shows that its lines reach one.
func TestTheLogSaysWhatWasAddedToTheConfigUnlessItsLevelHidesThat(t *testing.T) {
	t.Parallel()
	const added = `Added an extension to the config.*"receiver": "otlp", "protocols": \["grpc", "http"\], "extension": "request_limit"`
	require.Regexp(t, added, start(t).Output())
	require.NotRegexp(t, added, start(t, "service: {telemetry: {logs: {level: error}}}").Output())
}

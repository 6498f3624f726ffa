//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// throughCollector plays a scenario, with the shipped hooks, to the built-in collector. It returns its history.
func throughCollector(t *testing.T, u *user, exporters bool) source {
	t.Helper()
	home := u.history().home
	collector := collectortest.Start(t, collectortest.Options{Configs: []string{local.ConfigURI}, Env: []string{local.HomeVariable + "=" + string(home)}})
	if exporters {
		output, err := u.command("sh", "-c", "otelcol-codex setup --no-service && otelcol-codex status").CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	u.installHooks("")
	u.env = append(u.env, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	u.play()
	collector.Stop()
	return u.history()
}

func TestCollector(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"nested-v1", "nested-v2", "resumed-v1", "resumed-v2"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, codex, scenarios[name])
				history := throughCollector(t, u, true)
				checkTree(t, u.truth(), history)
				otelcol(t, history, "verify")
			})
		}
	})
}

func TestHooksAlone(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		for _, name := range []string{"nested-v1", "nested-v2"} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t, codex, scenarios[name])
				history := throughCollector(t, u, false)
				checkHooksAlone(t, u.truth(), history)
			})
		}
	})
}

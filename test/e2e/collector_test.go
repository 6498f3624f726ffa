//go:build e2e

package e2e

import "testing"

// throughCollector plays a scenario, with the shipped hooks, to the built-in collector. It returns its history.
func throughCollector(t *testing.T, u *user, exporters bool) source {
	t.Helper()
	collector := u.startCollector()
	if exporters {
		u.expect(0, "otelcol-codex setup --no-service && otelcol-codex status")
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

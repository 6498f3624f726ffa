//go:build e2e

package e2e

import (
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// loseRootCertificates leaves the user's programs with none, as in a slim container.
func (u *user) loseRootCertificates() {
	require.NoError(u.t, os.Mkdir(u.path("no-certificates"), 0o700))
	u.env = append(u.env, "SSL_CERT_DIR="+u.path("no-certificates"))
}

func TestSetupWithNoRootCertificates(t *testing.T) {
	const setup = "otelcol-codex setup --no-service"
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){
		"the TUI starts and is recorded": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			collector := u.startCollector()
			u.expect(0, setup)
			assert.Regexp(t, `Last heard +never`, u.expect(0, "otelcol-codex status"), "the checks export nothing")

			var flags []string
			if u.codexCommand("--no-daemon", "--version").Run() == nil {
				flags = []string{"--no-daemon"}
			}
			tui := u.openTUI(flags...)
			tui.awaitAnswer()
			tui.quit()
			collector.Stop()
			assert.Regexp(t, `Last heard +\d{4}-`, u.expect(1, "otelcol-codex status"))
		},
		"status is red until another setup": func(t *testing.T, u *user) {
			t.Helper()
			u.startCollector()
			u.expect(0, setup+" && otelcol-codex status")
			u.loseRootCertificates()
			u.expect(1, "codex app-server")
			assert.Regexp(t, `TUI +does not start.*root certificates`, u.expect(1, "otelcol-codex status"))
			u.expect(0, setup+" && otelcol-codex status && codex app-server")
		},
		"status is red with an empty file of certificates": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			u.env = append(u.env, "SSL_CERT_FILE="+os.DevNull)
			u.startCollector()
			assert.Contains(t, u.expect(0, setup+" && codex app-server"), "Nothing will be recorded")
			assert.Contains(t, u.expect(1, "otelcol-codex status"), "SSL_CERT_FILE names no file of certificates")
		},
		"behind a proxy nothing changes": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			exports := u.behindProxy()
			config := u.read(".codex/config.toml")
			assert.Contains(t, u.expect(1, setup), "install root certificates")
			assert.Equal(t, config, u.read(".codex/config.toml"))
			assert.Zero(t, exports.Load())
		},
		"a profile that forces gRPC changes nothing": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			u.write(".codex/work.config.toml", gatewayOverGRPC)
			config := u.read(".codex/config.toml")
			assert.Contains(t, u.expect(1, setup), "Codex would not start")
			assert.Equal(t, config, u.read(".codex/config.toml"))
		},
	})
}

func TestWrapWithNoRootCertificates(t *testing.T) {
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){
		"exec is counted": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			u.wrapped("--max-cost", "5")
			assert.Regexp(t, `\n/root .*\$\d`, u.execExpecting(0))
		},
		"an exporter that forces gRPC keeps a limited run from starting": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			u.configure(`otel.trace_exporter.otlp-grpc.endpoint = "http://127.0.0.1:1"`)
			u.wrapped("--max-cost", "5")
			assert.Contains(t, u.execExpecting(125), "lacks the root certificates")
			assert.Zero(t, u.modelCalls())
		},
		"no proxy gets the exports": func(t *testing.T, u *user) {
			t.Helper()
			u.loseRootCertificates()
			exports := u.behindProxy()
			u.wrapped()
			assert.Contains(t, u.execExpecting(125), "install root certificates")
			assert.Zero(t, exports.Load())
		},
	})
}

// releasedExporters are as be756ac's setup wrote them.
const releasedExporters = `otel.exporter = { otlp-grpc = { endpoint = "http://127.0.0.1:4317", headers = { otelcol-codex-secret = "SECRETOFTHERELEASE" } } }
otel.trace_exporter = { otlp-grpc = { endpoint = "http://127.0.0.1:4317", headers = { otelcol-codex-secret = "SECRETOFTHERELEASE" } } }`

// refusesOnceMoved stands in for a systemctl that fails to start the service, and only when the collector has left the shared ports.
const refusesOnceMoved = `#!/bin/sh
[ "$2" = restart ] || exit 0
while grep -q :4318 ~/.local/state/otelcol-codex/collector.url; do sleep 0.1; done
exit 1
`

// It uses fixed ports, so it is not parallel.
func TestSetupMovesAnEarlierOneOffTheSharedPorts(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:4317")
	if err != nil {
		t.Skip("the tests have no network of their own, and this machine's port is taken:", err)
	}
	require.NoError(t, listener.Close())
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		u := newUser(t, codex, oneCommand)
		u.configure(releasedExporters)
		require.NoError(t, u.history().home.SetSecret("SECRETOFTHERELEASE"))
		collector := u.command("otelcol-codex")
		require.NoError(t, collector.Start())
		defer func() {
			require.NoError(t, collector.Process.Signal(os.Interrupt))
			require.NoError(t, collector.Wait())
		}()
		poll(t, func() bool { return u.command("otelcol-codex", "status").Run() == nil })
		assert.Contains(t, u.expect(0, "otelcol-codex status"), "share these ports")

		u.write("bin/systemctl", refusesOnceMoved)
		assert.Contains(t, u.expect(1, `chmod +x ~/bin/systemctl && PATH=~/bin:$PATH otelcol-codex setup`), "Nothing was changed")
		assert.Contains(t, u.expect(0, "otelcol-codex status"), "share these ports", "a setup that fails moves the collector back")

		u.expect(0, "otelcol-codex setup --no-service")

		assert.NotRegexp(t, ":4317|SECRETOFTHERELEASE", u.read(".codex/config.toml"))
		assert.NotContains(t, u.expect(0, "otelcol-codex status"), "share these ports")
		u.play()
		assert.Regexp(t, `Last heard +\d{4}-`, u.expect(0, "otelcol-codex status"))
	})
}

package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	logsOverHTTP   = `otel.exporter={otlp-http={endpoint="http://h:1/v1/logs",protocol="binary"}}`
	tracesOverHTTP = `otel.trace_exporter={otlp-http={endpoint="http://h:1/v1/traces",protocol="binary"}}`
	logsOverGRPC   = `otel.exporter={otlp-grpc={endpoint="http://h:2"}}`
	tracesOverGRPC = `otel.trace_exporter={otlp-grpc={endpoint="http://h:2"}}`
)

// launched returns the rewritten line, and the probe if one was made.
func launched(line string, hasNoDaemon bool) (rewritten, probe string) {
	argv := Parse(strings.Fields(line)).Argv(Receiver{HTTP: "h:1", GRPC: "h:2"}, func(argv []string) bool {
		probe = strings.Join(argv, " ")
		return hasNoDaemon
	})
	return strings.Join(argv, " "), probe
}

func TestLaunchPlacesItsFlags(t *testing.T) {
	t.Setenv("CODEX_HOME", t.TempDir())
	t.Chdir(t.TempDir())
	for name, script := range map[string]string{"nightly.sh": `exec "$CODEX" "$@"`, "job.sh": "codex exec hi", "app.sh": `node app.js "$@"`, "codex-1.2": ""} {
		require.NoError(t, os.WriteFile(name, []byte("#!/bin/sh\n"+script), 0o700))
	}
	require.NoError(t, os.Symlink("codex-1.2", "agent"))
	// In each line, @ marks the overrides and + marks an added --no-daemon.
	for _, marked := range []string{
		"codex @ exec hi",
		"codex @ app-server",
		"codex -c a=1 @ exec hi",
		"codex exec -c a=1 --config b=2 @ hi",
		"codex -c a=1 exec resume --last -cb=2 @ hi",
		"codex exec --config=a=1 @ -- -c prompt",
		"codex @ exec -c",
		"codex @ -C sandbox exec hi",
		"codex @ exec codex",
		"./my-codex.sh @ exec codex",
		"./agent @ exec hi",
		"npx -y @openai/codex@0.177.4 @ exec hi",
		"ionice -c 3 /opt/bin/codex @ exec hi",
		"env CODEX_HOME=/tmp/codex-home codex @ exec hi",
		"sudo --chdir=/src/codex codex @ exec hi",
		"/opt/a=b/codex + @",
		"./nightly.sh @",
		"./run-codex.sh @ hi",
		"codex + @",
		"codex + @ -p review hi",
		"codex + @ -- exec",
		"codex + resume -c a=1 @ --last",
		"codex @ --no-daemon",
		"codex @ resume --no-daemon",
		"node app.js",
		"python3 -m app -c settings.ini",
		"npm exec app",
		"./job.sh",
		"./app.sh exec",
		"codex login",
		"codex --version",
		"codex exec --help",
		"codex --remote=ws://server",
		"codex app-server daemon restart",
		"codex mcp add tool sh -c serve",
	} {
		var line, want []string
		for word := range strings.FieldsSeq(marked) {
			switch word {
			case "@":
				want = append(want, "-c", logsOverHTTP, "-c", tracesOverHTTP)
			case "+":
				want = append(want, "--no-daemon")
			default:
				line, want = append(line, word), append(want, word)
			}
		}
		got, probe := launched(strings.Join(line, " "), true)
		assert.Equal(t, strings.Join(want, " "), got)
		assert.Equal(t, strings.Contains(marked, "+"), probe != "", "only Codex's own TUI is probed: %s", marked)
	}
}

func TestLaunchLeavesOutAFlagThatTheReleaseLacks(t *testing.T) {
	got, probe := launched("npx codex hi", false)
	assert.Equal(t, "npx codex --no-daemon --version", probe)
	assert.NotContains(t, got, "--no-daemon")
}

func TestLaunchKeepsTheConfiguredTransport(t *testing.T) {
	for name, test := range map[string]struct{ config, profile, logs, traces string }{
		"inline table":  {config: `otel.exporter = {otlp-grpc = {endpoint = "x"}}`, logs: logsOverGRPC, traces: tracesOverHTTP},
		"BOM and CRLF":  {config: "\ufeff[otel.trace_exporter.\"otlp-grpc\"]\r\nendpoint = 'x'\r\n", logs: logsOverHTTP, traces: tracesOverGRPC},
		"commented out": {config: "[otel]\nexporter = 'none' # {otlp-grpc = {}}", logs: logsOverHTTP, traces: tracesOverHTTP},
		"damaged":       {config: "[otel", logs: logsOverHTTP, traces: tracesOverHTTP},
		"profile": {
			config:  "otel.exporter.otlp-grpc = {}",
			profile: "otel = {exporter = 'none', trace_exporter = {otlp-grpc = {}}}",
			logs:    logsOverHTTP, traces: tracesOverGRPC,
		},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			t.Setenv("CODEX_HOME", home)
			require.NoError(t, os.WriteFile(filepath.Join(home, "config.toml"), []byte(test.config), 0o600))
			require.NoError(t, os.WriteFile(filepath.Join(home, "work.config.toml"), []byte(test.profile), 0o600))
			got, _ := launched("codex exec -p work", false)
			assert.Equal(t, "codex -c "+test.logs+" -c "+test.traces+" exec -p work", got)
		})
	}
}

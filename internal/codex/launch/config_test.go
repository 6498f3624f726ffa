//go:build unix

package launch

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// server answers as Codex does, out of order and among its notifications.
const server = `
echo '{"id":1,"result":{"codexHome":"'$CODEX_HOME'"}}'
echo '{"method":"configWarning","params":{}}'
echo '{"id":3,"result":{"requirements":{"otel":{"exporter":null,"trace_exporter":"gateway"}}}}'
printf %s '{"id":2,"result":{"layers":[' \
	'{"name":{"type":"legacyManagedConfigTomlFromMdm"},"config":{"otel":{"exporter":{"otlp-grpc":{"endpoint":"https://mdm"}}}}},' \
	'{"name":{"type":"sessionFlags"},"config":{"otel":{"exporter":"none"}}},' \
	'{"name":{"type":"project"},"config":{"otel":{"exporter":"none"}},"disabledReason":"untrusted"},' \
	'{"name":{"type":"enterpriseManaged","name":"cloud"},"config":{"otel":{"exporter":{"otlp-http":{"endpoint":"https://cloud"}}}}},' \
	'{"name":{"type":"system","file":"/system"},"config":{"otel":{"exporter":{"otlp-http":{"tls":{"client-certificate":"c"}}}}}}]}}'
echo
while read line; do :; done`

func TestCodexIsAskedForItsLayers(t *testing.T) {
	onPath(t, map[string]string{"codex": server})
	config, err := Parse([]string{"codex"}).Config(t.Context())
	require.NoError(t, err)
	assert.Equal(t, Exporters{Logs: {"the managed layer cloud", HTTP, "https://cloud", map[string]string{}, true}}, config.System)
	assert.Equal(t, "to https://mdm", config.Enforced(Logs).Destination())
	assert.Equal(t, "to your organization's gateway", config.Enforced(Traces).Destination())
	_, err = config.InEffect(Logs, "")
	require.ErrorContains(t, err, "otlp-http in the managed layer cloud and otlp-grpc in")
}

func TestAScriptIsNotAskedForItsConfig(t *testing.T) {
	onPath(t, map[string]string{"codex-task.sh": ": > ran"})
	_, err := Parse([]string{"codex-task.sh", "hi"}).Config(t.Context())
	require.NoError(t, err)
	assert.NoFileExists(t, "ran", "it could take app-server for a prompt")
}

func TestWithNoAnswerTheFilesAreRead(t *testing.T) {
	for name, test := range map[string]struct{ config, profile, want, user string }{
		"inline table":  {config: `otel.exporter = {otlp-grpc = {endpoint = "x"}}`, want: "otlp-grpc ", user: "otlp-grpc otlp-grpc"},
		"BOM and CRLF":  {config: "\ufeff[otel.trace_exporter.\"otlp-http\"]\r\nendpoint = 'x'\r\n", want: " otlp-http", user: "otlp-grpc otlp-grpc"},
		"commented out": {config: "[otel]\nexporter = 'none' # {otlp-grpc = {}}", want: "none ", user: "otlp-grpc otlp-grpc"},
		"profile": {
			config: "otel.exporter.otlp-grpc = {}", profile: "otel = {exporter = 'none', trace_exporter = {otlp-http = {}}}",
			want: "none otlp-http", user: "otlp-grpc otlp-http",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onPath(t, map[string]string{"codex": "echo not JSON"})
			require.NoError(t, os.WriteFile("config.toml", []byte(test.config), 0o600))
			require.NoError(t, os.WriteFile("work.config.toml", []byte(test.profile), 0o600))
			command := Parse([]string{"codex", "exec", "-p", "work"})
			config, err := command.Config(t.Context())
			require.NoError(t, err)
			var inEffect, user []string
			for _, signal := range Signals() {
				exporter, err := config.InEffect(signal, command.Profile())
				require.NoError(t, err)
				transport, _, err := config.UserTransport(signal)
				require.NoError(t, err)
				inEffect, user = append(inEffect, string(exporter.Transport)), append(user, string(transport))
			}
			assert.Equal(t, []string{test.want, test.user}, []string{strings.Join(inEffect, " "), strings.Join(user, " ")})
		})
	}
}

package launch

import "fmt"

// RestartServerCommand makes the TUI's background server read its config again.
const RestartServerCommand = "codex app-server daemon restart"

// ConfigLines returns what Codex's config.toml needs in order to export both
// signals to an OTLP/HTTP base URL.
func ConfigLines(baseURL string) string {
	return fmt.Sprintf(`[otel]
exporter = { otlp-http = { endpoint = "%[1]s/v1/logs", protocol = "binary" } }
trace_exporter = { otlp-http = { endpoint = "%[1]s/v1/traces", protocol = "binary" } }
`, baseURL)
}

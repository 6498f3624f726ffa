package wrap

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

func TestEnvironment(t *testing.T) {
	const unset = "(unset)"
	for name, test := range map[string]struct{ user, want map[string]string }{
		"the backend's settings stay out": {
			user: map[string]string{
				"OTEL_EXPORTER_OTLP_ENDPOINT": "https://backend.example", "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "https://backend.example",
				"OTEL_EXPORTER_OTLP_METRICS_HEADERS": "key=secret", "OTEL_TRACES_SAMPLER": "always_off", "TRACEPARENT": "kept",
			},
			want: map[string]string{
				"OTEL_EXPORTER_OTLP_ENDPOINT": unset, "OTEL_EXPORTER_OTLP_LOGS_ENDPOINT": "http://private/v1/logs",
				"OTEL_EXPORTER_OTLP_LOGS_HEADERS": "key=ours", "OTEL_EXPORTER_OTLP_TRACES_HEADERS": "key=ours", "OTEL_EXPORTER_OTLP_HEADERS": unset,
				"OTEL_EXPORTER_OTLP_METRICS_HEADERS": unset, "OTEL_TRACES_SAMPLER": unset, "TRACEPARENT": "kept",
			},
		},
		"queues only grow": {
			user: map[string]string{"OTEL_BSP_MAX_QUEUE_SIZE": "100000", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "10"},
			want: map[string]string{"OTEL_BSP_MAX_QUEUE_SIZE": "100000", "OTEL_BSP_MAX_EXPORT_BATCH_SIZE": "4096"},
		},
		"delays only shrink": {
			user: map[string]string{"OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_BLRP_SCHEDULE_DELAY": "1000"},
			want: map[string]string{"OTEL_BSP_SCHEDULE_DELAY": "50", "OTEL_BLRP_SCHEDULE_DELAY": "2"},
		},
		"the scope joins the user's attributes": {
			user: map[string]string{"OTEL_RESOURCE_ATTRIBUTES": "team=a%20b", "CODEX_TRACEPARENT": "parent", "CODEX_TRACE_SEED": "n=1 %"},
			want: map[string]string{"OTEL_RESOURCE_ATTRIBUTES": "team=a%20b,codex.traceparent=parent,codex.trace_seed=n=1 %"},
		},
		"loopback bypasses a proxy": {
			user: map[string]string{"NO_PROXY": "", "no_proxy": "corp.example"},
			want: map[string]string{"NO_PROXY": "corp.example,127.0.0.1", "no_proxy": "corp.example,127.0.0.1"},
		},
		"a wildcard is not enough for Codex, and must stay alone for curl": {
			user: map[string]string{"NO_PROXY": "*", "no_proxy": ""},
			want: map[string]string{"NO_PROXY": "*,127.0.0.1", "no_proxy": "*"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			for variable, value := range test.user {
				t.Setenv(variable, value)
			}
			env, err := environment(launch.FrontendExec, launch.Receiver{HTTP: "http://private"}, map[string]string{"key": "ours"})
			require.NoError(t, err)
			for variable, want := range test.want {
				got := unset
				for _, entry := range env {
					if value, ok := strings.CutPrefix(entry, variable+"="); ok {
						got = value
					}
				}
				assert.Equal(t, want, got, variable)
			}
		})
	}
}

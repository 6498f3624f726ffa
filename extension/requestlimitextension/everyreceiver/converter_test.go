package everyreceiver

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func parse(t *testing.T, text string) *confmap.Conf {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	config, err := retrieved.AsConf()
	require.NoError(t, err)
	return config
}

func TestEveryOTLPReceiverGetsTheLimitOnce(t *testing.T) {
	for name, test := range map[string]struct{ given, want string }{
		"bare protocols": {
			given: `{receivers: {otlp: {protocols: {grpc: , http: }}}, service: {}}`,
			want: `{receivers: {otlp: {protocols: {grpc: &m {middlewares: [{id: request_limit}]}, http: *m}}},
extensions: {request_limit: }, service: {extensions: [request_limit]}}`,
		},
		"beside the user's settings": {
			given: `{receivers: {otlp/a: {protocols: {http: {endpoint: e, middlewares: [{id: mine}]}}}},
extensions: {mine: , request_limit: {max_items: 5}}, service: {extensions: [mine]}}`,
			want: `{receivers: {otlp/a: {protocols: {http: {endpoint: e, middlewares: [{id: mine}, {id: request_limit}]}}}},
extensions: {mine: , request_limit: {max_items: 5}}, service: {extensions: [mine, request_limit]}}`,
		},
		"another receiver": {
			given: `{receivers: {jaeger: {protocols: {grpc: }}}}`,
			want:  `{receivers: {jaeger: {protocols: {grpc: }}}}`,
		},
	} {
		config := parse(t, test.given)
		for range 2 {
			require.NoError(t, NewFactory().Create(confmap.ConverterSettings{Logger: zap.NewNop()}).Convert(t.Context(), config))
			assert.Equal(t, parse(t, test.want).ToStringMap(), config.ToStringMap(), name)
		}
	}
}

func TestRecordsAreSkippedOnlyWhereNothingElseWouldSeeThem(t *testing.T) {
	const others = `{receivers: {otlp: {protocols: {http: }}, otlp/apps: {protocols: {http: }}}, extensions: {request_limit: {max_items: 5}},
processors: {codex_redact: {drop_unused: true}, codex_redact/all: {drop_unused: false}}, service: {pipelines: {
logs/apps: {receivers: [otlp/apps]}, logs: {receivers: [otlp], processors: [memory_limiter, codex_redact]}, %s}}}`
	for pipelines, want := range map[string][]string{
		`traces: {receivers: [otlp], processors: [codex_redact, spawn_link]}`:                        {"logs", "traces"},
		`traces: {receivers: [otlp], processors: [codex_redact/all]}`:                                {"logs"},
		`traces: {receivers: [otlp], processors: [transform, codex_redact]}`:                         {"logs"},
		`traces: {receivers: [otlp], processors: [codex_redact]}, logs/archive: {receivers: [otlp]}`: {"traces"},
	} {
		config := parse(t, fmt.Sprintf(others, pipelines))
		require.NoError(t, NewFactory().Create(confmap.ConverterSettings{Logger: zap.NewNop()}).Convert(t.Context(), config))
		settingsOf := func(receiver string) any {
			middlewares := config.Get("receivers::" + receiver + "::protocols::http::middlewares").([]any)
			require.Len(t, middlewares, 1)
			return config.Get(fmt.Sprint("extensions::", idOf(middlewares[0])))
		}
		assert.Equal(t, map[string]any{"max_items": 5, "skip_unused": want}, settingsOf("otlp"), pipelines)
		assert.Equal(t, map[string]any{"max_items": 5}, settingsOf("otlp/apps"), pipelines)
	}
}

func TestEachChangeIsLoggedAndNothingElse(t *testing.T) {
	core, log := observer.New(zap.InfoLevel)
	config := parse(t, `{extensions: {request_limit: {max_items: 5}}, receivers: {otlp/a: {protocols: {http: }},
otlp/own: {protocols: {grpc: {middlewares: [{id: request_limit/own}]}}}}}`)
	for range 2 {
		require.NoError(t, NewFactory().Create(confmap.ConverterSettings{Logger: zap.New(core)}).Convert(t.Context(), config))
	}
	require.Equal(t, 1, log.Len())
	assert.Equal(t, map[string]any{
		"receiver": "otlp/a", "protocols": []any{"http"}, "extension": "request_limit", "settings": map[string]any{"max_items": 5},
	}, log.All()[0].ContextMap())
}

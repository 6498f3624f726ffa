package everyreceiver

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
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
			require.NoError(t, NewFactory().Create(confmap.ConverterSettings{}).Convert(t.Context(), config))
			assert.Equal(t, parse(t, test.want).ToStringMap(), config.ToStringMap(), name)
		}
	}
}

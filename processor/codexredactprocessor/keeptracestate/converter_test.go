package keeptracestate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func convert(t *testing.T, text string) (*confmap.Conf, *observer.ObservedLogs) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	config, err := retrieved.AsConf()
	require.NoError(t, err)
	core, logged := observer.New(zap.InfoLevel)
	require.NoError(t, NewFactory().Create(confmap.ConverterSettings{Logger: zap.New(core)}).Convert(t.Context(), config))
	return config, logged
}

func TestEachRedactionKeepsTheKeysOfEveryConnectorUnlessItHasItsOwn(t *testing.T) {
	config, logged := convert(t, `
processors:
  codex_redact:
  codex_redact/strict: {keep_tracestate: []}
  spawn_link:
connectors:
  agent_trace: {tracestate_attributes: {plan: customer.plan, customer: customer.id}}
  agent_trace/other: {tracestate_attributes: {customer: account}}
`)
	assert.Equal(t, []string{"customer", "plan"}, config.Get("processors::codex_redact::keep_tracestate"))
	assert.Empty(t, config.Get("processors::codex_redact/strict::keep_tracestate"))
	assert.Nil(t, config.Get("processors::spawn_link"))
	assert.Equal(t, 1, logged.Len())
}

func TestAConfigThatAsksForNoKeyStaysAsItIs(t *testing.T) {
	config, logged := convert(t, "{processors: {codex_redact: {drop_unused: true}}, connectors: {agent_trace: null}}")
	assert.Equal(t, map[string]any{"drop_unused": true}, config.Get("processors::codex_redact"))
	assert.Zero(t, logged.Len())
}

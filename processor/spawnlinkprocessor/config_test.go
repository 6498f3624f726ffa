package spawnlinkprocessor

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/processor/processortest"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor/internal/metadata"
)

func load(t *testing.T, yaml string) (*Config, error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	config := createDefaultConfig().(*Config)
	if err := conf.Unmarshal(config); err != nil {
		return nil, err
	}
	return config, config.Validate()
}

func TestSettingsReplaceTheirDefaults(t *testing.T) {
	config, err := load(t, "{ttl: 5s, evidence: [agent_path], storage: file_storage/a, metadata_keys: [team]}")
	require.NoError(t, err)
	assert.Equal(t, 5*time.Second, config.TTL)
	assert.Equal(t, []string{"agent_path"}, config.Evidence)
	assert.Equal(t, "file_storage/a", config.Storage.String())
	assert.Equal(t, 720*time.Hour, config.Retention)
}

// metadata.yaml spells the kinds out, for the schema and the README.
func TestEveryKindOfEvidenceIsOnByDefault(t *testing.T) {
	assert.Equal(t, lineage.TelemetryEvidence.Names(), createDefaultConfig().(*Config).Evidence)
}

func TestAWrongSettingIsNamed(t *testing.T) {
	for yaml, key := range map[string]string{
		"ttl: 0s": "ttl", "ttl: soon": "ttl", "evidence: []": "evidence", "evidence: [timing]": "evidence",
		"write_to: span": "write_to", "retention: -1h": "retention", "max_held_mib: 0": "max_held_mib",
		"max_held_mib: 9000000000000": "max_held_mib", "max_agents: 0": "max_agents",
		"metadata_keys: [a, A]": "metadata_keys", "max_agent: 1": "max_agent",
	} {
		_, err := load(t, yaml)
		assert.ErrorContains(t, err, key, yaml)
	}
}

func TestASecondPipelineOfOneSignalFails(t *testing.T) {
	factory, settings := NewFactory(), processortest.NewNopSettings(metadata.Type)
	config := factory.CreateDefaultConfig()
	first, err := factory.CreateLogs(t.Context(), settings, config, consumertest.NewNop())
	require.NoError(t, err)
	_, err = factory.CreateLogs(t.Context(), settings, config, consumertest.NewNop())
	require.ErrorContains(t, err, "forward")
	require.NoError(t, first.Shutdown(t.Context()))
}

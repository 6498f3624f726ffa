package deploy_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// requiredEnv has every variable that a shipped config has no default for.
var requiredEnv = []string{
	"JAEGER_URL=http://127.0.0.1", "LANGFUSE_BASE_URL=http://127.0.0.1", "LANGFUSE_AUTH=cGs6c2s=",
	"LOGS_URL=http://127.0.0.1", "METRICS_URL=http://127.0.0.1", "POD_IP=127.0.0.1", "PRICES_FILE=" + os.DevNull,
}

// layerNames lists the files of deploy/collector that go after pipeline.yaml.
func layerNames(t *testing.T) []string {
	t.Helper()
	paths, err := filepath.Glob(shipped("collector/*.yaml"))
	require.NoError(t, err)
	var names []string
	for _, path := range paths {
		if name := filepath.Base(path); !slices.Contains([]string{"pipeline.yaml", "builder-config.yaml", "alerts.yaml"}, name) {
			names = append(names, name)
		}
	}
	require.Contains(t, names, "jaeger.yaml")
	return names
}

func validate(t *testing.T, env, configs []string) (problems string, err error) {
	t.Helper()
	_, problems, err = shell{dir: t.TempDir(), env: append(slices.Clip(env), "OTELCOL_CODEX_HOME="+t.TempDir())}.try(t, collectortest.Binary(t), append([]string{"validate"}, configFlags(configs)...)...)
	return problems, err
}

func TestEveryConfigLoads(t *testing.T) {
	names := layerNames(t)
	stacks := map[string][]string{"pipeline.yaml": layers(), "all": layers(names...)}
	for _, name := range names {
		stacks[name] = layers(name)
		stacks[name+" over the built-in config"] = []string{"builtin:config", shipped("collector/" + name)}
	}
	for _, folder := range []string{"sidecar", "gateway"} {
		last := shipped(folder + "/" + folder + ".yaml")
		stacks[folder] = []string{shipped(folder + "/pipeline.yaml"), shipped(folder + "/backend.yaml"), shipped(folder + "/prometheus.yaml"), last}
		stacks[folder+" with all"] = append(layers(names...), last)
	}
	for name, configs := range stacks {
		problems, err := validate(t, requiredEnv, configs)
		assert.NoError(t, err, "%s: %s", name, problems)
	}
}

func TestMissingAddressOrSecretStopsTheStart(t *testing.T) {
	for variable, want := range map[string]struct{ layer, message string }{
		"JAEGER_URL":        {"jaeger.yaml", "otlp_http/jaeger: at least one endpoint"},
		"LANGFUSE_BASE_URL": {"langfuse.yaml", "needs_LANGFUSE_BASE_URL"},
		"LANGFUSE_AUTH":     {"langfuse.yaml", "needs_LANGFUSE_AUTH"},
		"LOGS_URL":          {"logs.yaml", "otlp_http/logs: at least one endpoint"},
		"METRICS_URL":       {"metrics.yaml", "otlp_http/metrics: at least one endpoint"},
	} {
		problems, err := validate(t, append(slices.Clip(requiredEnv), variable+"="), layers(want.layer))
		require.Error(t, err, variable)
		assert.Contains(t, problems, want.message)
	}
}

type collectorConfig struct {
	Exporters map[string]struct {
		Queue struct {
			Storage         string
			BlockOnOverflow bool `yaml:"block_on_overflow"`
		} `yaml:"sending_queue"`
		Retry struct {
			MaxElapsedTime string `yaml:"max_elapsed_time"`
		} `yaml:"retry_on_failure"`
	}
}

func readConfig(t *testing.T, path string) (config collectorConfig) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(read(t, path)), &config))
	return config
}

func TestEveryNetworkExporterQueuesOnDiskAndNeverGivesUp(t *testing.T) {
	var checked int
	for _, path := range layers(layerNames(t)...) {
		for id, exporter := range readConfig(t, path).Exporters {
			if !strings.HasPrefix(id, "otlp") {
				continue
			}
			checked++
			assert.Equal(t, "file_storage", exporter.Queue.Storage, id)
			assert.False(t, exporter.Queue.BlockOnOverflow, id)
			assert.Equal(t, "0", strings.TrimSuffix(exporter.Retry.MaxElapsedTime, "s"), id)
		}
	}
	assert.NotZero(t, checked)
}

// Each folder must work when it is copied alone, so some files are in several.
func TestCopiesAreEqual(t *testing.T) {
	for _, folder := range []string{"sidecar", "gateway"} {
		for name, source := range map[string]string{"pipeline.yaml": "pipeline.yaml", "prometheus.yaml": "prometheus.yaml", "backend.yaml": "jaeger.yaml"} {
			assert.Equal(t, read(t, shipped("collector/"+source)), read(t, shipped(folder+"/"+name)), "run make sync-deploy")
		}
	}
}

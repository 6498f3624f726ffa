//go:build deploy

package deploy_test

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// buildOwnCollector copies deploy/collector beside a checkout, as its manifest
// expects, and runs ocb there on the manifest as edit leaves it.
func buildOwnCollector(t *testing.T, edit func(manifest string) string) (binary string) {
	t.Helper()
	outside := t.TempDir()
	dir, ocb := filepath.Join(outside, "collector"), filepath.Join(outside, "ocb")
	shell{dir: collectortest.Root()}.run(t, "go", "build", "-modfile=tools/go.mod", "-o", ocb, "go.opentelemetry.io/collector/cmd/builder")
	require.NoError(t, os.Symlink(collectortest.Root(), filepath.Join(outside, "otelcol-codex")))
	require.NoError(t, os.CopyFS(dir, os.DirFS(shipped("collector"))))
	manifest := filepath.Join(dir, "builder-config.yaml")
	require.NoError(t, os.WriteFile(manifest, []byte(edit(read(t, manifest))), 0o600))
	shell{dir: dir}.run(t, ocb, "--config", "builder-config.yaml")
	return filepath.Join(dir, "build", "otelcol-custom")
}

const barePipeline = `yaml:
processors: {codex_redact: {drop_unused: true}, spawn_link: {}}
connectors: {agent_trace: {settle: 2s}}
exporters: {otlp_http: {endpoint: "${env:SINK}"}}
service:
  pipelines:
    logs: {receivers: [otlp], processors: [codex_redact, spawn_link], exporters: [agent_trace]}
    traces: {receivers: [otlp], processors: [codex_redact, spawn_link], exporters: [agent_trace]}
    traces/agents: {receivers: [agent_trace], exporters: [otlp_http]}
`

func TestForeignBuildWithOnlyOTLPAndOurComponentsLinks(t *testing.T) {
	stock := regexp.MustCompile(`(?m)^  - gomod: .*(contrib|memorylimiter|forward|debug|nop).*\n`)
	binary := buildOwnCollector(t, func(manifest string) string { return stock.ReplaceAllString(manifest, "") })

	var names []string
	for _, match := range regexp.MustCompile(`- name: (\S+)`).FindAllStringSubmatch(shell{}.run(t, binary, "components"), -1) {
		names = append(names, match[1])
	}
	assert.ElementsMatch(t, []string{
		"otlp", "otlp_http", "codex_redact", "spawn_link", "isolate",
		"agent_trace", "agent_logs", "file_storage", "request_limit",
	}, names)

	run, sink := capture.Load(t, "0.177.4/nested-v2"), collectortest.NewSink(t)
	collectortest.Start(t, collectortest.Options{Binary: binary, Configs: []string{barePipeline}, Env: []string{"SINK=" + sink.URL}}).Send(t, run.Requests...)
	awaitTree(t, sink, run.Truth)
}

func TestShippedManifestRunsEveryShippedConfig(t *testing.T) {
	binary := buildOwnCollector(t, func(manifest string) string { return manifest })
	shell{dir: t.TempDir(), env: requiredEnv}.run(t, binary, append([]string{"validate"}, configFlags(layers(layerNames(t)...))...)...)

	run, sink := capture.Load(t, "0.177.4/nested-v1"), collectortest.NewSink(t)
	collectortest.Start(t, collectortest.Options{
		Binary: binary, Configs: append(layers("jaeger.yaml"), quickSettle), Env: []string{"JAEGER_URL=" + sink.URL},
	}).Send(t, run.Requests...)
	awaitTree(t, sink, run.Truth)
}

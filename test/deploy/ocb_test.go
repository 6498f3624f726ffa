//go:build deploy

package deploy_test

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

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

// ownManifest is that of someone who has the stock components whose names two of ours take.
const ownManifest = `
dist: {name: otelcol-custom, output_path: ./build}
receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0
exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0
extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0
`

// ocbManifest is a manifest for ocb.
type ocbManifest struct {
	Dist     map[string]string `yaml:"dist"`
	Replaces []string          `yaml:"replaces"`
	// Lists has the components, by their kind.
	Lists map[string][]ocbModule `yaml:",inline"`
}

type ocbModule struct {
	GoMod  string `yaml:"gomod"`
	Import string `yaml:"import,omitempty"`
}

func (m ocbModule) isOurs() bool { return strings.HasPrefix(m.GoMod, "github.com/spawnlink/") }

func parseOCBManifest(t *testing.T, text string) (manifest ocbManifest) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(text), &manifest))
	return manifest
}

func (m *ocbManifest) add(other ocbManifest) {
	m.Replaces = append(m.Replaces, other.Replaces...)
	for kind, modules := range other.Lists {
		m.Lists[kind] = append(m.Lists[kind], modules...)
	}
}

func (m *ocbManifest) remove(matches func(kind string, module ocbModule) bool) {
	for kind, modules := range m.Lists {
		m.Lists[kind] = slices.DeleteFunc(modules, func(module ocbModule) bool { return matches(kind, module) })
	}
}

func (m *ocbManifest) build(t *testing.T) (binary string) {
	t.Helper()
	text, err := yaml.Marshal(m)
	require.NoError(t, err)
	return buildOwnCollector(t, func(string) string { return string(text) })
}

// withOurLines follows the manual: it adds ocb/add.yaml, and the stock lines of builder-config.yaml that ownManifest lacks.
func withOurLines(t *testing.T) ocbManifest {
	t.Helper()
	own := parseOCBManifest(t, ownManifest)
	lacking := parseOCBManifest(t, read(t, shipped("collector/builder-config.yaml")))
	lacking.remove(func(kind string, module ocbModule) bool {
		return module.isOurs() || slices.Contains(own.Lists[kind], module)
	})
	own.add(ocbManifest{Lists: lacking.Lists})
	own.add(parseOCBManifest(t, read(t, shipped("collector/ocb/add.yaml"))))
	return own
}

// withOurSwaps then does what ocb/swap.yaml says.
func withOurSwaps(t *testing.T) ocbManifest {
	t.Helper()
	manifest := withOurLines(t)
	swaps := read(t, shipped("collector/ocb/swap.yaml"))
	manifest.remove(func(_ string, module ocbModule) bool {
		path, _, _ := strings.Cut(module.GoMod, " ")
		return strings.Contains(swaps, "# Remove "+path+"\n")
	})
	manifest.add(parseOCBManifest(t, swaps))
	return manifest
}

func TestTheLinesToAddAndSwapGiveTheShippedManifest(t *testing.T) {
	want := parseOCBManifest(t, read(t, shipped("collector/builder-config.yaml")))
	got := withOurSwaps(t)
	assert.Equal(t, want.Replaces, got.Replaces)
	require.Len(t, got.Lists, len(want.Lists))
	for kind, modules := range want.Lists {
		assert.ElementsMatch(t, modules, got.Lists[kind], kind)
	}
}

func TestOurLinesWorkBesideTheStockComponentsAndASwapKeepsTheState(t *testing.T) {
	manifest := withOurLines(t)
	withStock := manifest.build(t)
	manifest = withOurSwaps(t)
	swapped := manifest.build(t)
	validateAll := append([]string{"validate"}, configFlags(layers(layerNames(t)...))...)
	shell{dir: t.TempDir(), env: requiredEnv}.run(t, withStock, validateAll...)

	// Each build in turn leaves a run in storage while the backend is down, and the other delivers it.
	for _, builds := range [][2]string{{withStock, swapped}, {swapped, withStock}} {
		run := capture.Load(t, "0.177.4/nested-v2")
		sink := collectortest.NewSink(t)
		options := collectortest.Options{
			Binary: builds[0], Dir: t.TempDir(), Configs: append(layers("jaeger.yaml"), quickSettle), Env: []string{"JAEGER_URL=" + sink.URL},
		}
		sink.SetStatus(http.StatusServiceUnavailable)
		first := collectortest.Start(t, options)
		first.Send(t, run.Requests...)
		eventually(t, func(c *assert.CollectT) { assert.Positive(c, sink.Refused()) })
		first.Stop()

		sink.SetStatus(http.StatusOK)
		options.Binary = builds[1]
		collectortest.Start(t, options)
		awaitTree(t, sink, run.Truth)
	}
}

package deploy_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/confmaptest"
	"go.yaml.in/yaml/v3"
)

var syncEmbedded = flag.Bool("sync", false, "write the gateway's config into the Helm values and the Operator's resource")

// gatewayConfig returns the configs of a gateway's replica as one, with each line indented.
func gatewayConfig(t *testing.T, indent string) string {
	t.Helper()
	merged := confmap.New()
	for _, name := range []string{"pipeline", "backend", "prometheus", "gateway"} {
		layer, err := confmaptest.LoadConf(shipped("gateway/" + name + ".yaml"))
		require.NoError(t, err)
		require.NoError(t, merged.Merge(layer))
	}
	var document yaml.Node
	require.NoError(t, document.Encode(merged.ToStringMap()))
	restyle(&document)
	var encoded, indented strings.Builder
	encoder := yaml.NewEncoder(&encoded)
	encoder.SetIndent(2)
	require.NoError(t, encoder.Encode(&document))
	for line := range strings.Lines(encoded.String()) {
		indented.WriteString(indent + line)
	}
	return indented.String()
}

// restyle puts lists of names on one line, and writes {} for null, which Helm and kubectl would drop.
func restyle(node *yaml.Node) {
	if node.Tag == "!!null" {
		*node = yaml.Node{Kind: yaml.MappingNode}
	}
	if node.Kind == yaml.SequenceNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.ScalarNode {
		node.Style = yaml.FlowStyle
	}
	for _, child := range node.Content {
		restyle(child)
	}
}

func TestEmbeddedConfigsAreTheGatewaysAndLoad(t *testing.T) {
	// In each file the config comes last.
	for file, last := range map[string]struct{ key, indent string }{
		"helm/values.yaml":        {"\nalternateConfig:\n", "  "},
		"operator/collector.yaml": {"\n  config:\n", "    "},
	} {
		before, embedded, found := strings.Cut(read(t, shipped(file)), last.key)
		require.True(t, found, file)
		want := gatewayConfig(t, last.indent)
		if *syncEmbedded {
			require.NoError(t, os.WriteFile(shipped(file), []byte(before+last.key+want), 0o600))
			continue
		}
		assert.Equal(t, want, embedded, "run make sync-deploy")
		problems, err := validate(t, requiredEnv, []string{"yaml:" + embedded})
		assert.NoError(t, err, "%s: %s", file, problems)
	}
}

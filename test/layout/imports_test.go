// Package layout_test holds the direction of imports that docs/architecture.md describes.
package layout_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/spawnlink/otelcol-codex/"

// layers lists folders in the order that data passes them. A package may import its own layer and earlier ones.
var layers = [][]string{
	{"internal/lineage", "internal/price", "internal/jsonlines", "internal/project"},
	{"internal/stamp", "internal/plumbing"},
	{"internal/codex"},
	{"internal/agentspan"},
	{"processor", "connector", "exporter", "extension"},
	{"internal/agenttree"},
	{"internal/breakdown"},
	{"internal/history"},
	{"internal/cli"},
	{"cmd", "examples"},
}

// unwanted are dependencies that the layers would allow, by the folder that must do without them.
var unwanted = map[string][]string{
	"processor":          {module + "internal/agentspan", module + "internal/codex/launch", "github.com/BurntSushi/toml", "modernc.org/sqlite"},
	"connector":          {module + "internal/codex/launch", "modernc.org/sqlite"},
	"internal/agentspan": {module + "internal/plumbing"},
	"internal/codex":     {module + "internal/plumbing"},
}

func within(path, folder string) bool { return strings.HasPrefix(path+"/", folder+"/") }

func layerOf(path string) int {
	return slices.IndexFunc(layers, func(folders []string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return within(path, module+folder) })
	})
}

func TestImportsGoTheWayDataDoes(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Deps " "}}`, module+"cmd/...").Output()
	require.NoError(t, err)
	checked := 0
	for line := range strings.Lines(string(listed)) {
		path, dependencies := strings.Fields(line)[0], strings.Fields(line)[1:]
		if !strings.HasPrefix(path, module) {
			continue
		}
		checked++
		require.NotEqual(t, -1, layerOf(path), "%s is in no layer", path)
		for _, dependency := range dependencies {
			assert.LessOrEqual(t, layerOf(dependency), layerOf(path), "%s depends on %s", path, dependency)
			for folder, others := range unwanted {
				if within(path, module+folder) {
					assert.False(t, slices.ContainsFunc(others, func(other string) bool { return within(dependency, other) }), "%s depends on %s", path, dependency)
				}
			}
		}
	}
	assert.Greater(t, checked, len(layers))
}

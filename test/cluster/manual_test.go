//go:build cluster

package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

// guides are the pages whose commands the tests paste.
var guides = []string{"docs/applications.md", "docs/teams.md"}

// commandsOf returns the `sh` blocks between a heading of the guides and its next heading of any level.
// The heading is given without its #.
func commandsOf(t *testing.T, heading string) []string {
	t.Helper()
	var text string
	for _, page := range guides {
		text += shell{dir: checkout.Root()}.read(t, page)
	}
	var blocks []string
	var section, fence, block string
	for line := range strings.Lines(text) {
		trimmed := strings.TrimSpace(line)
		inBlock := fence != ""
		switch {
		case inBlock && trimmed == "```":
			if section == heading && fence == "```sh" {
				blocks = append(blocks, block)
			}
			fence = ""
			block = ""
		case inBlock:
			block += line
		case strings.HasPrefix(trimmed, "```"):
			fence = trimmed
		case strings.HasPrefix(line, "#"):
			section = strings.TrimLeft(trimmed, "# ")
		}
	}
	require.NotEmpty(t, blocks, "%v have no commands under %q", guides, heading)
	return blocks
}

// follow pastes all the commands of a section into one shell, and returns what they printed.
func (s shell) follow(t *testing.T, heading string) string {
	t.Helper()
	return s.run(t, strings.Join(commandsOf(t, heading), ""))
}

package view

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
)

func TestNoNameEndsTheBlockOfMarkdown(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Spawn(root, "a").Name = "\n`````\n# <b>@you"
	var text strings.Builder
	require.NoError(t, Markdown(&text, viewtest.Tree(viewtest.Session(root)), Options{Title: func(string) string { return "a title" }}))
	parts := strings.Split(text.String(), "``````")
	require.Len(t, parts, 3)
	assert.Equal(t, "### Codex agents: $0.03\n\n", parts[0])
	assert.Contains(t, parts[1], "\\n`````\\n# <b>@you")
	assert.NotContains(t, parts[1], "a title")
	assert.Equal(t, "\n\n", parts[2])
}

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
)

func TestEachCommandOfTheSkillRuns(t *testing.T) {
	skill, err := os.ReadFile(filepath.Join(checkout.Root(), "skills", "explain-codex-cost", "SKILL.md"))
	require.NoError(t, err)
	t.Setenv(local.HomeVariable, t.TempDir())
	home := capture.LoadHome(t, "0.177.4/service-kept-v2")
	home.Use(t)
	filled := strings.NewReplacer("AGENT_ID", home.Truth.Agent("root").ID, "TURN", "1").Replace(string(skill))

	commands := 0
	for line := range strings.Lines(filled) {
		args, isCommand := strings.CutPrefix(line, "otelcol-codex ")
		if !isCommand {
			continue
		}
		commands++
		var stdout strings.Builder
		command := newCommand()
		command.SetOut(&stdout)
		command.SetArgs(strings.Fields(args))
		require.NoError(t, command.Execute(), line)
		assert.NotEmpty(t, stdout.String(), line)
		assert.Equal(t, strings.Contains(args, "--json"), json.Valid([]byte(stdout.String())), line)
	}
	assert.Positive(t, commands)
}

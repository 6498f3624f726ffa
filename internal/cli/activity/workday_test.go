package activity_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/cli/input"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
)

func TestEveryToolCallOfALongSessionHasItsContent(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	home := t.TempDir()
	codextest.Workday{Start: time.Unix(1.8e9, 0), Subagents: 3}.Write(t, home)
	tree, err := input.Load([]string{filepath.Join(home, "sessions")}, input.Options{})
	require.NoError(t, err)
	require.Len(t, tree.Sessions, 1)
	root := tree.Sessions[0].Tops[0]
	assert.Len(t, root.Children, 3)

	outline := activity.NewOutline(root, activity.Read(t.Context(), root, activity.InHomes([]string{home})))
	require.Len(t, outline.Turns, codextest.WorkdayTurns)
	assert.Equal(t, codextest.WorkdayDearestPrompt, outline.Turns[codextest.WorkdayDearestTurn-1].Name())
	var commands []string
	for _, turn := range outline.Turns {
		for _, item := range turn.Items {
			if item.Step != nil && item.Step.Kind != agenttree.StepModel {
				require.NotNil(t, item.Entry, item.Step.CallID)
				commands = append(commands, item.Name())
			}
		}
	}
	assert.InDelta(t, 600, len(commands), 20)
	assert.Contains(t, commands, codextest.WorkdayLongCommand)
}

func TestOnlyTheChosenOutputsAreKept(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	home := t.TempDir()
	codextest.BadRun(t, home, time.Unix(1.8e9, 0), "")
	agent := &agenttree.Agent{ID: codextest.BadCulprit}
	did := activity.ReadWithOutputsOf(t.Context(), agent, activity.InHomes([]string{home}), "call_test")
	require.Len(t, did.Entries, 4)
	assert.Contains(t, did.Entries[1].Output, codextest.BadError)
	assert.Empty(t, did.Entries[2].Output)
	assert.Len(t, did.Changes, 1, "a patch is still known to have been applied")
}

func TestAGoalNamesTheTurnThatItBegan(t *testing.T) {
	t.Setenv(codexhome.TranscriptsVariable, "")
	home := t.TempDir()
	session := codextest.Session{Root: codextest.WorkdayRoot, Start: time.Unix(1.8e9, 0), TurnCalls: 1}
	goal := func(objective string, after time.Duration) string {
		const line = `{"timestamp":%q,"type":"event_msg","payload":{"type":"thread_goal_updated","goal":{"objective":%q}}}` + "\n"
		return fmt.Sprintf(line, session.Start.Add(after).UTC().Format(time.RFC3339Nano), objective)
	}
	header, firstTurn, _ := strings.Cut(session.Lines(0, 1), "\n")
	session.Append(t, home, header+"\n"+goal("First goal", 0)+firstTurn+goal("Second goal", time.Second)+session.Lines(1, 2))
	tree, err := input.Load([]string{filepath.Join(home, "sessions")}, input.Options{})
	require.NoError(t, err)
	root := tree.Sessions[0].Tops[0]

	var names []string
	for _, turn := range activity.NewOutline(root, activity.Read(t.Context(), root, activity.InHomes([]string{home}))).Turns {
		names = append(names, turn.Name())
	}
	assert.Equal(t, []string{"First goal", "Second goal"}, names)
}

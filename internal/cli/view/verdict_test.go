package view

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func verdictOf(t *testing.T, tops ...*agenttree.Agent) (ok bool, text string, problems []problem) {
	t.Helper()
	verdict := Verify(viewtest.Tree(viewtest.Session(tops...)))
	var asText, asJSON bytes.Buffer
	require.NoError(t, verdict.Text(&asText))
	require.NoError(t, verdict.JSON(&asJSON))
	var document struct {
		OK       bool
		Problems []problem
	}
	require.NoError(t, json.Unmarshal(asJSON.Bytes(), &document))
	require.Equal(t, verdict.OK(), document.OK)
	return verdict.OK(), asText.String(), document.Problems
}

func TestFailuresRefusalsAndInternalThreadsPass(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Fail(viewtest.Spawn(root, "a"), event.Cause{Type: "rate_limited"})
	viewtest.Childless(root, "call_b", "failed")
	ok, text, problems := verdictOf(t, root, viewtest.Orphan("root", "review", agenttree.GapInternal))
	assert.True(t, ok)
	assert.Equal(t, "OK: 1 root, 1 linked subagent, 1 internal thread, 1 refused spawn\n", text)
	assert.Empty(t, problems)
}

func TestEveryOtherGapFailsWithItsCure(t *testing.T) {
	for _, gap := range []agenttree.Gap{
		agenttree.GapConflict, agenttree.GapCallUnproven, agenttree.GapNoEvidence, agenttree.GapUnknownOrigin,
	} {
		ok, text, problems := verdictOf(t, viewtest.Root("root"), viewtest.Orphan("root", "first", gap), viewtest.Orphan("root", "second", gap))
		assert.False(t, ok, gap)
		assert.Contains(t, text, "  ? first\n  ? second\n  Cure: ", gap)
		assert.Contains(t, text, "FAILED: 1 root, 0 linked subagents, 2 agents not linked\n", gap)
		require.Len(t, problems, 2, gap)
		assert.Equal(t, string(gap), problems[0].Problem)
		assert.Equal(t, "first", *problems[0].AgentID)
		assert.NotEmpty(t, problems[0].Cure, gap)
	}
}

func TestSpawnWhoseChildNeverShowedFails(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Childless(root, "call_a", "unlinked")
	ok, text, problems := verdictOf(t, root)
	assert.False(t, ok)
	assert.Contains(t, text, "? call_a, called by root /root\n")
	require.Len(t, problems, 1)
	assert.Equal(t, "child_unproven", problems[0].Problem)
	assert.Equal(t, "call_a", *problems[0].SpawnCallID)
	assert.Nil(t, problems[0].AgentID)
}

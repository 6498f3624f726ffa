package view

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
)

func agentsIn[T any](t *testing.T, tree *agenttree.Tree, options Options) []T {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, JSON(&out, tree, options))
	var document struct{ Agents []T }
	require.NoError(t, json.Unmarshal(out.Bytes(), &document))
	return document.Agents
}

func TestJSONDescribesAnAgent(t *testing.T) {
	assert.JSONEq(t, `{
		"agent_id": "a", "session_id": "root", "parent_agent_id": "root", "spawn_tool_use_id": "call_a",
		"scope": "spawn", "evidence": "shared_span", "gap": null, "depth": 1,
		"name": "/root/a", "role": "explorer", "model": "gpt-test", "service_tier": null, "effort": null, "project": null,
		"partial": false, "title_thread": false, "side_thread": null, "serves_agent_id": null,
		"state": "completed", "outcome": "completed", "cause": null,
		"start": "2026-03-04T09:30:01Z", "end": "2026-03-04T09:30:05Z", "duration_ms": 4000, "active_ms": 4000,
		"input_tokens": 1200, "cached_tokens": 300, "cache_write_tokens": 0, "output_tokens": 40, "reasoning_tokens": 5,
		"cost_usd": 0.0133, "cost_estimated": false, "unpriced_calls": 0, "reported_cost_usd": null, "background": null,
		"approval_wait_ms": 0, "timed_out_waits": 0, "turns": 1, "model_calls": 1, "failed_calls": 0, "tool_calls": 3,
		"spawns": [{"tool_use_id": "call_a1", "status": "linked", "spawned_agent_id": "a1", "cause": null}],
		"warmup": {"input_tokens": 0, "cached_tokens": 0, "cache_write_tokens": 0, "output_tokens": 0, "reasoning_tokens": 0},
		"with_descendants": {
			"agents": 2, "start": "2026-03-04T09:30:01Z", "end": "2026-03-04T09:30:06Z", "duration_ms": 5000, "active_ms": 5000,
			"input_tokens": 2400, "cached_tokens": 600, "cache_write_tokens": 0, "output_tokens": 80, "reasoning_tokens": 10,
			"cost_usd": 0.0266, "cost_estimated": false, "unpriced_calls": 0
		}
	}`, string(agentsIn[json.RawMessage](t, viewtest.Mixed(), Options{})[2]))
}

func TestJSONHasNullForWhatIsUnproven(t *testing.T) {
	unknown := &agenttree.Agent{ID: "x", Scope: "unlinked", Gap: agenttree.GapUnknownOrigin, Depth: -1}
	fields := agentsIn[map[string]json.RawMessage](t, viewtest.Tree(viewtest.Session(unknown)), Options{})[0]
	for _, key := range []string{"session_id", "parent_agent_id", "spawn_tool_use_id", "depth", "start", "duration_ms", "outcome"} {
		assert.Equal(t, "null", string(fields[key]), key)
	}
}

func TestJSONListsEveryAgentUnlessAskedForFailures(t *testing.T) {
	ids := func(options Options) (ids []string) {
		for _, record := range agentsIn[Record](t, viewtest.Mixed(), options) {
			ids = append(ids, record.AgentID)
		}
		return ids
	}
	assert.Equal(t, []string{"title", "root", "a", "a1", "b", "lost"}, ids(Options{}))
	assert.Equal(t, []string{"root", "b"}, ids(Options{Failed: true}))
	assert.NotNil(t, agentsIn[Record](t, viewtest.Tree(), Options{}), "an empty list, not null")
}

func TestJSONEscapesAreLossless(t *testing.T) {
	const name = viewtest.Hostile + "\U000e0001"
	root := viewtest.Root(name)
	assert.Equal(t, name, agentsIn[Record](t, viewtest.Tree(viewtest.Session(root)), Options{})[0].AgentID)
}

package stamp

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

var linked = Emitter{Verdict: lineage.Verdict{
	Agent: "child", Session: "root", Parent: "parent", Call: "call", Depth: 2, Scope: lineage.ScopeSpawn, Evidence: lineage.Declared,
}}

func TestThePublicNames(t *testing.T) {
	attributes := pcommon.NewMap()
	linked.Write(attributes)
	Spawn{Status: Linked, Child: "grandchild"}.Write(attributes)
	assert.Equal(t, map[string]any{
		"codex.agent_id": "child", "codex.session_id": "root", "codex.parent_agent_id": "parent", "codex.spawn_tool_use_id": "call",
		"codex.agent_depth": int64(2), "codex.correlation_scope": "spawn", "codex.correlation_evidence": "declared",
		"codex.spawn_status": "linked", "codex.spawned_agent_id": "grandchild",
	}, attributes.AsRaw())
	Strip(attributes)
	assert.Equal(t, map[string]any{"codex.spawn_status": "linked", "codex.spawned_agent_id": "grandchild"}, attributes.AsRaw())
}

func TestStampsReadBackAsWritten(t *testing.T) {
	contested := Unknown("child")
	contested.Reason, contested.Conflict = Conflict, true
	for name, want := range map[string]struct {
		emitter Emitter
		spawn   Spawn
	}{
		"no stamp":       {emitter: Unknown("")},
		"linked":         {linked, Spawn{Status: Linked, Child: "grandchild"}},
		"in conflict":    {emitter: contested},
		"unlinked spawn": {linked, Spawn{Status: Unlinked, Reason: TTL}},
	} {
		attributes := pcommon.NewMap()
		want.emitter.Write(attributes)
		want.spawn.Write(attributes)
		emitter, spawn := Read(attributes)
		assert.Equal(t, want.emitter, emitter, name)
		assert.Equal(t, want.spawn, spawn, name)
	}
}

func TestMalformedStampsAreIgnored(t *testing.T) {
	attributes := pcommon.NewMap()
	require.NoError(t, attributes.FromRaw(map[string]any{
		KeyAgent: "child", KeyParent: strings.Repeat("x", lineage.MaxIDBytes+1), KeySession: 7, KeyDepth: -3, KeyEvidence: "a hunch",
	}))
	emitter, _ := Read(attributes)
	assert.Equal(t, Unknown("child"), emitter)
}

func TestOnlyASpawnLinkIsReadAsOne(t *testing.T) {
	span, spawn := ptrace.NewSpan(), lineage.NewSpan(lineage.TraceID{1}, lineage.SpanID{2})
	other := span.Links().AppendEmpty()
	other.SetTraceID(pcommon.TraceID{3})
	other.SetSpanID(pcommon.SpanID{4})
	assert.Zero(t, ReadLink(span))
	Link(span, spawn)
	assert.Equal(t, spawn, ReadLink(span))
}

func TestALaterLinkerIsToldNoMoreThanWasProven(t *testing.T) {
	member := lineage.Fact{Kind: lineage.Member, Agent: "child", Other: "root"}
	assert.Equal(t, []lineage.Fact{member, {Kind: lineage.Proven, Evidence: lineage.Declared, Agent: "parent", Other: "child", Call: "call"}}, linked.AppendFacts(nil))
	parentOnly := linked
	parentOnly.Scope = lineage.ScopeParent
	assert.Equal(t, []lineage.Fact{member, {Kind: lineage.Announced, Agent: "parent", Other: "child"}}, parentOnly.AppendFacts(nil))
	assert.Empty(t, Unknown("child").AppendFacts(nil))
}

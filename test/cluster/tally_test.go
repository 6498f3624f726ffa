//go:build cluster

package cluster

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// tally is what a backend shows of the spans that it got. A span that came twice counts twice.
type tally struct {
	byID   map[pcommon.SpanID]ptrace.Span
	byTurn map[string]ptrace.Span
	// These two are by agent ID.
	spans  map[string][]ptrace.Span
	tokens map[string]tokenCount
}

type tokenCount struct{ input, output int64 }

func tallyOf(spans []ptrace.Span) tally {
	t := tally{
		byID:   map[pcommon.SpanID]ptrace.Span{},
		byTurn: map[string]ptrace.Span{},
		spans:  map[string][]ptrace.Span{},
		tokens: map[string]tokenCount{},
	}
	for _, span := range spans {
		t.byID[span.SpanID()] = span
		if spanText(span, "gen_ai.operation.name") == "invoke_agent" {
			t.byTurn[spanText(span, "codex.turn_id")] = span
		}
		agent := spanText(span, "codex.agent_id")
		t.spans[agent] = append(t.spans[agent], span)
		tokens := t.tokens[agent]
		tokens.input += spanNumber(span, "gen_ai.usage.input_tokens")
		tokens.output += spanNumber(span, "gen_ai.usage.output_tokens")
		t.tokens[agent] = tokens
	}
	return t
}

func spanText(span ptrace.Span, key string) string { return collectortest.Text(span.Attributes(), key) }

func spanNumber(span ptrace.Span, key string) int64 {
	value, found := span.Attributes().Get(key)
	if !found {
		return 0
	}
	return value.Int()
}

// untruths lists what is shown of a session and is not so: too many tokens, or a wrong parent.
func (t tally) untruths(truth capture.Truth) []string {
	var found []string
	for _, agent := range truth.Agents {
		tokens := t.tokens[agent.ID]
		if tokens.input > agent.InputTokens || tokens.output > agent.OutputTokens {
			found = append(found, t.describeTokens(agent))
		}
		for _, span := range t.spans[agent.ID] {
			parent := spanText(span, "codex.parent_agent_id")
			if parent != "" && parent != agent.Parent {
				found = append(found, fmt.Sprintf("%s has the parent %s, not %s", agent.ID, parent, agent.Parent))
			}
		}
	}
	return found
}

// gaps lists what is not shown of a session: tokens, turns, and each child's place under its own spawn call.
func (t tally) gaps(truth capture.Truth) []string {
	var found []string
	for _, agent := range truth.Agents {
		tokens := t.tokens[agent.ID]
		if tokens.input < agent.InputTokens || tokens.output < agent.OutputTokens {
			found = append(found, t.describeTokens(agent))
		}
		for _, turn := range agent.Turns {
			if _, shown := t.byTurn[turn]; !shown {
				found = append(found, fmt.Sprintf("%s lacks the turn %s", agent.ID, turn))
			}
		}
		if agent.Parent != "" && !t.isUnderSpawnCall(agent) {
			found = append(found, agent.ID+" is not under its spawn call")
		}
	}
	return found
}

func (t tally) isUnderSpawnCall(child capture.Agent) bool {
	firstTurn, shown := t.byTurn[child.Turns[0]]
	if !shown {
		return false
	}
	call, shown := t.byID[firstTurn.ParentSpanID()]
	if !shown {
		return false
	}
	isParents := spanText(call, "codex.agent_id") == child.Parent
	isTheSpawn := spanText(call, "gen_ai.tool.call.id") == child.SpawnCall
	return isParents && isTheSpawn && call.TraceID() == firstTurn.TraceID()
}

func (t tally) describeTokens(agent capture.Agent) string {
	truth := tokenCount{input: agent.InputTokens, output: agent.OutputTokens}
	return fmt.Sprintf("%s has the tokens %+v, not %+v", agent.ID, t.tokens[agent.ID], truth)
}

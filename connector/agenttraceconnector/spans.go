package agenttraceconnector

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
)

const sampledFlag = 1

func toTraces(spans []pricedSpan, fromState TraceStateAttributes) ptrace.Traces {
	traces := ptrace.NewTraces()
	groups := map[string]ptrace.SpanSlice{}
	for i := range spans {
		group, ok := groups[spans[i].Resource]
		if !ok {
			group = addGroup(traces, spans[i].Resource)
			groups[spans[i].Resource] = group
		}
		span := group.AppendEmpty()
		writeSpan(span, spans[i])
		fromState.write(span.Attributes(), spans[i].TraceState)
	}
	return traces
}

func addGroup(traces ptrace.Traces, resource string) ptrace.SpanSlice {
	group := traces.ResourceSpans().AppendEmpty()
	unmarshalResource(resource).MoveTo(group.Resource())
	scope := group.ScopeSpans().AppendEmpty()
	scope.Scope().SetName(metadata.ScopeName)
	return scope.Spans()
}

func putText[T ~string](to ptrace.Span, key attribute.Key, text T) {
	stamp.PutText(to.Attributes(), string(key), text)
}

func putInt(to ptrace.Span, key attribute.Key, n int64) { to.Attributes().PutInt(string(key), n) }

func writeSpan(to ptrace.Span, from pricedSpan) {
	to.SetTraceID(pcommon.TraceID(from.Trace))
	to.SetSpanID(pcommon.SpanID(from.ID))
	to.SetParentSpanID(pcommon.SpanID(from.Parent))
	to.SetFlags(sampledFlag)
	to.SetKind(ptrace.SpanKindInternal)
	// A hook's record may have no time at all.
	start := pcommon.Timestamp(cmp.Or(from.Start, from.End, event.Time(time.Now().UnixNano())))
	to.SetStartTimestamp(start)
	to.SetEndTimestamp(max(start, pcommon.Timestamp(from.End)))

	subject := writeAgent(to, from)
	switch from.Operation {
	case agentspan.InvokeAgent:
		writeTurn(to, from)
	case agentspan.Chat:
		subject = from.Model.Name
		writeChat(to, from)
	case agentspan.ExecuteTool:
		subject = from.Tool.Name
		writeTool(to, from)
	}
	to.SetName(strings.TrimSpace(string(from.Operation) + " " + subject))
	writeCause(to, from.Cause)
}

// writeAgent writes what every span says of its agent and its session, and returns the agent's name.
func writeAgent(to ptrace.Span, from pricedSpan) string {
	kind := cmp.Or(string(from.Traits.Side), from.Traits.Role)
	name := cmp.Or(from.Traits.Name, kind, string(from.Agent.Agent))
	putText(to, semconv.GenAIOperationNameKey, from.Operation)
	putText(to, semconv.GenAIAgentNameKey, name)
	putText(to, semconv.GenAIAgentIDKey, from.Agent.Agent)
	from.Agent.Write(to.Attributes())
	putText(to, "codex.agent_type", kind)
	putText(to, "codex.turn_id", from.Turn)
	if from.Session != "" {
		putText(to, semconv.SessionIDKey, from.Session)
		putText(to, semconv.GenAIConversationIDKey, from.Session)
		putText(to, semconv.UserIDKey, from.Traits.User)
	}
	return name
}

// writeTurn uses keys of our own for the model and the usage, since backends
// take any span with the conventions' keys for a model call, and add its usage up.
func writeTurn(to ptrace.Span, from pricedSpan) {
	putText(to, "codex.model", from.Model.Name)
	putText(to, "codex.turn_outcome", from.Outcome)
	if from.Partial {
		to.Attributes().PutBool("codex.partial", true)
	}
	if tokens := from.Tokens; tokens.Known() {
		putInt(to, "codex.turn_usage.input_tokens", tokens.Input)
		putInt(to, "codex.turn_usage.cached_input_tokens", tokens.Cached)
		putInt(to, "codex.turn_usage.cache_write_input_tokens", tokens.CacheWrite)
		putInt(to, "codex.turn_usage.output_tokens", tokens.Output)
		putInt(to, "codex.turn_usage.reasoning_output_tokens", tokens.Reasoning)
	}
	putText(to, semconv.GenAIInputMessagesKey, messages(message{Role: "user"}, from.Content.Input))
	putText(to, semconv.GenAIOutputMessagesKey, messages(message{Role: "assistant", FinishReason: "stop"}, from.Content.Output))
	if !from.Link.IsZero() {
		stamp.Link(to, from.Link)
	}
}

func writeChat(to ptrace.Span, from pricedSpan) {
	to.SetKind(ptrace.SpanKindClient)
	putText(to, semconv.GenAIRequestModelKey, from.Model.Name)
	putText(to, semconv.GenAIProviderNameKey, from.Traits.Provider)
	putText(to, "gen_ai.request.service_tier", from.Model.Tier)
	putText(to, "gen_ai.request.reasoning.level", from.Model.Effort)
	tokens := from.Tokens
	if !tokens.Known() {
		return
	}
	putInt(to, semconv.GenAIUsageInputTokensKey, tokens.Input)
	putInt(to, semconv.GenAIUsageCacheReadInputTokensKey, tokens.Cached)
	putInt(to, semconv.GenAIUsageCacheCreationInputTokensKey, tokens.CacheWrite)
	putInt(to, semconv.GenAIUsageOutputTokensKey, tokens.Output)
	putInt(to, semconv.GenAIUsageReasoningOutputTokensKey, tokens.Reasoning)
	if from.priced {
		to.Attributes().PutDouble("codex.cost_usd", from.usd)
		if from.Estimated {
			to.Attributes().PutBool(keyCostEstimated, true)
		}
	}
}

func writeTool(to ptrace.Span, from pricedSpan) {
	putText(to, semconv.GenAIToolNameKey, from.Tool.Name)
	putText(to, semconv.GenAIToolCallIDKey, from.Tool.Call)
	putText(to, semconv.GenAIToolCallArgumentsKey, from.Content.Input)
	putText(to, semconv.GenAIToolCallResultKey, from.Content.Output)
	from.Spawn.Write(to.Attributes())
	if approval := from.Approval; approval.Verdict != "" {
		putText(to, "codex.approval.decision", approval.Verdict)
		putText(to, "codex.approval.by", approval.By)
		putInt(to, "codex.approval.wait_ms", approval.Wait.Milliseconds())
	}
	if from.TimedOut != nil {
		to.Attributes().PutBool("codex.wait.timed_out", *from.TimedOut)
	}
}

func writeCause(to ptrace.Span, cause event.Cause) {
	if cause.Type == "" {
		return
	}
	to.Status().SetCode(ptrace.StatusCodeError)
	to.Status().SetMessage(string(cause.Type))
	putText(to, semconv.ErrorTypeKey, cause.Type)
	putText(to, "codex.spawn_refusal", cause.Refusal)
	if cause.HTTPStatus != 0 {
		putInt(to, semconv.HTTPResponseStatusCodeKey, cause.HTTPStatus)
	}
	if cause.ExitCode != 0 {
		putInt(to, semconv.ProcessExitCodeKey, cause.ExitCode)
	}
}

// message and part follow the JSON schema of the GenAI conventions.
type message struct {
	Role         string `json:"role"`
	Parts        []part `json:"parts"`
	FinishReason string `json:"finish_reason,omitempty"`
}

type part struct {
	Type    string `json:"type"`
	Content string `json:"content"`
}

// messages returns a list of one message with the text, or "" if there is no text.
func messages(m message, text string) string {
	if text == "" {
		return ""
	}
	m.Parts = []part{{Type: "text", Content: text}}
	encoded, _ := json.Marshal([]message{m}) // Strings always encode.
	return string(encoded)
}

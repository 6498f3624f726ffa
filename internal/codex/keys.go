package codex

import "github.com/spawnlink/otelcol-codex/internal/stamp"

// The attributes by which a launcher reaches agent_trace.
const (
	KeyTraceparent = "codex.traceparent"
	KeyTraceSeed   = "codex.trace_seed"
)

// The table of attributes. Readers can ask only for these, and redaction keeps
// only these, so to read another attribute is to add a line here.
var (
	// What a record is.
	keyTarget       = declareID("target")
	keyEventName    = declareID("event.name")
	keyEventKind    = declareID("event.kind")
	keyHookEvent    = declareID("hook_event_name")
	keyOriginator   = declareID("originator")
	keyStartupPhase = declareID("startup.phase")
	keyServiceName  = declareID("service.name")
	keyVersion      = declareID("service.version")

	// Whose it is.
	keyAgent        = declareEmitter("agent_id")
	keyConversation = declareEmitter("conversation.id")
	keyThread       = declareID("thread.id") // tokio's integer has the same name, and is no ID
	keySession      = declareID("session_id")
	keyAgentName    = declareID("agent_name")
	keyAgentType    = declareID("agent_type")
	keyEmail        = idKey{declare("user.email", isID, User)}
	keyProject      = idKey{declare("codex.project", isID, Project)}
	keyDirectory    = declareExcerpt("cwd", excerptProject).into(keyProject)

	// Turns, and the requests that start them.
	keyTurn        = declareID("turn.id")
	keyTurnAlias   = declareID("turn_id")
	keyTurnKind    = declareID("turn_kind")
	keyTurnStatus  = declareID("status")
	keyErrorKind   = declareID("error_kind")
	keyMethod      = declareID("rpc.method")
	keyTransport   = declareID("rpc.transport")
	keyRequestID   = declareID("rpc.request_id")
	keyQueue       = declareExcerpt("key", excerptQueue)
	keyClientName  = declareID("app_server.client_name")
	keyTraceparent = declareID(KeyTraceparent)
	keyTraceSeed   = declareID(KeyTraceSeed)

	// Spawns, and messages between agents.
	keySpawnCall     = declareID("spawn_tool_use_id")
	keySpawnedAgent  = declareID("spawned_agent_id")
	keySpawnedRole   = declareID("spawned_agent_type") // written by the transform/private of older configs
	keyChildThread   = declareID("child_thread_id")
	keyRootThread    = declareID("root_thread_id")
	keyCommunication = declareID("communication_id")
	keyMessageKind   = declareID("kind")
	keyMessageState  = declareID("state")
	keySender        = declareID("sender_thread_id")
	keyReceiver      = declareID("receiver_thread_id")

	// Tool calls.
	keyToolName       = declareID("tool_name")
	keyToolNamespace  = declareID("tool_namespace")
	keyToolSource     = declareID("tool_source")
	keyCall           = declareID("call_id")
	keyHookCall       = declareID("tool_use_id")
	keyResultSerial   = declareCount("tool_result_seq")
	keyCell           = declareID("cell.id")
	keyAborted        = declareFlag("aborted")
	keySuccess        = declareFlag("success")
	keyDuration       = declareCount("duration_ms")
	keyMCPTool        = declareFlag("mcp_tool")
	keyMCPServer      = declareExcerpt("mcp_server", excerptServer)
	keyDecision       = declareID("decision")
	keyDecisionSource = declareID("source")
	keyStage          = declareID("stage")
	keyReviewedAgent  = declareID("thread_id")

	// Model calls.
	keyModel        = declareID("model")
	keyProvider     = declareID("provider_name")
	keyServiceTier  = declareID("service_tier")
	keyEffort       = declareID("model_reasoning_effort")
	keySpanEffort   = declareID("codex.request.reasoning_effort")
	keyFirstToken   = declareCount("ttft_ms")
	keyEndpoint     = declareID("endpoint")
	keyHTTPStatus   = declareCount("http.response.status_code")
	keyError        = declareExcerpt("error.message", excerptError)
	keyResponseFrom = declareID("from")
	keyTurnCost     = declareAmount("usage.estimated_usd")

	logUsage = usageKeys{
		input:      declareCount("input_token_count"),
		cached:     declareCount("cached_token_count"),
		cacheWrite: declareCount("cache_write_token_count"),
		output:     declareCount("output_token_count"),
		reasoning:  declareCount("reasoning_token_count"),
	}
	callUsage = usageKeys{
		input:      declareCount("gen_ai.usage.input_tokens"),
		cached:     declareCount("gen_ai.usage.cache_read.input_tokens"),
		cacheWrite: declareCount("gen_ai.usage.cache_write.input_tokens"),
		output:     declareCount("gen_ai.usage.output_tokens"),
		reasoning:  declareCount("codex.usage.reasoning_output_tokens"),
	}
	turnUsage = usageKeys{
		input:      declareCount("codex.turn.token_usage.input_tokens"),
		cached:     declareCount("codex.turn.token_usage.cached_input_tokens"),
		cacheWrite: declareCount("codex.turn.token_usage.cache_write_input_tokens"),
		output:     declareCount("codex.turn.token_usage.output_tokens"),
		reasoning:  declareCount("codex.turn.token_usage.reasoning_output_tokens"),
	}

	// Content. Of a tool's arguments and output, an excerpt is always kept.
	keyPrompt        = declareContent("prompt")
	keyResponse      = declareContent("response")
	keyMessage       = declareContent("content")
	keyLastMessage   = declareContent("last_assistant_message")
	keyArguments     = declareContent("arguments").withExcerpt(excerptArguments)
	keyHookArguments = declareContent("tool_input").withExcerpt(excerptArguments)
	keyOutput        = declareContent("output").withExcerpt(excerptOutput)
	keyHookOutput    = declareContent("tool_response").withExcerpt(excerptOutput)

	// For people who query the linked logs in a backend.
	_ = declareID("app.version")
	_ = declareCount("attempt")

	// What spawn_link wrote, which package stamp reads.
	_ = declareCount(stamp.KeyDepth)
	_ = declareIDs(stamp.TextKeys)
)

// usageKeys are the keys of one kind of record's token counts.
type usageKeys struct{ input, cached, cacheWrite, output, reasoning countKey }

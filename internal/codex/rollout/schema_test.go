package rollout

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func TestEveryRecordTypeOfCodexsSchemaIsReadOrListedAsUnused(t *testing.T) {
	inSchema := capture.RecordTypes(t)
	for _, kind := range inSchema {
		// An answer's reasoning and a compaction have no reader, as nothing in them is of use.
		isRead := readers[kind] != nil || contentReaders[kind] != nil || kind == "response_item reasoning" || kind == "compacted"
		isListed := slices.Contains(unused, kind)
		assert.True(t, isRead || isListed, "%q is neither read nor listed as unused", kind)
		assert.False(t, isRead && isListed, "%q is read, and listed as unused", kind)
	}
	assert.Subset(t, inSchema, unused)
}

// unused has the kinds of record in Codex's schema that nothing reads, by why not.
var unused = slices.Concat(
	// These only wrap the kinds that are told apart by their payload.
	[]string{"event_msg", "response_item", "event_msg item_completed"},
	// The model's context and Codex's settings say nothing of what an agent did.
	[]string{
		"world_state", "retained_context", "dynamic_tools_updated", "security_risk_score",
		"response_item additional_tools", "response_item compaction", "response_item compaction_trigger",
		"response_item context_compaction", "response_item configuration_update", "response_item other",
		"response_item tool_search_call", "response_item tool_search_output", "item HookPrompt",
		"event_msg session_configured", "event_msg thread_queue_changed",
	},
	// A record that is read has the same.
	[]string{
		"inter_agent_communication", "item AgentMessage", "item FunctionCallOutput", "item Plan", "item Reasoning",
		"event_msg agent_message", "event_msg agent_reasoning", "event_msg agent_reasoning_raw_content",
		"event_msg raw_response_item", "event_msg raw_response_completed", "event_msg plan_update", "event_msg turn_diff",
		"event_msg collab_agent_interaction_end", "event_msg collab_waiting_end", "event_msg collab_close_end",
		"event_msg collab_resume_end", "event_msg error",
	},
	// The beginning or the progress of something whose end is read.
	[]string{
		"event_msg item_started", "event_msg agent_message_content_delta", "event_msg plan_delta",
		"event_msg reasoning_content_delta", "event_msg reasoning_raw_content_delta", "event_msg agent_reasoning_section_break",
		"event_msg exec_command_begin", "event_msg exec_command_output_delta", "event_msg terminal_interaction",
		"event_msg patch_apply_begin", "event_msg patch_apply_updated", "event_msg mcp_tool_call_begin",
		"event_msg web_search_begin", "event_msg image_generation_begin", "event_msg dynamic_tool_call_request",
		"event_msg collab_agent_spawn_begin", "event_msg collab_agent_interaction_begin", "event_msg collab_waiting_begin",
		"event_msg collab_close_begin", "event_msg collab_resume_begin",
	},
	// Questions and notices for the client. No recorded transcript has any.
	[]string{
		"event_msg exec_approval_request", "event_msg apply_patch_approval_request", "event_msg request_permissions",
		"event_msg request_user_input", "event_msg elicitation_request", "event_msg elicitation_abandoned",
		"event_msg guardian_assessment", "event_msg guardian_warning", "event_msg warning", "event_msg deprecation_notice",
		"event_msg stream_error", "event_msg auth_recovery_started", "event_msg auth_recovery_completed",
		"event_msg model_reroute", "event_msg model_verification", "event_msg turn_moderation_metadata", "event_msg safety_buffering",
		"event_msg environment_connected", "event_msg environment_disconnected", "event_msg mcp_startup_update",
		"event_msg mcp_startup_complete", "event_msg hook_started", "event_msg hook_completed", "event_msg shutdown_complete",
	},
	// Voice.
	[]string{
		"realtime_item", "event_msg realtime_conversation_started", "event_msg realtime_conversation_realtime",
		"event_msg realtime_conversation_closed", "event_msg realtime_conversation_sdp",
		"event_msg realtime_conversation_list_voices_response",
	},
)

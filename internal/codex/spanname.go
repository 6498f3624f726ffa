package codex

import "strings"

// shape is what a span's name says about it.
type shape uint8

const (
	shapeOther           shape = iota
	shapeTurn                  // a turn of an agent
	shapeTurnInput             // between a turn and what started it
	shapeTurnBody              // between a turn and its work
	shapeNewTask               // a kind of task that no known release has
	shapeThreadSpawn           // between a thread's start and what asked for it
	shapeRequestQueue          // names the thread that a request is for
	shapeFork                  // a request to fork a thread
	shapeDispatch              // runs a tool call, and bears its result
	shapeSamplingRequest       // a model call with its retries, which names the turn and the directory
	shapeStopHooks             // the hooks that may yet continue a turn
	shapeTurnDone              // the last step of a turn that has completed
	shapeSampling              // one model call, and the tools that it starts
	shapeSamplingPhase         // names the agent of a model call
	shapeRequestPath           // between a model call and its request
	shapeStream                // a model's response
	shapeResponse              // one event of a model's response
	shapeToolPath              // between a model call and its tools
	shapeScript                // a code-mode script
	shapeScriptCall            // between a script and one of its tools
	shapeGuardian              // a review of an approval request
)

func shapeOf(name string) shape {
	switch name {
	case "session_task.turn", "session_task.review", "session_task.compact", "session_task.user_shell":
		return shapeTurn
	case "session_task.run", "run_turn":
		return shapeTurnBody
	case "codex.turn_input":
		return shapeTurnInput
	case "op.dispatch.shutdown", "op.dispatch.interrupt", "op.dispatch.interrupt_agent":
		return shapeOther
	case "thread_spawn":
		return shapeThreadSpawn
	case "thread/fork":
		return shapeFork
	case "run_sampling_request":
		return shapeSamplingRequest
	case "run_turn_stop_hooks":
		return shapeStopHooks
	case "run_legacy_after_agent_hook":
		return shapeTurnDone
	case "try_run_sampling_request":
		return shapeSampling
	case "codex.sampling":
		return shapeSamplingPhase
	case "handle_responses":
		return shapeResponse
	case "stream_request", "responses.stream_request", "model_client.stream_responses_api", "model_client.stream_responses_websocket":
		return shapeRequestPath
	case "receiving_stream":
		return shapeStream
	case "app_server.serialized_request_queue":
		return shapeRequestQueue
	case "handle_output_item_done", "code_mode.grpc.callback":
		return shapeToolPath
	case "code_mode.handler.execute":
		return shapeScript
	case "code_mode.broker.invoke_tool":
		return shapeScriptCall
	case "guardian_review":
		return shapeGuardian
	}
	switch {
	case strings.HasPrefix(name, "op.dispatch."):
		return shapeTurnInput
	case strings.HasPrefix(name, "dispatch_tool_call"):
		return shapeDispatch
	case strings.HasPrefix(name, "handle_tool_call"):
		return shapeToolPath
	case strings.HasPrefix(name, "session_task."):
		return shapeNewTask
	}
	return shapeOther
}

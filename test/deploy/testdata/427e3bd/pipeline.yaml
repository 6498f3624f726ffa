# Receives Codex's telemetry, removes content and identity, links it and builds
# agent spans. A second file says where they go:
#
#   otelcol-codex --config pipeline.yaml --config jaeger.yaml
#
# Linked logs can be read from `forward/linked`, agent spans from `agent_trace`.
extensions:
  file_storage:
    directory: ${env:STATE_DIR:-otelcol-codex-state}
    create_directory: true
    directory_permissions: "0700"
    # Without it, a machine that loses power can leave damaged files.
    fsync: true
    compaction:
      directory: ${env:STATE_DIR:-otelcol-codex-state}
      on_rebound: true
      cleanup_on_start: true

receivers:
  otlp:
    protocols:
      http:
        endpoint: ${env:OTLP_ADDRESS:-127.0.0.1:4318}
        # Codex never sends an export twice, and one log record can reach 1 MB.
        max_request_body_size: 268435456

processors:
  memory_limiter:
    check_interval: 1s
    limit_percentage: 95
    spike_limit_percentage: 10
  # Removes content and identity ahead of spawn_link, whose storage holds whole
  # records. It keeps a list of known keys, so what a newer Codex adds stays out.
  transform/private:
    error_mode: silent
    log_statements:
      - context: resource
        statements:
          - delete_matching_keys(resource.attributes, "^(host\\.name|(user|enduser|process)\\..*)$")
      - context: scope
        statements:
          - keep_keys(scope.attributes, [])
      - context: log
        statements:
          # A hook's payload may come as the body.
          - merge_maps(log.attributes, log.body, "upsert") where IsMap(log.body) and log.body["hook_event_name"] != nil
          - set(log.body, "") where log.body != nil
          - set(log.event_name, "") where not HasPrefix(log.event_name, "codex.")
      - context: log
        conditions:
          - log.attributes["tool_name"] != nil
        statements:
          - set(log.cache["output"], log.attributes["output"])
          - set(log.cache["output"], log.attributes["tool_response"]) where log.attributes["hook_event_name"] != nil
          - set(log.cache["tool"], Concat([log.attributes["tool_namespace"], log.attributes["tool_name"]], "/"))
          - set(log.cache["mcp"], true) where log.attributes["mcp_server"] != nil and log.attributes["mcp_server"] != ""
          - set(log.cache["spawn"], true) where log.cache["mcp"] == nil and IsMatch(log.cache["tool"], "^(<nil>|functions|collaboration|multi_agent_v1)?/(collaboration|multi_agent_v1)?[_.]*spawn_agent$")
          # Of a command's output, only the line with its exit code.
          - set(log.cache["kept"], ExtractPatterns(log.cache["output"], "\\A(?:(?:Chunk ID|Wall time):.*\\n)*(?P<line>(?:Process exited with code|Exit code:) -?\\d{1,10})(?:\\n|\\z)")["line"]) where IsString(log.cache["output"]) and log.attributes["hook_event_name"] == nil
          # Of a spawn's answer, only the child's ID, path and nickname.
          - set(log.cache["answer"], log.cache["output"]) where log.cache["spawn"] == true and IsMap(log.cache["output"])
          - set(log.cache["answer"], ParseJSON(log.cache["output"])) where log.cache["spawn"] == true and IsString(log.cache["output"])
          - keep_keys(log.cache["answer"], ["agent_id", "task_name", "nickname"]) where IsMap(log.cache["answer"])
          - delete_key(log.cache["answer"], "agent_id") where IsMap(log.cache["answer"]) and not IsString(log.cache["answer"]["agent_id"])
          - delete_key(log.cache["answer"], "task_name") where IsMap(log.cache["answer"]) and not IsString(log.cache["answer"]["task_name"])
          - delete_key(log.cache["answer"], "nickname") where IsMap(log.cache["answer"]) and not IsString(log.cache["answer"]["nickname"])
          - set(log.cache["kept"], String(log.cache["answer"])) where IsMap(log.cache["answer"])
          # Of a spawn's arguments, only the role.
          - set(log.cache["arguments"], ParseJSON(log.attributes["arguments"])) where log.cache["spawn"] == true and log.attributes["success"] != "false"
          - set(log.attributes["spawned_agent_type"], log.cache["arguments"]["agent_type"]) where IsMap(log.cache["arguments"]) and IsString(log.cache["arguments"]["agent_type"])
          - delete_matching_keys(log.attributes, "^(output|tool_response)$")
          - set(log.attributes["output"], log.cache["kept"]) where log.cache["kept"] != nil and log.attributes["hook_event_name"] == nil
          - set(log.attributes["tool_response"], log.cache["kept"]) where log.cache["kept"] != nil and log.attributes["hook_event_name"] != nil
      - context: log
        statements:
          - delete_matching_keys(log.attributes, "^(output|tool_response)$") where log.attributes["tool_name"] == nil
          # Of an error's message, only the words that classify it.
          - 'set(log.cache["error"], ExtractPatterns(Concat([log.attributes["error.message"], "failed"], " "), "(?i)(?P<phrase>context.(?:window|length)|quota|usage.limit|rate.limit|(?:http|status):? [45]\\d\\d|failed$)")["phrase"]) where log.attributes["error.message"] != nil'
          - >-
            keep_keys(log.attributes, [
            "event.name", "event.kind", "event.timestamp", "app.version", "originator", "model", "provider_name",
            "conversation.id", "thread.id", "turn.id", "turn_id", "session_id", "agent_id", "agent_name", "agent_type",
            "hook_event_name", "startup.phase", "codex.traceparent", "codex.trace_seed",
            "communication_id", "kind", "state", "sender_thread_id", "receiver_thread_id",
            "tool_name", "tool_namespace", "mcp_server", "call_id", "tool_use_id", "tool_result_seq",
            "spawn_tool_use_id", "spawned_agent_id", "spawned_agent_type", "output", "tool_response",
            "success", "duration_ms", "attempt", "endpoint", "http.response.status_code",
            "input_token_count", "cached_token_count", "output_token_count", "reasoning_token_count"])
          - set(log.attributes["error.message"], log.cache["error"]) where log.cache["error"] != nil
    trace_statements:
      - context: resource
        statements:
          - delete_matching_keys(resource.attributes, "^(host\\.name|(user|enduser|process)\\..*)$")
      - context: scope
        statements:
          - keep_keys(scope.attributes, [])
      - context: span
        statements:
          - set(span.status.message, "")
          - set(span.trace_state, "")
          - set(span.links, nil)
          - set(span.name, "span") where not IsMatch(span.attributes["target"], "^codex_")
          - >-
            keep_keys(span.attributes, [
            "target", "model", "conversation.id", "thread.id", "turn.id", "turn_id", "submission.id",
            "session_id", "agent_id", "spawn_tool_use_id", "rpc.method", "rpc.transport", "rpc.request_id",
            "tool_name", "tool_namespace", "tool_source", "call_id", "aborted", "from", "cell.id", "thread_id", "tool_call_id",
            "gen_ai.usage.input_tokens", "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.output_tokens",
            "codex.usage.reasoning_output_tokens",
            "codex.turn.token_usage.input_tokens", "codex.turn.token_usage.cached_input_tokens",
            "codex.turn.token_usage.output_tokens", "codex.turn.token_usage.reasoning_output_tokens"])
      - context: spanevent
        statements:
          # An event's name is a source location, or the text of a log line.
          - set(spanevent.name, "event")
          - set(spanevent.name, spanevent.attributes["event.name"]) where IsString(spanevent.attributes["event.name"])
          - set(spanevent.cache["failed"], true) where spanevent.attributes["error.message"] != nil
          - >-
            keep_keys(spanevent.attributes, [
            "event.name", "model", "provider_name", "conversation.id", "turn_id", "session_id", "agent_id",
            "root_thread_id", "child_thread_id", "startup.phase", "turn_kind", "status", "error_kind",
            "tool_name", "tool_namespace", "mcp_tool", "call_id", "tool_result_seq", "spawn_tool_use_id", "spawned_agent_id",
            "success", "duration_ms", "attempt", "endpoint", "http.response.status_code"])
          - set(spanevent.attributes["error.message"], "failed") where spanevent.cache["failed"] == true
  spawn_link:
    storage: file_storage

connectors:
  forward/linked:
  agent_trace:
    storage: file_storage

exporters:
  # Counts the agent spans in the log, until a backend's file replaces it.
  debug:

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [otlp]
      processors: [memory_limiter, transform/private, spawn_link]
      exporters: [forward/linked]
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/private, spawn_link]
      exporters: [agent_trace]
    logs/agents:
      receivers: [forward/linked]
      exporters: [agent_trace]
    traces/agents:
      receivers: [agent_trace]
      exporters: [debug]

# Linked logs to an OTLP/HTTP backend, without content or identity. Goes after
# pipeline.yaml, with or without a backend for spans.
processors:
  transform/logs:
    error_mode: ignore
    log_statements:
      # Codex leaves the time at 0, and puts a source location in the event name.
      - set(log.time_unix_nano, log.observed_time_unix_nano) where log.time_unix_nano == 0
      - set(log.time, Now()) where log.time_unix_nano == 0
      - set(log.event_name, "codex.log")
      - set(log.event_name, log.attributes["event.name"]) where IsString(log.attributes["event.name"])
      - set(log.event_name, Concat(["codex.hook", log.attributes["hook_event_name"]], ".")) where IsString(log.attributes["hook_event_name"])
      - set(log.body, log.event_name)
      # An allow-list of its own, so that it holds with content.yaml too.
      - >-
        keep_matching_keys(log.attributes, "^(codex\\.(agent_id|session_id|parent_agent_id|spawn_tool_use_id|agent_depth|correlation_scope|correlation_evidence|unlinked_reason|spawn_status|spawned_agent_id)|event\\.(name|kind)|(conversation|turn)\\.id|(turn|call|tool_use|communication|sender_thread|receiver_thread)_id|agent_(name|type)|tool_(name|namespace)|[a-z_]+_token_count|model|provider_name|app\\.version|originator|hook_event_name|kind|state|success|decision|attempt|duration_ms|http\\.response\\.status_code)$$")
      - delete_matching_keys(resource.attributes, "^(host|user|enduser|process)\\.|^tenant$$")

exporters:
  otlp_http/logs:
    endpoint: ${env:LOGS_URL}
    headers: {Authorization: "${env:LOGS_AUTHORIZATION:-}"}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    logs/backend:
      receivers: [forward/linked]
      processors: [transform/logs]
      exporters: [otlp_http/logs]

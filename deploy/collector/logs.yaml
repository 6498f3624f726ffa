# Linked logs to an OTLP/HTTP backend, without content or identity.
processors:
  # A second redaction, so that logs have no content even if agent spans do.
  codex_redact/logs:
  # On a gateway, the tenant can name a developer.
  transform/logs:
    log_statements:
      - delete_matching_keys(resource.attributes, "^host\\.|^tenant$$")
  isolate/logs:

connectors:
  agent_logs: {storage: file_storage, max_held_mib: 256}

exporters:
  otlp_http/logs:
    endpoint: ${env:LOGS_URL}
    headers: {Authorization: "${env:LOGS_AUTHORIZATION:-}"}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    logs/waiting:
      receivers: [forward/linked]
      processors: [codex_redact/logs, transform/logs, isolate/logs]
      exporters: [agent_logs]
    traces/logs:
      receivers: [agent_trace]
      exporters: [agent_logs]
    logs/backend:
      receivers: [agent_logs]
      exporters: [otlp_http/logs]

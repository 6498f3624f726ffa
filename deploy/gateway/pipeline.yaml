# Receives Codex's telemetry, removes content and identity, links it and builds
# agent spans. A second file says where they go:
#
#   otelcol-codex --config pipeline.yaml --config jaeger.yaml
#
# Linked logs can be read from `forward/linked`, agent spans and metrics from `agent_trace`.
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
  # Removes content and identity ahead of spawn_link, whose storage holds whole records.
  codex_redact: {drop_unused: true}
  spawn_link:
    storage: file_storage

connectors:
  forward/linked:
  agent_trace:
    storage: file_storage

exporters:
  # Each backend's file adds a pipeline of its own.
  nop:

service:
  extensions: [file_storage]
  pipelines:
    logs:
      receivers: [otlp]
      processors: [memory_limiter, codex_redact, spawn_link]
      exporters: [forward/linked]
    traces:
      receivers: [otlp]
      processors: [memory_limiter, codex_redact, spawn_link]
      exporters: [agent_trace]
    logs/agents:
      receivers: [forward/linked]
      exporters: [agent_trace]
    traces/agents:
      receivers: [agent_trace]
      exporters: [nop]

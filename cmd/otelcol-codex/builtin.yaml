# What otelcol-codex runs when it is given no --config. To add to it:
#   otelcol-codex --config builtin:config --config more.yaml
receivers:
  otlp:
    protocols:
      # The addresses are 127.0.0.1:4317 and 127.0.0.1:4318, until `otelcol-codex setup` gives you your own.
      # Codex never sends an export twice, and one log record can reach 1 MB.
      grpc: {endpoint: "${builtin:grpc_address}", max_recv_msg_size_mib: 256}
      http: {endpoint: "${builtin:http_address}", max_request_body_size: 268435456}

extensions:
  file_storage:
    directory: ${builtin:state}
    create_directory: true
    directory_permissions: "0700"
    compaction: {directory: "${builtin:state}", on_rebound: true, cleanup_on_start: true}

processors:
  # What the commands read. It never stores content. It comes first, to find the repository of a working directory.
  history:
    path: ${builtin:history}
    max_size_mib: 1024
  # Removes content and identity from all that goes on.
  codex_redact: {drop_unused: true, keep: [project]}
  spawn_link:
    storage: file_storage

connectors:
  # The files of deploy/collector read this and agent_trace.
  forward/linked:
  agent_trace:
    storage: file_storage
    # No other collector gets this machine's logs, so spans can make up for one that is lost.
    unlogged_work: count

exporters:
  nop:

service:
  extensions: [file_storage]
  telemetry:
    logs: {disable_stacktrace: true, disable_caller: true, disable_zap_resource: true}
    metrics: {level: none}
  pipelines:
    logs:
      receivers: [otlp]
      processors: [history, codex_redact, spawn_link]
      exporters: [forward/linked]
    logs/agents:
      receivers: [forward/linked]
      exporters: [agent_trace]
    traces:
      receivers: [otlp]
      processors: [history, codex_redact, spawn_link]
      exporters: [agent_trace]
    traces/agents:
      receivers: [agent_trace]
      exporters: [nop]

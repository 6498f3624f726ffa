# Agent spans to Phoenix.
processors:
  isolate/phoenix:

exporters:
  otlp_http/phoenix:
    endpoint: ${env:PHOENIX_COLLECTOR_ENDPOINT:-http://localhost:6006}
    # Phoenix reads no JSON.
    encoding: proto
    headers:
      Authorization: Bearer ${env:PHOENIX_API_KEY:-}
      x-project-name: ${env:PHOENIX_PROJECT_NAME:-codex}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    traces/phoenix:
      receivers: [agent_trace]
      processors: [isolate/phoenix]
      exporters: [otlp_http/phoenix]

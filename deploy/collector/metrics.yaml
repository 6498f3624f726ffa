# Tokens, cost, turn time, outcomes and causes to an OTLP/HTTP backend, as deltas.
processors:
  isolate/metrics:

exporters:
  otlp_http/metrics:
    endpoint: ${env:METRICS_URL}
    headers: {Authorization: "${env:METRICS_AUTHORIZATION:-}"}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    metrics:
      receivers: [agent_trace]
      processors: [isolate/metrics]
      exporters: [otlp_http/metrics]

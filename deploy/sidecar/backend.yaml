# Agent spans to Jaeger, or to any other OTLP/HTTP backend.
processors:
  isolate/jaeger:

exporters:
  otlp_http/jaeger:
    # Such as http://jaeger:4318. It has no default: localhost:4318 is this collector.
    endpoint: ${env:JAEGER_URL}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    traces/jaeger:
      receivers: [agent_trace]
      processors: [isolate/jaeger]
      exporters: [otlp_http/jaeger]

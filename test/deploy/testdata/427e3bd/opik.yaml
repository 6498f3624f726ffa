# Agent spans to Opik. Goes after pipeline.yaml.
exporters:
  otlp_http/opik:
    # For Comet's cloud, https://www.comet.com/opik/api
    endpoint: ${env:OPIK_URL_OVERRIDE:-http://localhost:5173/api}/v1/private/otel
    headers:
      Authorization: ${env:OPIK_API_KEY:-}
      Comet-Workspace: ${env:OPIK_WORKSPACE:-default}
      projectName: ${env:OPIK_PROJECT_NAME:-codex}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    traces/agents: {exporters: [otlp_http/opik]}

# Agent spans to Opik.
processors:
  # Opik's own estimate knows no tier, and charges in full for cached tokens under the conventions' name.
  transform/opik:
    error_mode: ignore
    trace_statements:
      - set(span.attributes["gen_ai.usage.cost"], span.attributes["codex.cost_usd"]) where span.attributes["codex.cost_usd"] != nil
      # For the releases that do not read that cost, and the models that have none.
      - set(span.attributes["gen_ai.usage.cache_read_input_tokens"], span.attributes["gen_ai.usage.cache_read.input_tokens"]) where span.attributes["gen_ai.usage.cache_read.input_tokens"] != nil
      - set(span.attributes["gen_ai.system"], span.attributes["gen_ai.provider.name"]) where span.attributes["gen_ai.provider.name"] != nil
  isolate/opik:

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
    traces/opik:
      receivers: [agent_trace]
      processors: [transform/opik, isolate/opik]
      exporters: [otlp_http/opik]

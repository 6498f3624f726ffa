# Agent spans to Langfuse.
extensions:
  # Never started. Each stops the start-up if its variable is empty, where the
  # exporter would go on and lose every span.
  bearertokenauth/needs_LANGFUSE_BASE_URL: {token: "${env:LANGFUSE_BASE_URL}"}
  bearertokenauth/needs_LANGFUSE_AUTH: {token: "${env:LANGFUSE_AUTH}"}

processors:
  # Langfuse then shows our cost, with your own prices, in place of its estimate.
  transform/langfuse:
    error_mode: ignore
    trace_statements:
      - set(span.attributes["gen_ai.usage.cost"], span.attributes["codex.cost_usd"]) where span.attributes["codex.cost_usd"] != nil
  isolate/langfuse:

exporters:
  otlp_http/langfuse:
    endpoint: ${env:LANGFUSE_BASE_URL}/api/public/otel
    headers:
      # printf %s "$LANGFUSE_PUBLIC_KEY:$LANGFUSE_SECRET_KEY" | base64 | tr -d '\n'
      Authorization: Basic ${env:LANGFUSE_AUTH}
      x-langfuse-ingestion-version: "4"
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    traces/langfuse:
      receivers: [agent_trace]
      processors: [transform/langfuse, isolate/langfuse]
      exporters: [otlp_http/langfuse]

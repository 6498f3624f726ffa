# Agent spans to Phoenix.
processors:
  # With content on, Phoenix shows a turn's prompt and answer, and a tool's arguments, only under these names.
  transform/phoenix:
    error_mode: ignore
    trace_statements:
      - set(span.attributes["input.value"], ParseJSON(span.attributes["gen_ai.input.messages"])[0]["parts"][0]["content"]) where span.attributes["gen_ai.input.messages"] != nil
      - set(span.attributes["output.value"], ParseJSON(span.attributes["gen_ai.output.messages"])[0]["parts"][0]["content"]) where span.attributes["gen_ai.output.messages"] != nil
      - set(span.attributes["input.value"], span.attributes["gen_ai.tool.call.arguments"]) where span.attributes["gen_ai.tool.call.arguments"] != nil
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
      processors: [transform/phoenix, isolate/phoenix]
      exporters: [otlp_http/phoenix]

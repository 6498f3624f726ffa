# Tokens, turn time, outcomes and causes to an OTLP/HTTP backend, as deltas.
processors:
  # Tokens come from logs, which arrive when spans are unsampled or lost.
  filter/usage:
    error_mode: ignore
    log_conditions:
      - log.attributes["event.name"] != "codex.sse_event"
      # A warm-up has input and no output.
      - Int(log.attributes["output_token_count"]) == nil or Int(log.attributes["output_token_count"]) <= 0
  transform/usage:
    error_mode: ignore
    log_statements:
      - set(log.attributes["codex.model"], log.attributes["model"]) where log.attributes["model"] != nil
  isolate/metrics:

connectors:
  signal_to_metrics:
    logs:
      - &tokens
        name: codex.tokens.input
        description: Input tokens, cached ones included
        unit: "{token}"
        include_resource_attributes: &team [{key: team, default_value: unknown}]
        attributes:
          - &model {key: codex.model, default_value: unknown}
          - &depth {key: codex.agent_depth, optional: true}
        conditions: ['Int(log.attributes["input_token_count"]) != nil']
        sum: {value: 'Int(log.attributes["input_token_count"])', monotonic: true}
      - <<: *tokens
        name: codex.tokens.cached
        description: Input tokens that were read from the cache
        conditions: ['Int(log.attributes["cached_token_count"]) != nil']
        sum: {value: 'Int(log.attributes["cached_token_count"])', monotonic: true}
      - <<: *tokens
        name: codex.tokens.output
        description: Output tokens, reasoning included
        conditions: []
        sum: {value: 'Int(log.attributes["output_token_count"])', monotonic: true}
      - <<: *tokens
        name: codex.tokens.reasoning
        description: Output tokens that were spent on reasoning
        conditions: ['Int(log.attributes["reasoning_token_count"]) != nil']
        sum: {value: 'Int(log.attributes["reasoning_token_count"])', monotonic: true}
    spans:
      - name: codex.turns
        description: Turns, by outcome and cause
        unit: "{turn}"
        conditions: ['span.attributes["codex.turn_outcome"] != nil']
        include_resource_attributes: *team
        attributes: [*model, *depth, {key: codex.turn_outcome}, {key: error.type, optional: true}]
        sum: {value: "1", monotonic: true}
      - name: codex.turn.duration
        description: Time of the turns whose end is known
        unit: s
        conditions: ['span.attributes["codex.turn_outcome"] != "incomplete"']
        include_resource_attributes: *team
        attributes: [*model, *depth, {key: codex.turn_outcome}]
        histogram:
          value: Seconds(span.end_time - span.start_time)
          buckets: [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600]

exporters:
  otlp_http/metrics:
    endpoint: ${env:METRICS_URL}
    headers: {Authorization: "${env:METRICS_AUTHORIZATION:-}"}
    timeout: 30s
    retry_on_failure: {max_elapsed_time: 0}
    sending_queue: {storage: file_storage, sizer: bytes, queue_size: 1073741824, batch: {min_size: 262144, max_size: 3145728}}

service:
  pipelines:
    logs/usage:
      receivers: [forward/linked]
      processors: [filter/usage, transform/usage]
      exporters: [signal_to_metrics]
    traces/turns:
      receivers: [agent_trace]
      exporters: [signal_to_metrics]
    metrics:
      receivers: [signal_to_metrics]
      processors: [isolate/metrics]
      exporters: [otlp_http/metrics]

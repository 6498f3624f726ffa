# Tokens, cost, turns and causes for Prometheus to scrape, at /metrics.
processors:
  # agent_trace gives deltas. A total that was forgotten would start again from 0.
  delta_to_cumulative: {max_stale: 87600h}

exporters:
  prometheus:
    endpoint: ${env:PROMETHEUS_ADDRESS:-127.0.0.1:8889}
    # A series that came back after a pause would look new, and be counted again.
    metric_expiration: 87600h
    without_scope_info: true

service:
  pipelines:
    metrics/prometheus:
      receivers: [agent_trace]
      processors: [delta_to_cumulative]
      exporters: [prometheus]

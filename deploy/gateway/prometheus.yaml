# Tokens, cost, turns and causes for Prometheus to scrape, at /metrics.
connectors:
  agent_metrics/prometheus: {temporality: cumulative}

exporters:
  prometheus:
    endpoint: ${env:PROMETHEUS_ADDRESS:-127.0.0.1:8889}
    # A series that came back after a pause would look new, and be counted again.
    metric_expiration: 87600h
    without_scope_info: true

service:
  pipelines:
    logs/prometheus:
      receivers: [forward/linked]
      exporters: [agent_metrics/prometheus]
    traces/prometheus:
      receivers: [agent_trace]
      exporters: [agent_metrics/prometheus]
    metrics/prometheus:
      receivers: [agent_metrics/prometheus]
      exporters: [prometheus]

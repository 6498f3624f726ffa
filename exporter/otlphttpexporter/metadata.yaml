display_name: otlp_http exporter
type: otlp_http
deprecated_type: otlphttp
github_project: spawnlink/otelcol-codex

sending_queue:
  support: default

status:
  disable_codecov_badge: true
  class: exporter
  stability:
    alpha: [traces, metrics, logs, profiles]

tests:
  config:
    endpoint: http://localhost:4318
  # The generated test has no backend to send to. exporter_test.go starts and stops the exporter.
  skip_lifecycle: true

attributes:
  exporter:
    description: The exporter's component ID.
    type: string
  signal:
    description: The signal of the items.
    type: string
    enum: [logs, metrics, traces]

telemetry:
  metrics:
    exporter_rejected_items:
      enabled: true
      stability: alpha
      description: Spans, log records and data points that a backend rejected in a partial success.
      unit: "{item}"
      attributes: [exporter, signal]
      sum: {value_type: int, monotonic: true}

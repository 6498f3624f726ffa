display_name: Request Limit Extension
type: request_limit
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

attributes:
  reason:
    description: Why the request was refused.
    type: string
    enum: [busy, invalid, stalled, too_large]
  signal:
    description: The signal of the records.
    type: string
    enum: [logs, traces]

telemetry:
  metrics:
    extension_request_limit_refused_requests:
      enabled: true
      stability: alpha
      description: Requests that were refused before they were decoded.
      unit: "{request}"
      attributes: [reason]
      sum: {value_type: int, monotonic: true}
    extension_request_limit_skipped_records:
      enabled: true
      stability: alpha
      description: Spans and log records that arrived and were not decoded, because nothing uses them. The receiver's own metrics count the others.
      unit: "{record}"
      attributes: [signal]
      sum: {value_type: int, monotonic: true}

display_name: request_limit extension
type: request_limit
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

config:
  description: Config is the configuration of the request_limit extension.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    max_items:
      description: >-
        Bounds the records, attributes and other list items in a request.
        20 kB of gzip can hold ten million empty ones. Codex's batches hold about 15,000.
      type: int64
      default: 1000000
    max_in_flight_mib:
      description: >-
        Bounds the estimated memory that requests share: half while they arrive, and half while they are decoded and passed on.
      type: int32
      default: 256
      go_struct: {field_name: MaxInFlightMiB}
    skip_unused:
      description: >-
        Lists the signals of which only what `codex_redact` keeps with `drop_unused` is decoded. The converter sets it.
      type: slice
      values:
        type: string
        enum: [logs, traces]
        go_struct: {type: Signal}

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

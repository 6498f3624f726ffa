display_name: isolate processor
type: isolate
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [logs, metrics, traces]

config:
  description: Config is the configuration of the isolate processor.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    max_held_mib:
      description: Bounds the refused data that waits in memory. Past it, new data is dropped.
      type: int64
      default: 16
      go_struct: {field_name: MaxHeldMiB}

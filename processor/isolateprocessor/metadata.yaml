display_name: Isolate Processor
type: isolate
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [logs, metrics, traces]

display_name: Codex Redact Processor
type: codex_redact
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]

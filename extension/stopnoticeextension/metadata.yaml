display_name: Stop Notice Extension
type: stop_notice
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

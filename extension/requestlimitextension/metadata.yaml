display_name: Request Limit Extension
type: request_limit
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

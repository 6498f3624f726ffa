display_name: File Secret Extension
type: file_secret
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

tests:
  config:
    path: metadata.yaml

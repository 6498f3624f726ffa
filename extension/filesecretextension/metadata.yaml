display_name: file_secret extension
type: file_secret
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

config:
  description: Config is the configuration of the file_secret extension.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    path:
      description: Names the file that holds the secret.
      type: string
    reload_interval:
      description: Sets how often the file is read again.
      type: duration
      default: 5s
  required: [path]

tests:
  config:
    path: metadata.yaml

display_name: stop_notice extension
type: stop_notice
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: extension
  stability:
    alpha: [extension]

config:
  description: Config is the configuration of the stop_notice extension.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    notice:
      description: Sets how long the receivers go on once the collector has been told to stop. It is 10 s at most.
      type: duration
      default: 500ms
    health_check:
      description: Names the extension that the proxy asks, which fails from the start of the notice.
      type: component_id
      default: health_check
      go_struct:
        custom_default: {name: defaultHealthCheck}

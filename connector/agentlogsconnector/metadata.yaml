display_name: agent_logs connector
type: agent_logs
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [logs_to_logs, traces_to_logs]
  warnings: [Statefulness]

config:
  description: Config is the configuration of the agent_logs connector.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    delay:
      description: Sets how long a log waits for its span.
      type: duration
      default: 30s
    max_held_mib:
      description: Bounds the memory of the logs that wait. Past it, new logs are refused.
      type: int64
      default: 64
      go_struct: {field_name: MaxHeldMiB}
    storage:
      description: >-
        Names a storage extension that can list its entries. Waiting logs then survive a restart.
      type: component_id
      pointer: true
    metadata_keys:
      description: >-
        Lists the request metadata that separates tenants. Set it as in `agent_trace`.
      type: slice
      values: {type: string}

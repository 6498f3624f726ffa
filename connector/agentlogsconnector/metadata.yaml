display_name: Agent Logs Connector
type: agent_logs
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [logs_to_logs, traces_to_logs]
  warnings: [Statefulness]

display_name: Agent Metrics Connector
type: agent_metrics
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [logs_to_metrics, traces_to_metrics]

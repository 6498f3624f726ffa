display_name: Agent Trace Connector
type: agent_trace
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [logs_to_traces, traces_to_traces, logs_to_metrics, traces_to_metrics]
  warnings: [Statefulness]

attributes:
  fault:
    description: What went wrong. `unstored` is an export that was answered before it was stored.
    type: string
    enum: [damaged_entry, io, unstored]
  operation:
    description: The span's gen_ai.operation.name.
    type: string
    enum: [invoke_agent, chat, execute_tool]
  reason:
    description: >-
      `unknown_shape`, a span that no known Codex release sends; `no_agent`, a model call whose agent no record named;
      `unsampled`, a turn under an unsampled parent; `no_log`, a call whose log did not come, and may have reached another replica.
    type: string
    enum: [unknown_shape, no_agent, unsampled, no_log]

telemetry:
  metrics:
    connector_agent_trace_held_bytes:
      enabled: true
      stability: alpha
      description: Estimated memory of the sessions, and of the spans that wait for the next consumer.
      unit: By
      gauge: {value_type: int, async: true}
    connector_agent_trace_invalid_parents:
      enabled: true
      stability: alpha
      description: Invalid traceparent values, once for each turn that had one and once for the setting.
      unit: "{value}"
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_open_sessions:
      enabled: true
      stability: alpha
      description: Sessions with work that has not been exported.
      unit: "{session}"
      gauge: {value_type: int, async: true}
    connector_agent_trace_overflows:
      enabled: true
      stability: alpha
      description: Sessions whose open work was exported early because max_held_mib was reached.
      unit: "{session}"
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_refused_spans:
      enabled: true
      stability: alpha
      description: Agent spans lost because the next consumer refused them permanently, or until shutdown with no storage.
      unit: "{span}"
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_series_overflows:
      enabled: true
      stability: alpha
      description: Model calls and turns that were counted with no labels but their team, for want of room for another series.
      unit: "{span}"
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_skipped:
      enabled: true
      stability: alpha
      description: Spans and turns of Codex's that gave no agent span.
      unit: "{span}"
      attributes: [reason]
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_spans:
      enabled: true
      stability: alpha
      description: Agent spans built.
      unit: "{span}"
      attributes: [operation]
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_storage_errors:
      enabled: true
      stability: alpha
      description: Damaged entries and failed operations in storage.
      unit: "{error}"
      attributes: [fault]
      sum: {value_type: int, monotonic: true}
    connector_agent_trace_turn_conflicts:
      enabled: true
      stability: alpha
      description: Turns whose ID another agent's turn has too.
      unit: "{turn}"
      sum: {value_type: int, monotonic: true}

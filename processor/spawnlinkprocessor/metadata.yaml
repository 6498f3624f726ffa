display_name: Spawn Link Processor
type: spawn_link
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]
  warnings: [Statefulness]

tests:
  # Held records are exported after their request has ended.
  skip_context_propagation: true

attributes:
  codex_version:
    description: The Codex release; `unknown` if the resource names none, and `other` past 32 releases.
    type: string
  evidence:
    description: The kind of evidence that proved the spawn call.
    type: string
    enum: [declared, shared_span, tool_output, span_parent, agent_path]
  fault:
    description: What went wrong. `unstored` is an export that was answered before it was stored.
    type: string
    enum: [damaged_entry, io, unstored]
  reason:
    description: Why the agent's records were exported with no spawn call.
    type: string
    enum: [ttl, conflict, overflow, shutdown]

telemetry:
  metrics:
    processor_spawn_link_agents:
      enabled: true
      stability: alpha
      description: Agents whose lineage is remembered.
      unit: "{agent}"
      gauge: {value_type: int, async: true}
    processor_spawn_link_edges:
      enabled: true
      stability: alpha
      description: Children linked to their spawn call, each counted once.
      unit: "{agent}"
      attributes: [codex_version, evidence]
      sum: {value_type: int, monotonic: true}
    processor_spawn_link_held_bytes:
      enabled: true
      stability: alpha
      description: Estimated memory of the records that wait for evidence or for the next consumer.
      unit: By
      gauge: {value_type: int, async: true}
    processor_spawn_link_held_records:
      enabled: true
      stability: alpha
      description: Records that wait for evidence or for the next consumer.
      unit: "{record}"
      gauge: {value_type: int, async: true}
    processor_spawn_link_refused_records:
      enabled: true
      stability: alpha
      description: Records lost because the next consumer refused them permanently, or until shutdown with no storage.
      unit: "{record}"
      sum: {value_type: int, monotonic: true}
    processor_spawn_link_storage_errors:
      enabled: true
      stability: alpha
      description: Damaged entries and failed operations in storage.
      unit: "{error}"
      attributes: [fault]
      sum: {value_type: int, monotonic: true}
    processor_spawn_link_unlinked:
      enabled: true
      stability: alpha
      description: Agents, other than roots, of which a record was exported with no spawn call, each counted once.
      unit: "{agent}"
      attributes: [codex_version, reason]
      sum: {value_type: int, monotonic: true}
    processor_spawn_link_wait_duration:
      enabled: true
      stability: alpha
      description: How long a held record waited for evidence.
      unit: s
      histogram:
        value_type: double
        bucket_boundaries: [0.01, 0.1, 0.5, 1, 2.5, 5, 10, 30, 60, 300]

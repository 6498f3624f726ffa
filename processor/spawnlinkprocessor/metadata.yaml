display_name: spawn_link processor
type: spawn_link
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]
  warnings: [Statefulness]

config:
  description: Config is the configuration of the spawn_link processor.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    ttl:
      description: Limits how long a record waits for its evidence.
      type: duration
      default: 30s
    evidence:
      description: >-
        Lists the [kinds of evidence](../../docs/reference/evidence.md#kinds-of-evidence) that may prove an edge.
        `[declared]` accepts the proposed fields alone, and gives no `parent` scope.
      type: slice
      values: {type: string}
      default: [declared, shared_span, tool_output, span_parent, agent_path]
    write_to:
      description: >-
        Chooses where the attributes go. `record` writes them on each record.
        `resource` groups records by agent, and writes them on the resource.
      type: string
      enum: [record, resource]
      default: record
      go_struct: {type: Target}
    retention:
      description: Limits how long a silent session's lineage is remembered.
      type: duration
      default: 720h
    max_held_mib:
      description: Bounds the estimated memory of held records. Past it, the oldest are exported early, as `overflow`.
      type: int64
      default: 64
      go_struct: {field_name: MaxHeldMiB}
    max_agents:
      description: Bounds the agents that are remembered. Past it, the longest silent sessions are forgotten.
      type: int
      default: 200000
    storage:
      description: >-
        Names a storage extension that can list its entries, such as `file_storage`.
        Held records and evidence then [survive a crash](../../docs/reference/failures.md).
        It holds whole records, content included.
      type: component_id
      pointer: true
    metadata_keys:
      description: >-
        Lists the request metadata that separates tenants, as in `batch`. It needs `include_metadata: true` on the receiver.
        `auth.NAME` selects an attribute of the authenticated client. Released records carry these values, which may take 4 KiB in all.
      type: slice
      values: {type: string}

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

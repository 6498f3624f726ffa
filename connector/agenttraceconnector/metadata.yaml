display_name: agent_trace connector
type: agent_trace
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: connector
  stability:
    alpha: [logs_to_traces, traces_to_traces, logs_to_metrics, traces_to_metrics]
  warnings: [Statefulness]

config:
  description: Config is the configuration of the agent_trace connector.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    settle:
      description: Limits how long a span waits for details from the other signal.
      type: duration
      default: 10s
    turn_timeout:
      description: Sets how long a whole session may be silent before its open work is exported.
      type: duration
      default: 15m
    interactive_timeout:
      description: Replaces `turn_timeout` for an open turn that may be waiting for a person, which is any but those of `codex exec`.
      type: duration
      default: 8h
    unlogged_work:
      description: >-
        Chooses whether calls count [that spans show and no log does](#work-that-no-log-shows).
      type: string
      enum: [auto, count, skip]
      default: auto
      go_struct: {type: UnloggedWork}
    prices:
      description: Gives [your own prices](../../docs/reference/cost.md#your-own-prices), by model name.
      type: map
      values: {type: any}
      go_struct: {type: github.com/spawnlink/otelcol-codex/internal/price.Overrides}
    price_files:
      description: >-
        Names files of prices, which are read again when they change.
        The key `own` names one with your own prices, and `downloaded` the one that `otelcol-codex prices --update` stores.
        Neither file need exist.
      type: map
      values: {type: string}
      go_struct: {type: github.com/spawnlink/otelcol-codex/internal/price.Files}
    capture_content:
      description: Adds prompts, answers, and tools' arguments and results to the spans.
      type: bool
      default: false
    max_content_chars:
      description: Sets the length at which each piece of content is cut.
      type: int
      default: 20000
    user_id:
      description: >-
        Chooses what `user.id` holds. `email` is Codex's login, `hashed` is the SHA-256 of that in lower case, and `none` leaves it out.
      type: string
      enum: [none, hashed, email]
      default: none
      go_struct: {type: UserID}
    traceparent:
      description: >-
        Names the parent of turns that name no other, for a sidecar that serves one run.
        See [the ways to pass a parent](../../docs/reference/parents.md).
      type: string
    fail_on_error:
      description: Makes an invalid `traceparent` stop the start, and an invalid parent in the data leave out its turn.
      type: bool
      default: false
    tracestate_attributes:
      description: >-
        Maps up to 8 keys of a request's `tracestate` to the attributes that take their values.
        See [cost for each customer](../../docs/applications.md#get-the-cost-for-each-customer).
      type: map
      values: {type: string}
      go_struct: {field_name: TraceStateAttributes, type: TraceStateAttributes}
    max_held_mib:
      description: >-
        Bounds the estimated memory, of which an open session of four agents takes about 15 KiB.
        Past it, finished sessions are forgotten first. Then some open ones are exported early, with a warning:
        silent ones first, then always the same ones of the largest tenants.
      type: int64
      default: 256
      go_struct: {field_name: MaxHeldMiB}
    metric_labels:
      description: >-
        Lists up to 8 attributes, of the resource or from `tracestate_attributes`, that become labels of the metrics beside `team`.
        A value of over 256 bytes is left out.
      type: slice
      values: {type: string}
    storage:
      description: >-
        Names a storage extension that can list its entries.
        Shutdown then leaves open turns [stored and open](../../docs/reference/failures.md).
        With `capture_content`, it holds content.
      type: component_id
      pointer: true
    sender_instance:
      description: >-
        Identifies the Codex beside a sidecar that has `storage`. Give a value that changes only when that Codex has ended, such as the pod's UID.
        A start with a new value exports the turns that were left open.
      type: string
    metadata_keys:
      description: >-
        Lists the request metadata that separates tenants. Set it as in `spawn_link`.
      type: slice
      values: {type: string}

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

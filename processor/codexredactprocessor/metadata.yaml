display_name: codex_redact processor
type: codex_redact
github_project: spawnlink/otelcol-codex

status:
  disable_codecov_badge: true
  class: processor
  stability:
    alpha: [traces, logs]

config:
  description: Config is the configuration of the codex_redact processor.
  go_struct:
    custom_validator: {name: validateConfig}
  properties:
    drop_unused:
      description: >-
        Drops the records that neither `spawn_link` nor `agent_trace` reads, such as the spans of each streamed delta.
        Codex's own traces then have gaps.
      type: bool
      default: false
    keep:
      description: >-
        Lists what is kept beyond IDs, names, counts and statuses.
        `content` is prompts, answers, and tools' arguments and output.
        `user` is the login's e-mail address, which `agent_trace`'s `user_id` needs.
        `project` is the last element of the working directory, as `codex.project`.
      type: slice
      values:
        type: string
        enum: [content, user, project]
        go_struct: {type: Class}
    keep_tracestate:
      description: >-
        Lists the keys whose members of a span's `tracestate` are kept.
        `otelcol-codex` sets it to those of `agent_trace`'s `tracestate_attributes`, through the config converter in `keeptracestate`.
      type: slice
      values: {type: string}
      go_struct: {field_name: KeepTraceState}

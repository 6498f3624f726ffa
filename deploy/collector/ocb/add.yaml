# Add each line to the same list in your own manifest for ocb. No stock component has one of these names.
processors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/isolateprocessor

connectors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agenttraceconnector
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agentlogsconnector

extensions:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/requestlimitextension

converters:
  # Puts request_limit on each of your otlp receivers.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/requestlimitextension/everyreceiver
  # Has codex_redact keep the keys of agent_trace's tracestate_attributes.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor/keeptracestate

replaces:
  # The module is not published. This is the path of your checkout, as seen from output_path.
  - github.com/spawnlink/otelcol-codex => ../../otelcol-codex

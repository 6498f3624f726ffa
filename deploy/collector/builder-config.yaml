# A collector of your own that runs every config in this folder:
#
#   ocb --config builder-config.yaml
#
# If you have a manifest already, take the lines of ocb/add.yaml and ocb/swap.yaml instead.
dist:
  name: otelcol-custom
  output_path: ./build

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/isolateprocessor
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/deltatocumulativeprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

connectors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agenttraceconnector
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agentlogsconnector
  - gomod: go.opentelemetry.io/collector/connector/forwardconnector v0.165.0

exporters:
  # In place of the Collector's otlp_http. It also counts partial rejections.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/exporter/otlphttpexporter
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0

extensions:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/requestlimitextension
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.0
  # In place of contrib's file_storage. It also survives a crash in a queue's recovery, a full disk and a damaged file.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/filestorageextension

converters:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/requestlimitextension/everyreceiver
  # Has codex_redact keep the keys of agent_trace's tracestate_attributes.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor/keeptracestate

replaces:
  # The module is not published. This is a checkout beside this folder, as seen from output_path.
  - github.com/spawnlink/otelcol-codex => ../../otelcol-codex

# The components of the distribution. `make generate` turns this manifest into
# cmd/otelcol-codex/components.go. Only that file is used, and it is built within
# this module, so the version of our own components is a placeholder.
dist:
  module: github.com/spawnlink/otelcol-codex/cmd/otelcol-codex
  name: otelcol-codex
  description: OpenTelemetry Collector that links Codex subagents to their spawn calls
  output_path: ./.build/ocb

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/internal/history/historyprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/isolateprocessor
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.165.0
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/deltatocumulativeprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/resourceprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

connectors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agenttraceconnector
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agentlogsconnector
  - gomod: go.opentelemetry.io/collector/connector/forwardconnector v0.165.0

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.165.0
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.165.0
  # The Collector's otlp_http, made to count partial rejections.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/exporter/otlphttpexporter
  - gomod: go.opentelemetry.io/collector/exporter/nopexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/prometheusexporter v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/exporter/fileexporter v0.165.0

extensions:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/requestlimitextension
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/filesecretextension
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/htpasswdauthextension
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/stopnoticeextension
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/bearertokenauthextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/pprofextension v0.165.0
  # contrib's file_storage, with a write-ahead log, and made to survive a damaged or deleted file.
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/filestorageextension

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

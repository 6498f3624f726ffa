# The one collector that every row of `make bench` runs: our components beside
# the stock ones they are compared with, which thus stay out of go.mod.
dist:
  module: github.com/spawnlink/otelcol-codex/test/bench/reference
  name: reference
  output_path: ./.build/bench

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.165.0

processors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/codexredactprocessor
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/groupbytraceprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/tailsamplingprocessor v0.165.0

connectors:
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/connector/agenttraceconnector

exporters:
  - gomod: go.opentelemetry.io/collector/exporter/otlphttpexporter v0.165.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/pprofextension v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.165.0

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.71.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.71.0

replaces:
  - github.com/spawnlink/otelcol-codex => ../..

# Each of these has the name of a stock component, and takes its place. A collector that has both does not start.
exporters:
  # Remove go.opentelemetry.io/collector/exporter/otlphttpexporter
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/exporter/otlphttpexporter

extensions:
  # Remove github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage
  - gomod: github.com/spawnlink/otelcol-codex v0.0.0
    import: github.com/spawnlink/otelcol-codex/extension/filestorageextension

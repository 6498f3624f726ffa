// Package queue sets the Collector's sending queue up for a component that is
// not an exporter. The queue reports the usual otelcol_exporter_* metrics.
package queue

import (
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
)

// Settings names a queue after its component.
func Settings(id component.ID, telemetry component.TelemetrySettings) exporter.Settings {
	return exporter.Settings{ID: id, TelemetrySettings: telemetry}
}

// Options makes a queue that sends in order and retries for ever. With no storage it is in memory.
func Options(maxMiB int64, storage *component.ID) []exporterhelper.Option {
	retry := configretry.NewDefaultBackOffConfig()
	retry.InitialInterval = 200 * time.Millisecond
	retry.MaxInterval = 5 * time.Second
	retry.MaxElapsedTime = 0
	return []exporterhelper.Option{
		exporterhelper.WithQueue(configoptional.Some(exporterhelper.QueueBatchConfig{
			Sizer:        exporterhelper.RequestSizerTypeBytes,
			QueueSize:    maxMiB << 20,
			StorageID:    storage,
			NumConsumers: 1,
		})),
		exporterhelper.WithRetry(retry),
		exporterhelper.WithTimeout(exporterhelper.TimeoutConfig{}),
	}
}

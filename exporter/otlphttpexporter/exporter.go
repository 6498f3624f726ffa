package otlphttpexporter

import (
	"context"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/otlphttpexporter"
	"go.opentelemetry.io/collector/exporter/xexporter"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/spawnlink/otelcol-codex/exporter/otlphttpexporter/internal/metadata"
)

// NewFactory returns the factory of the otlp_http exporter.
func NewFactory() exporter.Factory {
	stock := otlphttpexporter.NewFactory().(xexporter.Factory)
	return xexporter.NewFactory(metadata.Type, stock.CreateDefaultConfig,
		xexporter.WithDeprecatedTypeAlias(metadata.DeprecatedType),
		xexporter.WithTraces(counting(pipeline.SignalTraces, stock.CreateTraces), metadata.TracesStability),
		xexporter.WithMetrics(counting(pipeline.SignalMetrics, stock.CreateMetrics), metadata.MetricsStability),
		xexporter.WithLogs(counting(pipeline.SignalLogs, stock.CreateLogs), metadata.LogsStability),
		xexporter.WithProfiles(stock.CreateProfiles, metadata.ProfilesStability))
}

// createFunc makes the exporter of one signal.
type createFunc[E component.Component] = func(context.Context, exporter.Settings, component.Config) (E, error)

// counting gives the stock exporter a logger that also counts the rejections which it reports.
func counting[E component.Component](signal pipeline.Signal, create createFunc[E]) createFunc[E] {
	return func(ctx context.Context, set exporter.Settings, config component.Config) (none E, err error) {
		metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
		if err != nil {
			return none, err
		}
		labels := metric.WithAttributes(attribute.Stringer("exporter", set.ID), attribute.Stringer("signal", signal))
		listener := rejections{
			LevelEnabler: zapcore.WarnLevel,
			count:        func(items int64) { metrics.ExporterRejectedItems.Add(context.WithoutCancel(ctx), items, labels) },
		}
		addListener := func(core zapcore.Core) zapcore.Core { return zapcore.NewTee(core, listener) }
		set.Logger = set.Logger.WithOptions(zap.WrapCore(addListener))
		return create(ctx, set, config)
	}
}

// rejections listens to the exporter's log, whatever its level and sampling.
type rejections struct {
	zapcore.LevelEnabler
	count func(items int64)
}

func (r rejections) With([]zapcore.Field) zapcore.Core { return r }

func (r rejections) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Message == "Partial success response" {
		return checked.AddCore(entry, r)
	}
	return checked
}

func (r rejections) Write(_ zapcore.Entry, fields []zapcore.Field) error {
	for _, field := range fields {
		if strings.HasPrefix(field.Key, "dropped_") && field.Integer > 0 {
			r.count(field.Integer)
		}
	}
	return nil
}

func (rejections) Sync() error { return nil }

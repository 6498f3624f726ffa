// Package otlphttpexporter is the Collector's otlp_http exporter, with the same name and settings.
// It also counts the items that a backend rejects in a partial success, which the original only logs.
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
)

const scopeName = "github.com/spawnlink/otelcol-codex/exporter/otlphttpexporter"

// NewFactory returns the factory of the otlp_http exporter.
func NewFactory() exporter.Factory {
	stock := otlphttpexporter.NewFactory().(xexporter.Factory)
	return xexporter.NewFactory(stock.Type(), stock.CreateDefaultConfig,
		xexporter.WithDeprecatedTypeAlias(component.MustNewType("otlphttp")),
		xexporter.WithTraces(counting(pipeline.SignalTraces, stock.CreateTraces), stock.TracesStability()),
		xexporter.WithMetrics(counting(pipeline.SignalMetrics, stock.CreateMetrics), stock.MetricsStability()),
		xexporter.WithLogs(counting(pipeline.SignalLogs, stock.CreateLogs), stock.LogsStability()),
		xexporter.WithProfiles(stock.CreateProfiles, stock.ProfilesStability()))
}

func counting[E component.Component](signal pipeline.Signal, create func(context.Context, exporter.Settings, component.Config) (E, error),
) func(context.Context, exporter.Settings, component.Config) (E, error) {
	return func(ctx context.Context, set exporter.Settings, config component.Config) (none E, err error) {
		counter, err := set.MeterProvider.Meter(scopeName).Int64Counter("otelcol_exporter_rejected_items",
			metric.WithUnit("{item}"), metric.WithDescription("Spans, log records and data points that a backend rejected in a partial success."))
		if err != nil {
			return none, err
		}
		labels := metric.WithAttributes(attribute.Stringer("exporter", set.ID), attribute.Stringer("signal", signal))
		set.Logger = set.Logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewTee(core, rejections{zapcore.WarnLevel, func(items int64) { counter.Add(context.WithoutCancel(ctx), items, labels) }})
		}))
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

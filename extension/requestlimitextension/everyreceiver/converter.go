// Package everyreceiver is a config converter that puts the request_limit
// extension on every OTLP receiver.
//
// A config cannot do that safely itself: a file that is merged over it replaces
// the list of extensions, and would leave the receiver with no middleware to find.
package everyreceiver

import (
	"context"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// NewFactory returns the factory of the converter.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(confmap.ConverterSettings) confmap.Converter { return converter{} })
}

type converter struct{}

func (converter) Convert(_ context.Context, config *confmap.Conf) error {
	id := metadata.Type.String()
	added := map[string]any{}
	// A value that is no list is left for the collector to report.
	appendOnce := func(key string, item any, is func(any) bool) {
		if items, isList := config.Get(key).([]any); (isList || config.Get(key) == nil) && !slices.ContainsFunc(items, is) {
			added[key] = append(items, item)
		}
	}
	receivers, _ := config.Get("receivers").(map[string]any)
	for name := range receivers {
		for _, protocol := range []string{"grpc", "http"} {
			if key := "receivers::" + name + "::protocols::" + protocol; strings.Split(name, "/")[0] == "otlp" && config.IsSet(key) {
				appendOnce(key+"::middlewares", map[string]any{"id": id}, func(item any) bool {
					middleware, _ := item.(map[string]any)
					return middleware["id"] == id
				})
			}
		}
	}
	if len(added) == 0 {
		return nil
	}
	appendOnce("service::extensions", id, func(item any) bool { return item == id })
	if key := "extensions::" + id; !config.IsSet(key) {
		added[key] = nil
	}
	return config.Merge(confmap.NewFromStringMap(added))
}

// Package everyreceiver is a config converter that puts the request_limit
// extension on every OTLP receiver, and has it skip unused records where nothing else would see them.
//
// A config cannot do that safely itself: a file that is merged over it replaces
// the list of extensions, and would leave the receiver with no middleware to find.
package everyreceiver

import (
	"context"
	"maps"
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
	receivers, _ := config.Get("receivers").(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(receivers)) {
		if typeOf(name) != "otlp" {
			continue
		}
		if err := config.Merge(confmap.NewFromStringMap(limit(config, name))); err != nil {
			return err
		}
	}
	return nil
}

// limit returns the changes that give a receiver the extension. Where it can skip records, that is a copy which does.
func limit(config *confmap.Conf, receiver string) map[string]any {
	plain := metadata.Type.String()
	id, settings := plain, config.Get("extensions::"+plain)
	if signals := unusedSignals(config, receiver); len(signals) > 0 {
		own, _ := settings.(map[string]any)
		skipping := map[string]any{"skip_unused": signals}
		maps.Copy(skipping, own)
		id, settings = plain+"/codex_"+strings.Join(signals, "_"), skipping
	}
	changes := map[string]any{}
	for _, protocol := range []string{"grpc", "http"} {
		key := "receivers::" + receiver + "::protocols::" + protocol
		// A value that is no list is left for the collector to report.
		if middlewares, isList := listAt(config, key+"::middlewares"); isList && config.IsSet(key) {
			middlewares = slices.DeleteFunc(middlewares, func(item any) bool { return idOf(item) == plain || idOf(item) == id })
			if !slices.ContainsFunc(middlewares, func(item any) bool { return typeOf(idOf(item)) == plain }) {
				changes[key+"::middlewares"] = append(middlewares, map[string]any{"id": id})
			}
		}
	}
	if len(changes) == 0 {
		return nil
	}
	changes["extensions::"+id] = settings
	if extensions, isList := listAt(config, "service::extensions"); isList && !slices.Contains(extensions, any(id)) {
		changes["service::extensions"] = append(extensions, id)
	}
	return changes
}

func listAt(config *confmap.Conf, key string) (items []any, isList bool) {
	items, isList = config.Get(key).([]any)
	return items, isList || config.Get(key) == nil
}

func idOf(middleware any) any {
	settings, _ := middleware.(map[string]any)
	return settings["id"]
}

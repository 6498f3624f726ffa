// Package everyreceiver is a config converter that puts the request_limit
// extension on every OTLP receiver, and has it skip unused records where nothing else would see them.
//
// A config cannot do that safely itself: a file that is merged over it replaces
// the list of extensions, and would leave the receiver with no middleware to find.
package everyreceiver

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/extension/requestlimitextension/internal/metadata"
)

// plainID is that of the extension with no name.
var plainID = metadata.Type.String()

// NewFactory returns the factory of the converter.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(set confmap.ConverterSettings) confmap.Converter { return converter{logger: set.Logger} })
}

// converter logs each change. The Collector keeps those lines until it has set up its own log, whose level and format they then take.
type converter struct{ logger *zap.Logger }

func (c converter) Convert(_ context.Context, config *confmap.Conf) error {
	receivers, _ := config.Get("receivers").(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(receivers)) {
		if typeOf(name) != "otlp" {
			continue
		}
		if err := c.limit(config, name); err != nil {
			return err
		}
	}
	return nil
}

// limit gives a receiver the extension, on each protocol for which the config has not chosen one by name.
func (c converter) limit(config *confmap.Conf, receiver string) error {
	id, settings := extensionFor(config, receiver)
	changes := map[string]any{}
	var protocols []string
	for _, protocol := range []string{"grpc", "http"} {
		key := "receivers::" + receiver + "::protocols::" + protocol
		middlewares, isList := listAt(config, key+"::middlewares")
		if !config.IsSet(key) || !isList {
			continue // A value that is no list is left for the collector to report.
		}
		others := slices.DeleteFunc(middlewares, func(item any) bool { return idOf(item) == plainID || idOf(item) == id })
		if slices.ContainsFunc(others, func(item any) bool { return typeOf(idOf(item)) == plainID }) {
			continue
		}
		changes[key+"::middlewares"] = append(others, map[string]any{"id": id})
		protocols = append(protocols, protocol)
	}
	if len(protocols) == 0 {
		return nil
	}
	changes["extensions::"+id] = settings
	extensions, isList := listAt(config, "service::extensions")
	if isList && !slices.Contains(extensions, any(id)) {
		changes["service::extensions"] = append(extensions, id)
	}

	before := config.ToStringMap()
	if err := config.Merge(confmap.NewFromStringMap(changes)); err != nil {
		return err
	}
	if !reflect.DeepEqual(before, config.ToStringMap()) {
		c.logger.Info("Added an extension to the config, as a receiver's middleware. The command print-config shows the result",
			zap.String("receiver", receiver), zap.Strings("protocols", protocols),
			zap.String("extension", id), zap.Any("settings", settings))
	}
	return nil
}

// extensionFor returns the ID and the settings of a receiver's extension. Where it can skip records, that is a copy which does.
func extensionFor(config *confmap.Conf, receiver string) (id string, settings any) {
	settings = config.Get("extensions::" + plainID)
	signals := unusedSignals(config, receiver)
	if len(signals) == 0 {
		return plainID, settings
	}
	own, _ := settings.(map[string]any)
	skipping := map[string]any{"skip_unused": signals}
	maps.Copy(skipping, own)
	return plainID + "/codex_" + strings.Join(signals, "_"), skipping
}

func listAt(config *confmap.Conf, key string) (items []any, isList bool) {
	items, isList = config.Get(key).([]any)
	return items, isList || config.Get(key) == nil
}

func idOf(middleware any) any {
	settings, _ := middleware.(map[string]any)
	return settings["id"]
}

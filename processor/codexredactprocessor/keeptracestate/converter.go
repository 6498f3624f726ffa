// Package keeptracestate is a config converter that has codex_redact keep the members of a tracestate that agent_trace asks for.
//
// Without it, the same keys must be listed in two places, and forgetting one leaves the attributes out with no sign.
package keeptracestate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
	"go.uber.org/zap"
)

// NewFactory returns the factory of the converter.
func NewFactory() confmap.ConverterFactory {
	return confmap.NewConverterFactory(func(set confmap.ConverterSettings) confmap.Converter { return converter{set.Logger} })
}

type converter struct{ logger *zap.Logger }

// Convert leaves a processor alone that has a list of its own.
func (c converter) Convert(_ context.Context, config *confmap.Conf) error {
	keys := wantedKeys(config)
	if len(keys) == 0 {
		return nil
	}
	for _, id := range componentsOf(config, "processors", "codex_redact") {
		setting := "processors::" + id + "::keep_tracestate"
		if config.IsSet(setting) {
			continue
		}
		if err := config.Merge(confmap.NewFromStringMap(map[string]any{setting: keys})); err != nil {
			return err
		}
		c.logger.Info("Added keep_tracestate to a processor, for the tracestate_attributes of agent_trace.",
			zap.String("processor", id), zap.Strings("keep_tracestate", keys))
	}
	return nil
}

func wantedKeys(config *confmap.Conf) (keys []string) {
	for _, id := range componentsOf(config, "connectors", "agent_trace") {
		keys = append(keys, keysAt(config, "connectors::"+id+"::tracestate_attributes")...)
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// componentsOf returns the IDs of the components of one type in a section of the config.
func componentsOf(config *confmap.Conf, section, componentType string) []string {
	return slices.DeleteFunc(keysAt(config, section), func(id string) bool {
		itsType, _, _ := strings.Cut(id, "/")
		return itsType != componentType
	})
}

// keysAt returns none for a value that is no map, which is left for the collector to report.
func keysAt(config *confmap.Conf, path string) []string {
	values, _ := config.Get(path).(map[string]any)
	return slices.Sorted(maps.Keys(values))
}

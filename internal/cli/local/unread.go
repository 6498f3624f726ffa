package local

import (
	"reflect"
	"slices"

	"go.opentelemetry.io/collector/confmap"
)

const pipelinesKey = "service::pipelines::"

// hasReader reports whether anything sees what spawn_link and agent_trace do. Nothing does in a config whose
// pipelines still end as the built-in ones do, in nop, and whose own metrics are off.
func hasReader(config, builtin *confmap.Conf) bool {
	return config.Get("service::telemetry::metrics::level") != "none" || !reflect.DeepEqual(routes(config), routes(builtin))
}

// dropUnread takes spawn_link, agent_trace and the redaction for them out of a config. They would double the CPU.
func dropUnread(config *confmap.Conf) error {
	changes := map[string]any{}
	for _, signal := range []string{"logs", "traces"} {
		key := pipelinesKey + signal
		config.Delete(key + "/agents")
		changes[key+"::exporters"] = []any{"nop"}
		if processors, isList := config.Get(key + "::processors").([]any); isList {
			processors = slices.DeleteFunc(processors, func(id any) bool { return id == "spawn_link" })
			if last := len(processors) - 1; last > 0 && processors[last] == "codex_redact" {
				processors = processors[:last]
			}
			changes[key+"::processors"] = processors
		}
	}
	return config.Merge(confmap.NewFromStringMap(changes))
}

// routes returns the pipelines, less the processors that the receiver's records pass.
func routes(config *confmap.Conf) map[string]any {
	routes := confmap.NewFromStringMap(map[string]any{"all": config.Get("service::pipelines")})
	routes.Delete("all::logs::processors")
	routes.Delete("all::traces::processors")
	return routes.ToStringMap()
}

package local

import (
	"slices"

	"go.opentelemetry.io/collector/confmap"
)

const pipelinesKey = "service::pipelines"

// dropUnread takes spawn_link and agent_trace out of a config in which all that
// they make goes to nop, and their own metrics are off. The history needs neither, and they would double the CPU.
func dropUnread(config *confmap.Conf) error {
	var service struct {
		Pipelines map[string]struct {
			Receivers  []string `mapstructure:"receivers"`
			Processors []string `mapstructure:"processors"`
			Exporters  []string `mapstructure:"exporters"`
		} `mapstructure:"pipelines"`
	}
	settings, err := config.Sub("service")
	if err != nil || settings.Unmarshal(&service, confmap.WithIgnoreUnused()) != nil || settings.Get("telemetry::metrics::level") != "none" {
		return nil //nolint:nilerr // The collector says what is wrong with it.
	}
	isAny := func(ids ...string) func(string) bool { return func(id string) bool { return slices.Contains(ids, id) } }
	isOwn := isAny("nop", "forward/linked", "agent_trace")
	for _, pipeline := range service.Pipelines {
		if len(slices.DeleteFunc(slices.Clone(pipeline.Exporters), isOwn)) > 0 {
			return nil
		}
	}
	config.Delete(pipelinesKey)
	extensions, _ := settings.Get("extensions").([]any)
	changes := map[string]any{"service::extensions": slices.DeleteFunc(extensions, func(id any) bool { return id == "file_storage" })}
	for name, pipeline := range service.Pipelines {
		if receivers := slices.DeleteFunc(pipeline.Receivers, isOwn); len(receivers) > 0 {
			changes[pipelinesKey+"::"+name] = map[string]any{
				"receivers": receivers, "processors": slices.DeleteFunc(pipeline.Processors, isAny("spawn_link")), "exporters": []string{"nop"},
			}
		}
	}
	return config.Merge(confmap.NewFromStringMap(changes))
}

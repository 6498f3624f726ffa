package everyreceiver

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/confmap"
)

// indifferent are the processors to which it makes no difference whether unused records reach them.
var indifferent = []string{"memory_limiter", "history"}

func typeOf(id any) string {
	text, _ := id.(string)
	kind, _, _ := strings.Cut(text, "/")
	return kind
}

// unusedSignals returns those in which a receiver's unused records would reach nothing before codex_redact drops them.
func unusedSignals(config *confmap.Conf, receiver string) (signals []string) {
	pipelines, _ := config.Get("service::pipelines").(map[string]any)
	for _, signal := range []string{"logs", "traces"} {
		fed := 0
		dropping := 0
		for id := range pipelines {
			receivers, _ := config.Get("service::pipelines::" + id + "::receivers").([]any)
			if typeOf(id) != signal || !slices.Contains(receivers, any(receiver)) {
				continue
			}
			fed++
			if dropsUnusedFirst(config, id) {
				dropping++
			}
		}
		if fed > 0 && dropping == fed {
			signals = append(signals, signal)
		}
	}
	return signals
}

func dropsUnusedFirst(config *confmap.Conf, pipeline string) bool {
	processors, _ := config.Get("service::pipelines::" + pipeline + "::processors").([]any)
	first := slices.IndexFunc(processors, func(id any) bool { return !slices.Contains(indifferent, typeOf(id)) })
	if first < 0 || typeOf(processors[first]) != "codex_redact" {
		return false
	}
	return config.Get("processors::"+processors[first].(string)+"::drop_unused") == true
}

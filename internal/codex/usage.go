package codex

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
)

// ModelCall is what a usage log says of one call to a model.
type ModelCall struct {
	// Tier is the one that Codex asked for, and is empty for the standard one.
	Model, Tier, Effort string
	// Input includes Cached and CacheWrite, and Output includes Reasoning.
	Input, Cached, CacheWrite, Output, Reasoning int64
	// Warmup marks a request that only prepares a socket, and asks for no answer.
	Warmup bool
}

// ReadModelCall reports whether a log record has the usage of a model call.
func ReadModelCall(record plog.LogRecord) (ModelCall, bool) {
	f, ok := usedLog(record)
	if !ok {
		return ModelCall{}, false
	}
	return f.modelCall()
}

func (f *fields) modelCall() (ModelCall, bool) {
	call := ModelCall{Input: f.count(logUsage.input), Output: f.count(logUsage.output)}
	// A provider that counts nothing sends zeros.
	if f.event != eventStream || call == (ModelCall{}) {
		return ModelCall{}, false
	}
	call.Cached, call.CacheWrite, call.Reasoning = f.count(logUsage.cached), f.count(logUsage.cacheWrite), f.count(logUsage.reasoning)
	call.Model, call.Effort = f.id(keyModel), f.id(keyEffort)
	if tier := f.id(keyServiceTier); tier != "default" && tier != "auto" {
		call.Tier = tier
	}
	// An answer can have no output tokens too, but it has an effort or a first token.
	call.Warmup = call.Output == 0 && call.Effort == "" && !f.has(keyFirstToken)
	return call, true
}

// providers gives the GenAI conventions' name for a word in a provider's display name. The first match counts.
var providers = [...]struct{ word, name string }{
	{"bedrock", "aws.bedrock"},
	{"azure", "azure.ai.openai"},
	{"vertex", "gcp.vertex_ai"},
	{"gemini", "gcp.gemini"},
	{"mistral", "mistral_ai"},
	{"xai", "x_ai"},
}

// provider returns a value of gen_ai.provider.name. For OpenAI and most
// others, that is the display name in lower case.
func (f *fields) provider() string {
	display := strings.ToLower(f.id(keyProvider))
	words := strings.FieldsFunc(display, func(r rune) bool { return r < 'a' || r > 'z' })
	for _, known := range providers {
		if slices.Contains(words, known.word) {
			return known.name
		}
	}
	return display
}

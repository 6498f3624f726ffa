package codex

import (
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func (f *fields) modelCall() (event.Usage, bool) {
	call := event.Usage{Tokens: f.tokens(logUsage, maxCallTokens)}
	// A provider that counts nothing sends zeros.
	if f.event != eventStream || !call.Tokens.Known() {
		return event.Usage{}, false
	}
	call.Model = event.Model{Name: f.id(keyModel), Tier: Tier(f.id(keyServiceTier)), Effort: f.id(keyEffort)}
	// An answer can have no output tokens too, but it has an effort or a first token.
	call.Warmup = call.Tokens.Output == 0 && call.Model.Effort == "" && !f.has(keyFirstToken)
	return call, true
}

// Tier is empty for the standard one.
func Tier(name string) string {
	switch name {
	case "default", "auto":
		return ""
	case "fast": // as the config has it
		return fastTier
	}
	return name
}

// CallTokens returns the usage of one call, which is unknown if no call can have so much.
func CallTokens(tokens event.Tokens) event.Tokens { return within(tokens, maxCallTokens) }

// maxCallTokens is ten times what any context holds.
const maxCallTokens = 20_000_000

// maxTurnTokens allows one such call, and one more for each second.
func maxTurnTokens(during event.Interval) int64 {
	return maxCallTokens * int64(1+(max(during.End, during.Start)-during.Start)/event.Time(time.Second))
}

// tokens reads usage under one kind of record's keys. Usage past the limit is unknown.
func (f *fields) tokens(k usageKeys, limit int64) event.Tokens {
	return within(event.Tokens{
		Input:      f.count(k.input),
		Cached:     f.count(k.cached),
		CacheWrite: f.count(k.cacheWrite),
		Output:     f.count(k.output),
		Reasoning:  f.count(k.reasoning),
	}, limit)
}

func within(tokens event.Tokens, limit int64) event.Tokens {
	if max(tokens.Input, tokens.Output) > limit {
		return event.Tokens{}
	}
	return tokens.Clamped()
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

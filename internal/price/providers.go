package price

import (
	"maps"
	"slices"
	"strings"
)

// preferredProviders are LiteLLM's prefixes for the makers of models. Those that also resell others' come last.
// OpenRouter ends the list, as a name such as moonshotai/kimi-k2.5 is its own.
var preferredProviders = []string{
	"moonshot", "zai", "deepseek", "minimax", "xai", "anthropic", "gemini", "mistral", "dashscope", "openrouter",
}

// localModels are those that `codex --oss` runs on the user's own machine, where no provider's price holds.
const localModels = "gpt-oss"

// maxPrefixes is how many prefixes are taken off a name, as in fireworks_ai/accounts/fireworks/models/NAME.
const maxPrefixes = 4

// withoutProviders returns the prices that a name such as moonshot/kimi-k2.5 gives to kimi-k2.5.
// Codex does not say who served a call. So a name gets its maker's price, or else one that all its providers agree on.
func withoutProviders(byName map[string]periods) map[string]periods {
	offers := map[string][]periods{}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		short := name
		for range maxPrefixes {
			_, rest, hasPrefix := strings.Cut(short, "/")
			if !hasPrefix || strings.Contains(rest, localModels) {
				break
			}
			short = rest
			offers[short] = append(offers[short], byName[name])
		}
	}
	chosen := map[string]periods{}
	for short, offered := range offers {
		preferred := slices.IndexFunc(preferredProviders, func(provider string) bool { return len(byName[provider+"/"+short]) > 0 })
		switch {
		case preferred >= 0:
			chosen[short] = byName[preferredProviders[preferred]+"/"+short]
		case agree(offered):
			chosen[short] = offered[0]
		}
	}
	return chosen
}

// agree compares the latest standard rates.
func agree(offers []periods) bool {
	first := offers[0].latest()
	return !slices.ContainsFunc(offers, func(offer periods) bool { return !offer.latest().equal(first.Card) })
}

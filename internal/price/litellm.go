package price

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// LiteLLMURL is where LiteLLM publishes its prices.
const LiteLLMURL = "https://raw.githubusercontent.com/BerriAI/litellm/main/model_prices_and_context_window.json"

// ParseLiteLLM reads a list in LiteLLM's format. It leaves out each model whose
// price cannot be told, and fails if that leaves none.
func ParseLiteLLM(text []byte, source Source) (*List, error) {
	var entries map[string]json.RawMessage
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, fmt.Errorf("it is not a JSON object of models: %w", err)
	}
	var models []listedModel
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var entry liteLLMEntry
		if json.Unmarshal(entries[name], &entry) != nil {
			continue
		}
		if prices, ok := entry.prices(); ok {
			prices.From = source.day()
			models = append(models, listedModel{[]string{strings.ToLower(name)}, periods{prices}})
		}
	}
	if len(models) == 0 {
		return nil, errors.New("it has no model with an input_cost_per_token and an output_cost_per_token")
	}
	return newList(source, models), nil
}

// liteLLMEntry has keys such as input_cost_per_token_above_272k_tokens_priority, in dollars for one token.
type liteLLMEntry map[string]json.RawMessage

var longContextKey = regexp.MustCompile(`^input_cost_per_token(_above_(\d{1,6})k_tokens)$`)

func (e liteLLMEntry) prices() (period, bool) {
	var mode string
	_ = json.Unmarshal(e["mode"], &mode) // An entry with none is taken for a chat model.
	rates, ok := e.rates("", newRates(1, 1, 1, 1))
	isForChat := mode == "" || mode == "chat" || mode == "responses"
	if !ok || !isForChat {
		return period{}, false
	}
	p := period{Card: Card{Rates: rates}, Tiers: map[string]Card{}}
	var longSuffix string
	for key := range e {
		if match := longContextKey.FindStringSubmatch(key); match != nil {
			thousands, _ := strconv.ParseInt(match[2], 10, 64) // the pattern admits only what fits
			long, ok := e.rates(match[1], rates)
			if !ok || p.LongContext != nil {
				return period{}, false
			}
			longSuffix = match[1]
			p.LongContext = &LongContext{thousands * 1000, long}
		}
	}
	for _, tier := range []string{flex, priority, ultrafast} {
		var card Card
		card.Rates, ok = e.rates("_"+tier, rates)
		if !ok {
			continue
		}
		if long := p.LongContext; long != nil {
			card.LongContext = &LongContext{Above: long.Above}
			// Where the list is silent, a long context raises a tier's rates as it does the standard ones.
			card.LongContext.Rates, ok = e.rates(longSuffix+"_"+tier, long.Rates)
			if !ok {
				card.LongContext.Rates = long.times(*card.Input / *rates.Input, *card.Output / *rates.Output)
			}
		}
		p.Tiers[tier] = card
	}
	return p, p.check() == nil
}

// rates reads the keys with a suffix. A missing rate for the cache stands to the input's as it does in like.
// Lists write 0 for a price that they do not know.
func (e liteLLMEntry) rates(suffix string, like Rates) (Rates, bool) {
	rate := func(key string, otherwise float64) float64 {
		var perToken *float64
		if json.Unmarshal(e[key+suffix], &perToken) != nil || perToken == nil || *perToken == 0 {
			return otherwise
		}
		return *perToken * 1e6
	}
	input := rate("input_cost_per_token", 0)
	output := rate("output_cost_per_token", 0)
	_, cached, cacheWrite, _ := like.times(input / *like.Input, 1).Each()
	cached = rate("cache_read_input_token_cost", cached)
	cacheWrite = rate("cache_creation_input_token_cost", cacheWrite)
	return newRates(input, cached, cacheWrite, output), input > 0 && output > 0
}

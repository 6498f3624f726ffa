package price

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// maxRate is far above any real rate, and keeps every sum finite.
const maxRate = 1e6

// Rates are in US dollars for a million tokens.
type Rates struct {
	Input *float64 `json:"input" mapstructure:"input"`
	// CachedInput and CacheWrite default to Input.
	CachedInput *float64 `json:"cached_input,omitempty" mapstructure:"cached_input"`
	CacheWrite  *float64 `json:"cache_write,omitempty" mapstructure:"cache_write"`
	Output      *float64 `json:"output" mapstructure:"output"`
}

// Card is a model's rates in one service tier.
type Card struct {
	Rates       `mapstructure:",squash"`
	LongContext *LongContext `json:"long_context,omitempty" mapstructure:"long_context"`
}

// LongContext is the rates for the whole of a call that has more than Above input tokens.
type LongContext struct {
	Above int64 `json:"above" mapstructure:"above"`
	Rates `mapstructure:",squash"`
}

func (c Card) isLong(call Call) bool {
	return c.LongContext != nil && !call.Several && call.Input > c.LongContext.Above
}

func (c Card) cost(call Call) float64 {
	rates := c.Rates
	if c.isLong(call) {
		rates = c.LongContext.Rates
	}
	input, cached, cacheWrite, output := rates.Each()
	fresh := max(0, call.Input-call.Cached-call.CacheWrite)
	return (float64(fresh)*input + float64(call.Cached)*cached + float64(call.CacheWrite)*cacheWrite + float64(call.Output)*output) / 1e6
}

// Each returns the four rates, with the defaults filled in.
func (r Rates) Each() (input, cached, cacheWrite, output float64) {
	return *r.Input, *cmp.Or(r.CachedInput, r.Input), *cmp.Or(r.CacheWrite, r.Input), *r.Output
}

func newRates(input, cached, cacheWrite, output float64) Rates {
	return Rates{&input, &cached, &cacheWrite, &output}
}

func (r Rates) times(inputFactor, outputFactor float64) Rates {
	input, cached, cacheWrite, output := r.Each()
	return newRates(input*inputFactor, cached*inputFactor, cacheWrite*inputFactor, output*outputFactor)
}

func (c Card) times(factor float64) Card {
	if factor == 1 {
		return c
	}
	scaled := Card{Rates: c.Rates.times(factor, factor)}
	if long := c.LongContext; long != nil {
		scaled.LongContext = &LongContext{long.Above, long.times(factor, factor)}
	}
	return scaled
}

// inTier returns a standard card as it is in some tier, given what that tier and the standard one cost on another day.
func (c Card) inTier(tier, standard Card) Card {
	carried := Card{Rates: c.Rates.inTier(tier.Rates, standard.Rates)}
	if c.LongContext == nil {
		return carried
	}
	switch {
	case standard.LongContext == nil:
		// The other day has no long context, so the tier's multiple is all that it tells.
		carried.LongContext = &LongContext{c.LongContext.Above, c.LongContext.inTier(tier.Rates, standard.Rates)}
	case tier.LongContext != nil:
		carried.LongContext = &LongContext{c.LongContext.Above, c.LongContext.inTier(tier.LongContext.Rates, standard.LongContext.Rates)}
	}
	return carried
}

func (r Rates) inTier(tier, standard Rates) Rates {
	rates := r.all()
	tierRates := tier.all()
	for i, standardRate := range standard.all() {
		if standardRate > 0 {
			rates[i] *= tierRates[i] / standardRate
		}
	}
	return newRates(rates[0], rates[1], rates[2], rates[3])
}

func (r Rates) all() [4]float64 {
	input, cached, cacheWrite, output := r.Each()
	return [4]float64{input, cached, cacheWrite, output}
}

// equal overlooks what rounding leaves after a multiplication.
func (r Rates) equal(other Rates) bool {
	const tolerance = 1e-9
	these := r.all()
	those := other.all()
	return slices.EqualFunc(these[:], those[:], func(a, b float64) bool { return math.Abs(a-b) < tolerance })
}

func (c Card) equal(other Card) bool {
	if !c.Rates.equal(other.Rates) {
		return false
	}
	if c.LongContext == nil || other.LongContext == nil {
		return c.LongContext == other.LongContext
	}
	return c.LongContext.Above == other.LongContext.Above && c.LongContext.equal(other.LongContext.Rates)
}

// check returns an error that starts with the wrong key.
func (c Card) check() error {
	if err := c.Rates.check(); err != nil || c.LongContext == nil {
		return err
	}
	if c.LongContext.Above <= 0 {
		return errors.New("long_context::above: must be a number of input tokens above 0")
	}
	return under("long_context", c.LongContext.check())
}

func (r Rates) check() error {
	for _, field := range []struct {
		key      string
		rate     *float64
		required bool
	}{
		{"input", r.Input, true}, {"cached_input", r.CachedInput, false}, {"cache_write", r.CacheWrite, false}, {"output", r.Output, true},
	} {
		switch {
		case field.rate == nil && field.required:
			return fmt.Errorf("%s: is missing: give US dollars for a million tokens", field.key)
		case field.rate != nil && !(*field.rate >= 0 && *field.rate <= maxRate):
			return fmt.Errorf("%s: must be from 0 to %.0f US dollars for a million tokens, not %v", field.key, maxRate, *field.rate)
		}
	}
	return nil
}

// under puts a key in front of an error's own, as the Collector writes paths.
func under(key string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s::%w", key, err)
}

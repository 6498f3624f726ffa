package breakdown

import (
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// Call is a model call that has usage.
type Call struct {
	// Step points into the steps that were split.
	Step *agenttree.Step
	// Context adds up to its input. A call that is not the agent's own work, or that stands for several, has a context of its own.
	Context Context
	// Parts add up to its price. They are 0 if it has none.
	Parts Dollars
	// Returned are the outputs that it is the first to read, so the cause of a jump in the context.
	Returned []*Output
	// Compacted means that the context was compacted just before it.
	Compacted bool
	Miss      Miss
	Idling    Idling
}

// Output is what one tool call returned.
type Output struct {
	// Tool points into the steps that were split.
	Tool *agenttree.Step
	// Tokens is its size when it entered the context. Split means that others entered with it, so that this is its share of them all.
	Tokens int64
	Split  bool
	// Reads counts the model calls that had it in their context, the first one too.
	Reads int
	// USD is what it has in ToolOutput: the standard input rate for the first read, and the cached rate for each later one.
	USD float64
}

// Agent is the breakdown of one agent's cost.
type Agent struct {
	// Calls are those that count, in the order in which they ended.
	Calls []Call
	// Outputs are those that such a call read, in the order in which they entered the context.
	Outputs []*Output
	Totals
}

// Counts chooses the model calls to count, such as those of a period. The others still shape the context. A nil Counts takes all.
type Counts func(call *agenttree.Step) bool

func (c Counts) takes(call *agenttree.Step) bool { return c == nil || c(call) }

// Splitter splits costs at some prices. It is not safe for concurrent use.
type Splitter struct {
	prices price.Table
	// tariffs has nil for a model with no price.
	tariffs map[tariffKey]*price.Tariff
}

// tariffKey is all that a call's rates depend on. Prices change only at midnight in UTC.
type tariffKey struct {
	model, tier string
	day         time.Time
}

// NewSplitter takes the prices that the tree was derived with.
func NewSplitter(prices price.Table) *Splitter {
	return &Splitter{prices: prices, tariffs: map[tariffKey]*price.Tariff{}}
}

// bill is 0 for a call with no price.
func (s *Splitter) bill(call *agenttree.Step) price.Bill {
	key := tariffKey{model: call.Name, tier: call.Tier, day: call.End.UTC().Truncate(24 * time.Hour)}
	tariff, known := s.tariffs[key]
	if !known {
		if found, ok := s.prices.Tariff(call.Name, call.Tier, call.End); ok {
			tariff = &found
		}
		s.tariffs[key] = tariff
	}
	if tariff == nil {
		return price.Bill{}
	}
	return tariff.Bill(call.Call())
}

// Thread splits the cost of a thread's calls.
func (s *Splitter) Thread(thread Thread, counts Counts) *Agent {
	rounds := thread.rounds()
	agent := &Agent{Calls: make([]Call, 0, len(rounds))}
	w := walk{opening: thread.Opening}
	for i := range rounds {
		r := &rounds[i]
		if !r.call.UsageKnown {
			w.afterHole = true
			continue
		}
		if !counts.takes(r.call) {
			w.take(r, nil)
			continue
		}
		call := w.take(r, new(s.bill(r.call)))
		agent.Calls = append(agent.Calls, call)
		agent.addCall(&call)
	}
	w.stack.settleAll()
	for _, output := range w.outputs {
		if output.Reads > 0 {
			agent.Outputs = append(agent.Outputs, output)
			agent.addOutput(output)
		}
	}
	return agent
}

// walk goes through an agent's calls in order. The stack adds up to the input of the last call.
type walk struct {
	opening agenttree.Opening
	stack   stack
	// last is the latest call whose context is known. afterHole means that a call has come since whose context is not.
	last      *agenttree.Step
	afterHole bool
	outputs   []*Output
}

// take moves on to a round. Its call has no bill if it does not count.
func (w *walk) take(r *round, bill *price.Bill) Call {
	if !isInContext(r.call) {
		w.afterHole = w.afterHole || r.call.Summed
		return apart(r.call, bill)
	}
	changed := w.advance(r)
	call := Call{Step: r.call, Compacted: changed.compacted, Idling: r.idling()}
	if missed := w.stack.byPart.Sum() - r.call.Tokens.Cached; missed > 0 {
		call.Miss = missBetween(w.last, r.call, missed, changed.compacted)
	}
	if bill != nil {
		w.charge(&call, changed.entered, bill)
	}
	for _, p := range changed.entered {
		if p.tokens == 0 {
			continue
		}
		w.stack.push(p)
		if p.output != nil {
			call.Returned = append(call.Returned, p.output)
		}
	}
	w.outputs = append(w.outputs, call.Returned...)
	call.Context = w.stack.byPart
	w.last = r.call
	w.afterHole = false
	return call
}

// charge prices a call whose context is the stack, and then the pieces that enter. Its cached tokens are the start of that.
func (w *walk) charge(call *Call, entered []piece, bill *price.Bill) {
	call.Parts[ModelOutput] = bill.Output
	call.Parts[Tier] = bill.Tier
	call.Parts[LongContext] = bill.LongContext
	call.Parts[CacheMisses] = float64(call.Miss.Tokens) * (bill.UncachedRate - bill.CachedRate)

	for part, tokens := range w.stack.byPart {
		call.Parts[part] = float64(tokens) * bill.CachedRate
	}
	w.stack.meter.reads++
	w.stack.meter.usdPerToken += bill.CachedRate

	cachedLeft := max(0, call.Step.Tokens.Cached-w.stack.byPart.Sum())
	for _, p := range entered {
		cached := min(cachedLeft, p.tokens)
		cachedLeft -= cached
		usd := float64(cached)*bill.CachedRate + float64(p.tokens-cached)*bill.UncachedRate
		call.Parts[p.part] += usd
		if p.output != nil {
			p.output.Reads = 1
			p.output.USD = usd
		}
	}
}

// apart splits a call that does not send the agent's context.
func apart(step *agenttree.Step, bill *price.Bill) Call {
	call := Call{Step: step}
	switch {
	case bill == nil:
	case step.Summed:
		call.Context[Unexplained] = step.Tokens.Input
		call.Parts[Unexplained] = bill.Total
	default:
		// A call in the background is a conversation by itself.
		alone := walk{}
		input := piece{part: Start, tokens: step.Tokens.Input}
		alone.charge(&call, []piece{input}, bill)
		call.Context[Start] = input.tokens
	}
	return call
}

package view

import (
	"fmt"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// A part of a session's cost is worth a sentence from both of these up.
const (
	notableShare = 0.1
	notableUSD   = 0.1
)

// WhyExpensive gives a sentence for each avoidable part of a session's cost that matters.
func WhyExpensive(session *agenttree.Session) []string {
	var sentences []string
	for _, part := range []struct {
		cost  agenttree.Cost
		which string
	}{
		{session.Polling, "after waits that timed out. Ask for longer waits."},
		{session.CacheMisses, "whose long context missed the cache."},
	} {
		if part.cost.USD >= max(notableUSD, notableShare*session.Cost.USD) {
			sentences = append(sentences, fmt.Sprintf("%.0f%% of the cost (%s) went to %s %s",
				100*part.cost.USD/session.Cost.USD, FormatUSD(part.cost.USD), counted(part.cost.Priced, "model call"), part.which))
		}
	}
	return sentences
}

// AboutPrices says what a cost is, and how old the built-in list is.
func AboutPrices() string {
	source, date := price.Source()
	return fmt.Sprintf("List prices (%s, %s) for the tier requested, not what a ChatGPT plan charges.", source, date)
}

// prices ends a tree that shows costs.
func (p *printer) prices(tree *agenttree.Tree) {
	if tree.Spent().Calls() > 0 {
		p.aboutPrices(tree.UnpricedModels())
	}
}

func (p *printer) aboutPrices(unpriced []string) {
	p.paragraph()
	if len(unpriced) > 0 {
		p.note(styleYellow, "No price for "+terminal.Printable(strings.Join(unpriced, ", "))+
			". Give one with --prices FILE, or in prices.yaml in the private folder, in US dollars for a million tokens:")
		fmt.Fprintln(p.out, "  MODEL: {input: USD, cached_input: USD, output: USD, tiers: {TIER: {input: USD, output: USD}}}")
	}
	p.note(styleDim, AboutPrices())
}

func describeSpend(tokens event.Tokens, cost agenttree.Cost) string {
	return formatCount(tokens.Input+tokens.Output) + " tokens, " + FormatCost(cost)
}

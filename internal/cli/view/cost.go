package view

import (
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// AboutPrices says what a cost is.
const AboutPrices = "List prices (`otelcol-codex prices`) for the tier requested, not what a ChatGPT plan charges."

// HowToPrice follows the name of a model that has no price.
const HowToPrice = "Run `otelcol-codex prices --update`, or name a model that costs the same " +
	"in the private folder's prices.yaml: `MODEL: {same_as: OTHER}`."

// PartlyKnown is the note on a session that lacks records.
const PartlyKnown = "Some of this session's records are missing, so its figures may be too low."

// WhyInexact gives a sentence for each kind of call that a cost leaves out or estimates.
func WhyInexact(unpricedModels []string, cost agenttree.Cost) (sentences []string) {
	sentences = aboutUnpriced(unpricedModels)
	if cost.Unmetered > 0 {
		sentences = append(sentences, "The cost leaves out "+counted(cost.Unmetered, "call")+
			" for which Codex reports no usage, such as a web search, an image or an answer that it cut short.")
	}
	if cost.Estimated {
		sentences = append(sentences,
			"A cost with ~ is an estimate: for some of its tokens, no record has the tier that was sent, or the cache writes.")
	}
	return sentences
}

// whyInexactInBrief is for the foot of a tree or a breakdown, where most readers need only know what the marks mean.
func whyInexactInBrief(unpricedModels []string, cost agenttree.Cost) []string {
	sentences := aboutUnpriced(unpricedModels)
	var marks []string
	if cost.Estimated {
		marks = append(marks, "~ marks an estimate.")
	}
	if cost.Unmetered > 0 {
		marks = append(marks, "+ leaves out "+counted(cost.Unmetered, "call")+" with no usage, such as a web search.")
	}
	if len(marks) > 0 {
		sentences = append(sentences, strings.Join(marks, " "))
	}
	return sentences
}

func aboutUnpriced(models []string) (sentences []string) {
	if len(models) == 0 {
		return nil
	}
	return []string{"No price for " + terminal.Printable(strings.Join(models, ", ")) + ".", HowToPrice}
}

// prices ends a tree that shows costs.
func (p *printer) prices(tree *agenttree.Tree) {
	if spent := tree.Spent(); spent.Calls() > 0 {
		p.aboutPrices(whyInexactInBrief(tree.UnpricedModels(), spent))
	}
}

func (p *printer) aboutPrices(whyInexact []string) {
	p.paragraph()
	for _, sentence := range whyInexact {
		p.note(styleYellow, sentence)
	}
	p.note(styleDim, AboutPrices)
}

func describeSpend(tokens event.Tokens, cost agenttree.Cost) string {
	return humanize.Comma(tokens.Input+tokens.Output) + " tokens, " + FormatCost(cost)
}

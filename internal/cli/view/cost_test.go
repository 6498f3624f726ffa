package view

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
)

func TestFormatCost(t *testing.T) {
	for cost, want := range map[agenttree.Cost]string{
		{}:                                 "$0.00",
		{USD: 0.0001, Priced: 1}:           "<$0.01",
		{USD: 1234.996, Priced: 1}:         "$1,235.00",
		{USD: 0.5, Priced: 1, Unpriced: 1}: "$0.50+",
		{Unpriced: 1}:                      "no price",
	} {
		assert.Equal(t, want, FormatCost(cost))
	}
}

func TestAModelWithNoPriceIsNeverFree(t *testing.T) {
	root := viewtest.Root("root")
	child := viewtest.Spawn(root, "a")
	child.Steps[1].Name, child.Steps[1].Tier = "gpt-new", "flex"
	tree := viewtest.Tree(viewtest.Session(root))

	out := text(t, tree, Options{})
	assert.Regexp(t, `(?m)/root/a .* gpt-new flex .* no price$`, out)
	assert.Regexp(t, `(?m)with descendants .* \$0\.01\+$`, out)
	assert.Contains(t, out, "No price for gpt-new (flex tier).\nRun `otelcol-codex prices --update`")

	records := agentsIn[Record](t, tree, Options{})
	assert.Nil(t, records[1].CostUSD)
	assert.Nil(t, records[1].Subtree.CostUSD)
	assert.Equal(t, records[0].CostUSD, records[0].Subtree.CostUSD)
	assert.Equal(t, 1, records[0].Subtree.UnpricedCalls)
}

func TestUsageThatNoRecordHasIsUnknown(t *testing.T) {
	root := viewtest.Root("root")
	viewtest.Spawn(root, "a").Steps[1] = agenttree.Step{Kind: agenttree.StepModel}
	tree := viewtest.Tree(viewtest.Session(root))
	assert.Regexp(t, `(?m)/root/a .* unknown +unknown$`, text(t, tree, Options{}))
	assert.Equal(t, Spend{}, agentsIn[Record](t, tree, Options{})[1].Spend)
}

func TestCodexsOwnFigureStandsApart(t *testing.T) {
	root := viewtest.Root("root")
	root.ReportedUSD = new(0.44)
	assert.Regexp(t, `COST +REPORTED\n.* \$0\.01 +\$0\.44\n`, text(t, viewtest.Tree(viewtest.Session(root)), Options{}))
}

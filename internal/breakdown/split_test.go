package breakdown

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

// roundPrices has a thousand tokens at $10, or $1 if cached, $20 if written to the cache and $100 as output.
// A context of over 500,000 tokens costs twice as much, as does the priority tier. Flex costs half.
func roundPrices(t *testing.T) price.Table {
	t.Helper()
	rates := func(times float64) price.Rates {
		return price.Rates{Input: new(1e4 * times), CachedInput: new(1e3 * times), CacheWrite: new(2e4 * times), Output: new(1e5 * times)}
	}
	card := func(times float64) price.Card {
		return price.Card{Rates: rates(times), LongContext: &price.LongContext{Above: 500_000, Rates: rates(2 * times)}}
	}
	own := price.Model{Card: card(1), Tiers: map[string]price.Card{"priority": card(2), "flex": card(0.5)}}
	prices, err := price.New(price.Overrides{"m": own, "other": own})
	require.NoError(t, err)
	return prices
}

// script writes an agent's steps, a second each.
type script struct {
	steps []agenttree.Step
	turn  int
	now   time.Duration
}

func (s *script) add(step agenttree.Step) *agenttree.Step {
	step.TurnID = fmt.Sprint("turn ", s.turn)
	step.Start = time.Unix(1_800_000_000, 0).Add(s.now)
	step.End = step.Start.Add(time.Second)
	s.now += time.Second
	s.steps = append(s.steps, step)
	return &s.steps[len(s.steps)-1]
}

// call takes thousands of tokens.
func (s *script) call(input, cached, output int64) *agenttree.Step {
	tokens := event.Tokens{Input: input * 1000, Cached: cached * 1000, Output: output * 1000}
	return s.add(agenttree.Step{Kind: agenttree.StepModel, Name: "m", Tokens: tokens, UsageKnown: true})
}

func (s *script) tool(name string, bytes int64) *agenttree.Step {
	return s.add(agenttree.Step{Kind: agenttree.StepTool, Name: name, OutputBytes: bytes})
}

func (s *script) split(t *testing.T) *Agent {
	t.Helper()
	agent := NewSplitter(roundPrices(t)).Thread(Thread{Steps: s.steps}, nil)
	assertIsSound(t, agent)
	return agent
}

func assertIsSound(t *testing.T, agent *Agent) {
	t.Helper()
	for _, call := range agent.Calls {
		assert.Equal(t, call.Step.Tokens.Input, call.Context.Sum())
		for part := range contextPartCount {
			assert.GreaterOrEqual(t, call.Context[part], int64(0), part)
		}
	}
	var inTools float64
	for _, tool := range agent.Tools() {
		inTools += tool.USD
	}
	assert.InDelta(t, agent.Parts[ToolOutput], inTools, 1e-6)
}

func assertParts(t *testing.T, want, got Dollars) {
	t.Helper()
	assert.InDeltaSlice(t, want[:], got[:], 1e-6)
}

func lastContext(agent *Agent) Context { return agent.Calls[len(agent.Calls)-1].Context }

func TestAnOutputIsPaidForWhenItEntersAndByEachLaterCall(t *testing.T) {
	var s script
	s.call(10, 0, 1)
	s.tool("diff", 0)
	s.call(41, 10, 2)
	s.turn++
	s.call(48, 41, 1)

	agent := s.split(t)
	assertParts(t, Dollars{Start: 100 + 10 + 10, OwnOutput: 10 + 1 + 20, ToolOutput: 300 + 30, Prompts: 50, ModelOutput: 400}, agent.Parts)
	require.Len(t, agent.Outputs, 1)
	output := agent.Outputs[0]
	assert.Equal(t, Output{Tool: &s.steps[1], Tokens: 30_000, Reads: 2, USD: output.USD}, *output)
	assert.Equal(t, agent.Outputs, agent.Calls[1].Returned)
}

func TestWhatEntersTogetherIsSharedBySize(t *testing.T) {
	for name, c := range map[string]struct {
		sizes        []int64
		messageBytes int64
		want         []int64
	}{
		"known":         {sizes: []int64{300, 100}, want: []int64{9000, 3000}},
		"unknown":       {sizes: []int64{0, 0, 0}, want: []int64{4000, 4000, 4000}},
		"one unknown":   {sizes: []int64{4000, 0}, want: []int64{1000, 11_000}},
		"and a message": {sizes: []int64{100}, messageBytes: 500, want: []int64{2000}},
	} {
		var s script
		s.call(10, 0, 0)
		for _, size := range c.sizes {
			s.tool("cat", size)
		}
		s.tool("within a script", 1e6).Scripted = true
		s.call(22, 10, 0).Prelude.MessageBytes = c.messageBytes

		var got []int64
		for _, output := range s.split(t).Outputs {
			got = append(got, output.Tokens)
			assert.True(t, output.Split, name)
		}
		assert.Equal(t, c.want, got, name)
	}
}

func TestWithNoSizesWhatFollowsAWaitIsAnotherAgentsMessage(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.tool("wait_agent", 0).Kind = agenttree.StepWait
	s.call(15, 10, 0)
	assert.Equal(t, Context{Start: 10_000, Prompts: 5000}, lastContext(s.split(t)))
}

func TestWithNoTranscriptASubagentsAnswerIsNotTakenForAToolsOutput(t *testing.T) {
	var parent, child script
	parent.call(10, 0, 0)
	parent.tool("spawn_agent", 0).ChildID = "child"
	parent.call(10, 10, 0)
	child.now = parent.now
	child.call(10, 0, 9)
	child.call(19, 10, 4)
	parent.tool("cat", 0)
	parent.now = child.now
	parent.call(15, 10, 0)

	agents := agentsByID{"child": {Steps: child.steps}}
	for opening, want := range map[agenttree.Opening]Context{
		agenttree.OpensUnseen: {Start: 10_000, Prompts: 4000, ToolOutput: 1000},
		agenttree.OpensFresh:  {Start: 10_000, ToolOutput: 5000},
	} {
		thread := agents.threadOf(&agenttree.Agent{Opening: opening, Steps: parent.steps})
		split := NewSplitter(roundPrices(t)).Thread(thread, nil)
		assert.Equal(t, want, lastContext(split))
		assert.Equal(t, want[Prompts] > 0, split.Outputs[0].Split)
	}
}

func TestAHostedSearchIsReadByTheCallThatMadeIt(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.turn++
	s.call(31, 10, 0).Prelude.MessageBytes = 4000
	s.tool(event.SearchToolName, 0)
	assert.Equal(t, Context{Start: 10_000, Prompts: 1000, ToolOutput: 20_000}, lastContext(s.split(t)))
}

func TestAContextThatShrinks(t *testing.T) {
	for name, c := range map[string]struct {
		input   int64
		newTurn bool
		shown   rollout.Break
		want    Context
	}{
		"drops reasoning first":       {input: 57, newTurn: true, want: Context{Start: 10_000, OwnOutput: 7000, ToolOutput: 40_000}},
		"within a turn, the newest":   {input: 57, want: Context{Start: 10_000, OwnOutput: 10_000, ToolOutput: 37_000}},
		"by most, is compacted":       {input: 12, want: Context{Start: 10_000, Summary: 2000}},
		"below its start":             {input: 8, want: Context{Start: 8000}},
		"by a little, on Codex's say": {input: 55, shown: rollout.Compacted, want: Context{Start: 10_000, Summary: 45_000}},
		"by a revert": {
			input: 22, newTurn: true, shown: rollout.Reverted,
			want: Context{Start: 10_000, OwnOutput: 10_000, ToolOutput: 2000},
		},
	} {
		var s script
		s.call(10, 0, 10)
		s.tool("cat", 0)
		s.call(60, 10, 1)
		if c.newTurn {
			s.turn++
		}
		s.call(c.input, 8, 0).Prelude.Break = c.shown
		assert.Equal(t, c.want, lastContext(s.split(t)), name)
	}
}

func TestAnOutputCostsNothingAfterACompaction(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.tool("cat", 0)
	s.call(60, 10, 0)
	s.call(12, 10, 0)
	s.call(12, 12, 0)
	agent := s.split(t)
	assert.Equal(t, 1, agent.Outputs[0].Reads)
	assert.Equal(t, 1, agent.Compactions)
	assert.True(t, agent.Calls[2].Compacted)
}

func TestACompactionTakesWhatAForkInherited(t *testing.T) {
	var s script
	s.call(200, 0, 0)
	s.call(25, 10, 0)
	agent := NewSplitter(roundPrices(t)).Thread(Thread{Opening: agenttree.OpensForked, Steps: s.steps}, nil)
	assert.Equal(t, Context{Inherited: 10_000, Summary: 15_000}, lastContext(agent))
	assert.Empty(t, agent.LargeMisses())
}

func TestAForkThatCompactsAndMissesTheCacheHasTheSummaryThatItWrote(t *testing.T) {
	var s script
	s.call(200, 0, 15)
	s.call(25, 0, 0)
	agent := NewSplitter(roundPrices(t)).Thread(Thread{Opening: agenttree.OpensForked, Steps: s.steps}, nil)
	assert.Equal(t, Context{Inherited: 10_000, Summary: 15_000}, lastContext(agent))
	assert.EqualValues(t, 10_000, agent.Calls[1].Miss.Tokens)
}

func TestAMissSaysWhatCameBeforeIt(t *testing.T) {
	for want, second := range map[Occasion]func(*script){
		AfterNothing:     func(s *script) { s.call(20, 4, 0) },
		AfterNewModel:    func(s *script) { s.now += time.Hour; s.call(20, 4, 0).Name = "other" },
		AfterPause:       func(s *script) { s.now += time.Hour; s.turn++; s.call(20, 4, 0) },
		AfterNewSettings: func(s *script) { s.call(20, 4, 0).Effort = "high" },
		AfterNewTurn:     func(s *script) { s.turn++; s.call(20, 4, 0) },
		AfterCompaction:  func(s *script) { s.call(20, 4, 0).Prelude.Break = rollout.Compacted },
	} {
		var s script
		s.call(10, 0, 0)
		second(&s)
		misses := s.split(t).LargeMisses()
		require.Len(t, misses, 1, want)
		assert.Equal(t, want, misses[0].After)
		assert.InDelta(t, 6*(10-1), misses[0].USD, 1e-6, want)
		assert.NotEmpty(t, want.Words())
	}
}

func TestWhatIsPaidAboveTheStandardRatesIsApart(t *testing.T) {
	for tier, want := range map[string]float64{"": 0, "priority": 12_000, "flex": -6000} {
		var s script
		s.call(600, 0, 0).Tier = tier
		assertParts(t, Dollars{Start: 6000, LongContext: 6000, Tier: want}, s.split(t).Parts)
	}
}

func TestCacheWritesAreSharedByAllThatIsNotCached(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.call(20, 0, 0).Tokens.CacheWrite = 10_000
	assertParts(t, Dollars{Start: 100 + 10, CacheMisses: 140, Prompts: 150}, s.split(t).Parts)
}

func TestWhatFollowsAHoleIsUnexplained(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.add(agenttree.Step{Kind: agenttree.StepModel, Name: "m", Unmetered: true})
	s.tool("cat", 0)
	s.call(15, 10, 0)
	s.call(100, 0, 0).Summed = true
	s.call(3, 0, 0).Background = true
	assertParts(t, Dollars{Start: 100 + 10 + 30, Unexplained: 50 + 1000}, s.split(t).Parts)
}

func TestCallsThatOnlyPolledOrWaitedAreCounted(t *testing.T) {
	var s script
	s.call(10, 0, 0)
	s.tool(event.PollToolName, 0)
	s.tool("cat", 0)
	s.call(10, 10, 0)
	s.tool(event.PollToolName, 0)
	s.call(10, 10, 1)
	s.tool("wait_agent", 0).Kind = agenttree.StepWait
	agent := s.split(t)
	assert.Equal(t, []int{1, 1}, []int{agent.Polling.Calls, agent.Waiting.Calls})
	assert.InDeltaSlice(t, []float64{10, 110}, []float64{agent.Polling.USD, agent.Waiting.USD}, 1e-6)
}

func TestAnAgentWhoseEarlyStepsAreGoneStillAddsUp(t *testing.T) {
	var s script
	s.call(10, 10, 0).Cost = agenttree.Cost{USD: 10, Priced: 1}
	agent := &agenttree.Agent{Steps: s.steps}
	agent.OwnCost = agenttree.Cost{USD: 110, Priced: 2}
	assertParts(t, Dollars{Unexplained: 110}, NewSplitter(roundPrices(t)).Agent(agent, nil).Parts)
}

func TestAnyCallsAddUpAndSoDoTheirPeriods(t *testing.T) {
	prices := roundPrices(t)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var s script
		var want float64
		input := int64(10)
		for range 30 {
			input = max(1, input+random.Int64N(120)-45)
			call := s.call(input, random.Int64N(input+1), random.Int64N(10))
			call.Tier = []string{"", "priority", "flex", "unlisted"}[random.IntN(4)]
			call.Prelude = rollout.Prelude{Break: rollout.Break(random.IntN(20)), MessageBytes: random.Int64N(2) * 500}
			call.Summed = random.IntN(20) == 0
			want += call.Price(prices).USD
			for range random.IntN(3) {
				s.tool("cat", random.Int64N(3)*1000)
			}
			s.turn += random.IntN(5) / 4
		}
		whole := s.split(t)
		assert.InDelta(t, want, whole.Parts.Sum(), 1e-6)

		cut := s.steps[random.IntN(len(s.steps))].End
		var halves Totals
		for _, isEarly := range []bool{true, false} {
			half := NewSplitter(prices).Thread(Thread{Steps: s.steps}, func(call *agenttree.Step) bool { return call.End.Before(cut) == isEarly })
			assertIsSound(t, half)
			halves.Add(&half.Totals)
		}
		assertParts(t, whole.Parts, halves.Parts)
	}
}

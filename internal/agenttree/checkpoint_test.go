package agenttree

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// randomTurn is a part with the nth turn of the root or of its child. It lasts less than a minute.
func randomTurn(random *rand.Rand, n int) *rollout.Part {
	at := func(seconds int) event.Time { return fromTime(noon.Add(time.Duration(60*n+seconds) * time.Second)) }
	thread := rollout.Thread{ID: "root", Session: "root", Start: at(0)}
	if n%3 == 2 {
		thread = rollout.Thread{ID: "child", Session: "root", Parent: "root", Start: at(0)}
	}
	turn := rollout.Turn{
		ID: event.TurnID(fmt.Sprint("turn ", n)), Interval: event.Interval{Start: at(0), End: at(59)}, Started: true, Answered: true,
		Outcome: []event.Outcome{event.Completed, event.Completed, event.Failed, event.Interrupted}[random.IntN(4)],
		Project: project.Key(fmt.Sprint("project ", n/40)),
	}
	for i := range 1 + random.IntN(25) {
		key := rollout.Key(100*n + 2*i + 1)
		turn.ModelCalls = append(turn.ModelCalls, rollout.ModelCall{
			Key: key, Interval: event.Interval{Start: at(2 * i), End: at(2*i + 1)},
			Model: event.Model{Name: "gpt-5.6-sol"}, Tokens: event.Tokens{Input: 1 + random.Int64N(9000), Output: 10},
		})
		tool := rollout.ToolCall{
			Key: key + 1, Interval: event.Interval{Start: at(2*i + 1), End: at(2*i + 2)},
			Tool: event.Tool{Name: "exec_command", Call: lineage.CallID(fmt.Sprint("call ", key))},
		}
		switch {
		case n == 0 && i == 0:
			tool.Tool.Kind = event.SpawnTool
			tool.Child = "child"
		case n == 4 || random.IntN(5) == 0:
			tool.Cause.Type = event.NonzeroExit
		case random.IntN(9) == 0:
			tool.Tool.Kind = event.WaitTool
			tool.TimedOut = true
		}
		turn.ToolCalls = append(turn.ToolCalls, tool)
	}
	return &rollout.Part{Thread: thread, Continues: n > 2 || n == 1, Turns: []rollout.Turn{turn}}
}

func resumed(t *testing.T, from *Builder) *Builder {
	t.Helper()
	data, err := cbor.Marshal(from.Checkpoint())
	require.NoError(t, err)
	var saved Checkpoint
	require.NoError(t, cbor.Unmarshal(data, &saved))
	builder, err := NewBuilder(nil)
	require.NoError(t, err)
	builder.Resume(saved)
	return builder
}

// figuresButCosts lists what a checkpoint promises to keep.
func figuresButCosts(tree *Tree) (figures []any) {
	for _, session := range tree.Sessions {
		summary := session.Summary()
		summary.Cost.USD = 0
		figures = append(figures, summary, session.Catalog)
		for a := range session.Agents() {
			figures = append(figures, a.ID, a.SpawnCallID, a.Project, a.Model, a.Own)
			figures = append(figures, a.Problems(), a.Working, a.TimedOutWaits, a.FailedTurns)
		}
	}
	return figures
}

func TestAResumedBuilderEqualsOneThatNeverStoppedAndAWholeBuild(t *testing.T) {
	for seed := range uint64(3) {
		random := rand.New(rand.NewPCG(seed, 11))
		var stopped, steady, whole *Builder
		for _, builder := range []**Builder{&stopped, &steady, &whole} {
			var err error
			*builder, err = NewBuilder(nil)
			require.NoError(t, err)
		}
		var parts []*rollout.Part
		for n := range 200 {
			parts = append(parts, randomTurn(random, n))
			// A chunk that is packed anew repeats earlier parts.
			for _, builder := range []*Builder{stopped, steady, whole} {
				builder.AddTranscript(parts[n/2])
				builder.AddTranscript(parts[n])
			}
			if random.IntN(10) == 0 {
				require.Equal(t, figuresButCosts(steady.Update(0, price.Table{})), figuresButCosts(stopped.Update(0, price.Table{})))
				require.False(t, stopped.Outdated())
				stopped = resumed(t, stopped)
			}
		}
		last := stopped.Update(0, price.Table{})
		assert.Positive(t, last.Sessions[0].Folded())
		assert.Equal(t, figuresButCosts(whole.Build()), figuresButCosts(last))
	}
}

func TestAFailureOfACallThatIsFoldedOutdatesTheBuilder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 11))
	builder, err := NewBuilder(nil)
	require.NoError(t, err)
	for n := range 100 {
		builder.AddTranscript(randomTurn(random, n))
	}
	builder.Update(0, price.Table{})
	late := randomTurn(random, 100)
	failure := rollout.ToolCall{Key: 102, Amends: true, Cause: event.Cause{Type: event.NonzeroExit}}
	late.Turns[0].ToolCalls = append(late.Turns[0].ToolCalls, failure)
	builder = resumed(t, builder)
	builder.AddTranscript(late)
	builder.Update(0, price.Table{})
	assert.True(t, builder.Outdated())
}

func TestNoFieldIsAddedWithoutAThoughtForTheCheckpoint(t *testing.T) {
	for saved, fields := range map[reflect.Type]int{
		reflect.TypeFor[transcript]():     14,
		reflect.TypeFor[transcriptTurn](): 8,
		reflect.TypeFor[draft]():          5,
		reflect.TypeFor[Tally]():          25,
		reflect.TypeFor[failures]():       4,
		reflect.TypeFor[Streak]():         4,
	} {
		assert.Equal(t, fields, saved.NumField(),
			"unless each Update works the new field of %s out again, checkpoint.go must save it", saved)
	}
}

package breakdown

import (
	"bufio"
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/project"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

func treeOf(t *testing.T, requests []capture.Request, transcripts []string) *agenttree.Tree {
	t.Helper()
	builder, err := agenttree.NewBuilder(nil)
	require.NoError(t, err)
	for _, request := range requests {
		builder.AddLogs(request.Logs)
		builder.AddTraces(request.Traces)
	}
	for _, path := range transcripts {
		file, err := os.Open(path)
		require.NoError(t, err)
		reader := rollout.NewReader(rollout.State{}, "", &project.Locator{})
		_, err = reader.Read(bufio.NewReader(file))
		require.ErrorIs(t, err, io.EOF)
		require.NoError(t, file.Close())
		for _, part := range reader.Take() {
			builder.AddTranscript(&part)
		}
	}
	tree := builder.Build()
	tree.Derive(price.Table{}, time.Time{})
	return tree
}

func TestThePartsAreThoseThatTheModelCounted(t *testing.T) {
	for _, name := range capture.CountedNames() {
		run := capture.LoadCounted(t, name)
		for source, tree := range map[string]*agenttree.Tree{
			"transcripts": treeOf(t, nil, run.Files(t)),
			"telemetry":   treeOf(t, run.Requests, nil),
			"both":        treeOf(t, run.Requests, run.Files(t)),
		} {
			t.Run(name+"/"+source, func(t *testing.T) {
				require.Len(t, tree.Sessions, 1)
				split := NewSplitter(price.Table{}).Session(tree.Sessions[0], nil)
				want := maps.Clone(run.Truth.Parts)
				if source == "telemetry" {
					want["start"] += want["inherited"]
					delete(want, "inherited")
				}
				for part := range Parts() {
					assert.InDelta(t, want[part.String()], split.Parts[part], 0.005*split.Parts.Sum(), part)
				}

				var outputs []*Output
				for _, agent := range split.Agents {
					outputs = append(outputs, agent.Outputs...)
				}
				slices.SortFunc(outputs, func(a, b *Output) int { return cmp.Compare(b.USD, a.USD) })
				for _, output := range outputs[:3] {
					if source != "telemetry" || !output.Split {
						assert.InEpsilon(t, run.Truth.ToolOutputs[output.Tool.CallID], output.USD, 0.03)
					}
				}
			})
		}
	}
}

func TestThePartsAddUpInEveryCapture(t *testing.T) {
	for _, name := range capture.Names(t) {
		t.Run(name, func(t *testing.T) { assertAddsUp(t, treeOf(t, capture.Load(t, name).Requests, nil)) })
	}
	for _, name := range capture.HomeNames(t) {
		t.Run("home "+name, func(t *testing.T) {
			home := capture.LoadHome(t, name)
			assertAddsUp(t, treeOf(t, home.Requests, home.Files(t)))
		})
	}
}

func assertAddsUp(t *testing.T, tree *agenttree.Tree) {
	t.Helper()
	var all Totals
	for _, session := range tree.Sessions {
		split := NewSplitter(price.Table{}).Session(session, nil)
		all.Add(&split.Totals)
		for _, agent := range split.Agents {
			assertIsSound(t, agent)
		}
	}
	assert.InDelta(t, tree.Spent().USD, all.Parts.Sum(), 1e-9)
}

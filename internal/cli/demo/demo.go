// Package demo is the command that shows the product at work with no Codex at hand.
package demo

import (
	"bytes"
	"compress/gzip"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/otelenv"
	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// capture is what Codex 0.177.4 exported, one OTLP/JSON request on each line,
// while a scripted model had it spawn two children and a grandchild, in Fast mode.
//
//go:embed capture.jsonl.gz
var capture []byte

// Command returns the demo command.
func Command(distribution local.Distribution) *cobra.Command {
	var html string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Send a real Codex capture through the built-in pipeline, and print its tree",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			tree, err := replay(cmd.Context(), distribution)
			if err != nil {
				return err
			}
			fmt.Fprint(cmd.OutOrStdout(), "A real run of Codex 0.177.4, with a scripted model, through the built-in pipeline:\n\n")
			if err := view.Text(cmd.OutOrStdout(), tree, view.Options{}); err != nil || html == "" {
				return err
			}
			return page.WriteFile(html, tree)
		},
	}
	cmd.Flags().StringVar(&html, "html", "", "also write the tree and its timeline to `FILE`")
	return cmd
}

// wholePipeline keeps spawn_link and agent_trace, which do not run for the plain nop.
const wholePipeline = `{exporters: {nop/demo: }, service: {pipelines: {traces/agents: {exporters: [nop/demo]}}}}`

func replay(ctx context.Context, distribution local.Distribution) (_ *agenttree.Tree, err error) {
	dir, err := os.MkdirTemp("", "otelcol-codex-demo-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	home := local.Home(dir)
	pipeline, err := distribution.Start(ctx, home, wholePipeline)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(send(ctx, pipeline.Exporter()), pipeline.Stop()); err != nil {
		return nil, err
	}
	store := home.NewStore(io.Discard)
	tree, err := store.WholeTree(ctx, history.TreeOptions{})
	return tree, errors.Join(err, store.Close())
}

func send(ctx context.Context, to launch.Exporter) error {
	unpacker, err := gzip.NewReader(bytes.NewReader(capture))
	if err != nil {
		return err
	}
	lines, err := io.ReadAll(unpacker)
	if err != nil {
		return err
	}
	destination, err := otelenv.Loopback(to)
	if err != nil {
		return err
	}
	spans, err := destination.Traces(ctx, zap.NewNop())
	if err != nil {
		return err
	}
	for line := range bytes.Lines(lines) {
		// Each reader finds nothing in the other's line.
		logs, logsErr := new(plog.JSONUnmarshaler).UnmarshalLogs(line)
		traces, tracesErr := new(ptrace.JSONUnmarshaler).UnmarshalTraces(line)
		err = errors.Join(err, logsErr, tracesErr, destination.SendLogs(ctx, logs), spans.ConsumeTraces(ctx, traces))
	}
	return errors.Join(err, spans.Shutdown(ctx))
}

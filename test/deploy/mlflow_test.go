//go:build mlflow

package deploy_test

import (
	"encoding/json"
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// mlflowTrace is the part of a trace, in MLflow's API, that the test reads.
type mlflowTrace struct {
	Info struct {
		Metadata map[string]string `json:"trace_metadata"`
		Request  string            `json:"request_preview"`
		Response string            `json:"response_preview"`
	} `json:"trace_info"`
	Spans []struct {
		ID         []byte `json:"span_id"`
		Parent     []byte `json:"parent_span_id"`
		Name       string
		Attributes []struct {
			Key   string
			Value struct {
				Text   *string `json:"string_value"`
				Number int64   `json:"int_value"`
			}
		}
	}
}

func (m mlflowTrace) spans() (spans []ptrace.Span) {
	for _, stored := range m.Spans {
		span := ptrace.NewSpan()
		span.SetName(stored.Name)
		span.SetSpanID(pcommon.SpanID(stored.ID))
		if stored.Parent != nil {
			span.SetParentSpanID(pcommon.SpanID(stored.Parent))
		}
		for _, attribute := range stored.Attributes {
			if value := attribute.Value; value.Text != nil {
				span.Attributes().PutStr(attribute.Key, *value.Text)
			} else {
				span.Attributes().PutInt(attribute.Key, value.Number)
			}
		}
		spans = append(spans, span)
	}
	return spans
}

func TestMLflowShowsTheTreeTokensAndContent(t *testing.T) {
	address := collectortest.FreeAddress(t)
	host, port, err := net.SplitHostPort(address)
	require.NoError(t, err)
	server := collectortest.StartServer(t, collectortest.Server{
		Path: "mlflow", Dir: t.TempDir(), Address: address,
		Args: []string{"server", "--host", host, "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///mlflow.db"},
		Env:  []string{"MLFLOW_DISABLE_TELEMETRY=true", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false"},
	})
	// A kill would leave MLflow's worker running.
	defer server.Stop()
	run := capture.Load(t, "0.177.4/content-v2")
	collectortest.Start(t, collectortest.Options{
		Configs: append(layers("mlflow.yaml", "content.yaml"), quickSettle), Env: []string{"MLFLOW_TRACKING_URI=http://" + address},
	}).Send(t, run.Requests...)

	var input, output int64
	for _, agent := range run.Truth.Agents {
		input, output = input+agent.InputTokens, output+agent.OutputTokens
	}
	eventually(t, func(c *assert.CollectT) {
		body, err := get(t.Context(), fmt.Sprintf("http://%s/api/3.0/mlflow/traces/get?trace_id=tr-%s", address, run.Truth.Agent("a").SpawnSpan[0]))
		require.NoError(c, err)
		var answer struct{ Trace mlflowTrace }
		require.NoError(c, json.Unmarshal([]byte(body), &answer))
		info := answer.Trace.Info

		indexSpans(answer.Trace.spans()).requireTree(c, run.Truth)
		assert.JSONEq(c, fmt.Sprintf(`{"input_tokens": %d, "output_tokens": %d, "total_tokens": %d}`, input, output, input+output),
			info.Metadata["mlflow.trace.tokenUsage"])
		assert.Equal(c, strconv.Quote(run.Truth.Agent("root").ID), info.Metadata["mlflow.trace.session"])
		assert.Contains(c, info.Request, canary+"-prompt")
		assert.Contains(c, info.Response, canary+"-answer of root")
	})
}

//go:build deploy

package deploy_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func cpuMicroseconds(state *os.ProcessState) float64 {
	return float64((state.UserTime() + state.SystemTime()).Microseconds())
}

// BenchmarkGateway gives the figures of docs/reference/kubernetes.md: one replica as it is
// shipped, behind its proxies, from start to stop, with a model that streams.
func BenchmarkGateway(b *testing.B) {
	for b.Loop() {
		g, f := startGateway(b, 1), fleetOf(b, "0.177.4/service-nested-v2")
		f.send(b.Context(), connect(b, g), 0, 100)
		require.Empty(b, f.failures)
		f.awaitTrees(b, g.spans)

		var records, bytesIn, proxyCPU float64
		for session := range f.truths {
			for _, request := range f.script(session).Requests {
				records += float64(request.Logs.LogRecordCount() + request.Traces.SpanCount())
				bytesIn += float64(new(plog.ProtoMarshaler).LogsSize(request.Logs) + new(ptrace.ProtoMarshaler).TracesSize(request.Traces))
			}
		}
		var calls float64
		for _, span := range g.spans.Spans() {
			if text(span.Attributes(), "gen_ai.operation.name") == "chat" {
				calls++
			}
		}
		bytesOut := float64(len(exported(g.spans)))
		for _, proxy := range g.proxies {
			proxy.Kill()
			proxyCPU += cpuMicroseconds(proxy.State())
		}
		g.replicas[0].Stop()
		b.ReportMetric(cpuMicroseconds(g.replicas[0].State())/records, "collector-cpu-µs/record")
		b.ReportMetric(proxyCPU/records, "proxy-cpu-µs/record")
		b.ReportMetric(bytesIn/records, "B-in/record")
		b.ReportMetric(records/calls, "records/model-call")
		b.ReportMetric(bytesOut/calls, "B-out/model-call")
	}
}

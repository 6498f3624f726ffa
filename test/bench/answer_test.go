package bench

import (
	"fmt"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	// fullExport is the most spans that Codex sends at once.
	fullExport = 512
	// maxAnswerMillis is the target for the 99th percentile.
	maxAnswerMillis = 25
)

// BenchmarkAnswer times how long Codex waits for the built-in config to answer
// a full export, beside the same binary with no processor.
func BenchmarkAnswer(b *testing.B) {
	l := newLoad(b)
	server := httptest.NewServer(&backend{tally: newTally()})
	defer server.Close()
	floor := answerMillis(b, l, forwarding, server.URL)
	builtin := answerMillis(b, l, local.ConfigURI, server.URL)

	fmt.Printf("Time to answer %d exports of %d spans, with each export sent as soon as the last is answered:\n", len(builtin), fullExport)
	fmt.Printf("no processor     p50 %5.1f ms  p99 %5.1f ms\n", median(floor), quantile(floor, 0.99))
	p99 := quantile(builtin, 0.99)
	fmt.Printf("built-in config  p50 %5.1f ms  p99 %5.1f ms  target %d ms %s\n", median(builtin), p99, maxAnswerMillis, verdict(p99 < maxAnswerMillis))
	b.ReportMetric(0, "ns/op")
}

func answerMillis(b *testing.B, l load, config, backendURL string) (millis []float64) {
	b.Helper()
	collector := collectortest.Start(b, collectortest.Options{Configs: []string{config}, Env: environment(backendURL, b.TempDir())})
	for _, e := range l.exports {
		start := time.Now()
		e.post(b, collector.URL)
		if e.spans == fullExport {
			millis = append(millis, time.Since(start).Seconds()*1000)
		}
	}
	collector.Stop()
	require.NotEmpty(b, millis)
	return millis
}

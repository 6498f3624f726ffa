package codextest

import (
	"encoding/json"
	"flag"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
)

// Output is one log record or span that a Backend accepted.
type Output struct {
	Attributes, Resource pcommon.Map
	// Span is set if the record is one.
	Span *ptrace.Span
}

// Outputs returns every record accepted so far.
func (b *Backend) Outputs() (outputs []Output) {
	for _, request := range b.Received() {
		for _, group := range request.Logs.ResourceLogs().All() {
			for _, scope := range group.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					outputs = append(outputs, Output{record.Attributes(), group.Resource().Attributes(), nil})
				}
			}
		}
		for _, group := range request.Traces.ResourceSpans().All() {
			for _, scope := range group.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					outputs = append(outputs, Output{span.Attributes(), group.Resource().Attributes(), &span})
				}
			}
		}
	}
	return outputs
}

// Get returns an attribute of the record, or else of its resource, as text.
func (o Output) Get(key string) string {
	for _, attributes := range [...]pcommon.Map{o.Attributes, o.Resource} {
		if value, ok := attributes.Get(key); ok {
			return value.AsString()
		}
	}
	return ""
}

// Metric adds up the points of an integer metric that have a label, given as a
// key and a value, or all of them.
func Metric(telemetry *componenttest.Telemetry, name string, label ...string) (total int64) {
	found, err := telemetry.GetMetric(name)
	if err != nil {
		return 0 // a counter appears with its first count
	}
	var points []metricdata.DataPoint[int64]
	switch data := found.Data.(type) {
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	}
	for _, point := range points {
		if len(label) > 0 {
			if value, _ := point.Attributes.Value(attribute.Key(label[0])); value.AsString() != label[1] {
				continue
			}
		}
		total += point.Value
	}
	return total
}

var writeSamples = flag.Bool("write-samples", false, "write the samples of stored formats that do not exist yet")

// Sample returns the entries in a committed sample of a stored format. A
// released sample is never rewritten: with -write-samples, only a missing one
// is made, from what current returns.
func Sample(tb testing.TB, path string, current func() map[string][]byte) (entries map[string][]byte) {
	tb.Helper()
	text, err := os.ReadFile(path)
	if os.IsNotExist(err) && *writeSamples {
		text, err = json.MarshalIndent(current(), "", " ")
		require.NoError(tb, err)
		err = os.WriteFile(path, text, 0o644)
	}
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(text, &entries))
	return entries
}

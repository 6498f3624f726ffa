package collectortest

import (
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// NoAnswer is the status with which a sink leaves each request hanging until its sender gives up.
const NoAnswer = -1

// Export is one request that a sink accepted. Two of its signals are empty.
type Export struct {
	Path   string
	Header http.Header
	// Body is the protobuf, unpacked.
	Body    []byte
	Logs    plog.Logs
	Traces  ptrace.Traces
	Metrics pmetric.Metrics
}

// Sink is an OTLP/HTTP backend for protobuf, under any path prefix.
type Sink struct {
	// URL is the endpoint without /v1/SIGNAL.
	URL     string
	status  atomic.Int64
	refused atomic.Int64

	mu      sync.Mutex
	exports []Export
}

// NewSink starts a sink that accepts everything, until the test ends.
func NewSink(tb testing.TB) *Sink {
	tb.Helper()
	sink := new(Sink)
	sink.SetStatus(http.StatusOK)
	server := httptest.NewServer(sink)
	tb.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	sink.URL = server.URL
	return sink
}

// SetStatus sets the answer to later requests. Only with 200 is their data kept.
func (s *Sink) SetStatus(status int) { s.status.Store(int64(status)) }

// Refused counts the requests that came while the status was not 200.
func (s *Sink) Refused() int { return int(s.refused.Load()) }

func (s *Sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	export, err := decode(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	switch status := int(s.status.Load()); status {
	case http.StatusOK:
		s.mu.Lock()
		defer s.mu.Unlock()
		s.exports = append(s.exports, export)
		w.Header().Set("Content-Type", protobuf)
	case NoAnswer:
		s.refused.Add(1)
		<-r.Context().Done()
	default:
		s.refused.Add(1)
		w.WriteHeader(status)
	}
}

func decode(r *http.Request) (export Export, err error) {
	export = Export{Path: r.URL.Path, Header: r.Header, Logs: plog.NewLogs(), Traces: ptrace.NewTraces(), Metrics: pmetric.NewMetrics()}
	body := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
		if err != nil {
			return export, err
		}
	}
	export.Body, err = io.ReadAll(body)
	if err != nil {
		return export, err
	}
	switch path.Base(export.Path) {
	case "logs":
		export.Logs, err = new(plog.ProtoUnmarshaler).UnmarshalLogs(export.Body)
	case "traces":
		export.Traces, err = new(ptrace.ProtoUnmarshaler).UnmarshalTraces(export.Body)
	case "metrics":
		export.Metrics, err = new(pmetric.ProtoUnmarshaler).UnmarshalMetrics(export.Body)
	default:
		err = fmt.Errorf("%s is no OTLP path", export.Path)
	}
	return export, err
}

// Exports returns the requests accepted so far.
func (s *Sink) Exports() []Export {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.exports)
}

// Logs returns the log records accepted so far.
func (s *Sink) Logs() []plog.LogRecord {
	var records []plog.LogRecord
	for _, export := range s.Exports() {
		records = slices.AppendSeq(records, LogRecords(export.Logs))
	}
	return records
}

// Spans returns the spans accepted so far.
func (s *Sink) Spans() []ptrace.Span {
	var spans []ptrace.Span
	for _, export := range s.Exports() {
		spans = slices.AppendSeq(spans, Spans(export.Traces))
	}
	return spans
}

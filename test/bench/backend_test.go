package bench

import (
	"compress/gzip"
	"io"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	protobuf   = "application/x-protobuf"
	logsPath   = "/v1/logs"
	tracesPath = "/v1/traces"
)

type edge struct{ child, parent, call string }

// tally is what is compared of the data that was sent and the data that arrived.
type tally struct {
	logs, spans  int
	outputTokens int64
	edges        map[edge]bool
}

func newTally() tally { return tally{edges: map[edge]bool{}} }

func (t *tally) add(attributes pcommon.Map) {
	if emitter, _ := stamp.Read(attributes); emitter.Call != "" {
		t.edges[edge{string(emitter.Agent), string(emitter.Parent), string(emitter.Call)}] = true
	}
	if tokens, ok := attributes.Get("gen_ai.usage.output_tokens"); ok {
		t.outputTokens += tokens.Int()
	}
}

// backend is an OTLP/HTTP server that keeps only a tally: the records
// themselves would take gigabytes, and collecting them would disturb the run.
type backend struct {
	mu    sync.Mutex
	tally tally
}

func (s *backend) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := s.receive(r); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", protobuf)
}

func (s *backend) receive(r *http.Request) (err error) {
	unpacked := r.Body
	if r.Header.Get("Content-Encoding") == "gzip" {
		if unpacked, err = gzip.NewReader(r.Body); err != nil {
			return err
		}
	}
	body, err := io.ReadAll(unpacked)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.URL.Path == logsPath {
		return s.addLogs(body)
	}
	return s.addTraces(body)
}

func (s *backend) addLogs(body []byte) error {
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(body)
	if err != nil {
		return err
	}
	for record := range collectortest.LogRecords(logs) {
		s.tally.logs++
		s.tally.add(record.Attributes())
	}
	return nil
}

func (s *backend) addTraces(body []byte) error {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(body)
	if err != nil {
		return err
	}
	for span := range collectortest.Spans(traces) {
		s.tally.spans++
		s.tally.add(span.Attributes())
	}
	return nil
}

// await returns when all has arrived, or when records have stopped arriving.
func (s *backend) await(arrived func(tally) bool) {
	const silence = 35 * time.Second // longer than the stock processors wait
	for seen, at := 0, time.Now(); time.Since(at) < silence; time.Sleep(collectortest.Poll) {
		s.mu.Lock()
		done, records := arrived(s.tally), s.tally.logs+s.tally.spans
		s.mu.Unlock()
		if done {
			return
		}
		if records > seen {
			seen, at = records, time.Now()
		}
	}
}

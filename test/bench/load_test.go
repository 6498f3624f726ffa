package bench

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

var sessions = flag.Int("sessions", 100, "how many sessions are sent")

// sessionInterval is the time from one session's start to the next one's. At
// this pace two cores keep up with all rows, so none is charged for a backlog.
const sessionInterval = 400 * time.Millisecond

// scripts are the captures that sessions replay, in turn. Their model streams, over a WebSocket and over HTTP.
var scripts = []string{"0.177.4/service-nested-v2", "0.177.4/service-http-v2"}

// export is a request, encoded beforehand so that sending it costs little.
type export struct {
	due   time.Duration
	path  string
	body  []byte
	spans int
}

// load is many sessions' exports, by the time that each is due.
type load struct {
	exports []export
	bytes   int
	truth   tally
}

func newLoad(b *testing.B) load {
	b.Helper()
	require.Positive(b, *sessions, "-sessions")
	var originals []capture.Capture
	for _, name := range scripts {
		originals = append(originals, capture.Load(b, name))
	}
	l := load{truth: newTally()}
	for n := range *sessions {
		session := collectortest.Fresh(originals[n%len(originals)], n)
		for i, request := range session.Requests {
			e := encode(b, request)
			e.due = time.Duration(n)*sessionInterval + time.Duration(session.Truth.ArrivalSeconds[i]*float64(time.Second))
			l.exports = append(l.exports, e)
			l.bytes += len(e.body)
			l.truth.spans += e.spans
			l.truth.logs += request.Logs.LogRecordCount()
		}
		for _, agent := range session.Truth.Agents {
			l.truth.outputTokens += agent.OutputTokens
			if agent.Parent != "" {
				l.truth.edges[edge{agent.ID, agent.Parent, agent.SpawnCall}] = true
			}
		}
	}
	slices.SortStableFunc(l.exports, func(a, b export) int { return cmp.Compare(a.due, b.due) })
	return l
}

func encode(b *testing.B, request capture.Request) export {
	b.Helper()
	if request.IsLogs() {
		body, err := new(plog.ProtoMarshaler).MarshalLogs(request.Logs)
		require.NoError(b, err)
		return export{path: logsPath, body: body}
	}
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(request.Traces)
	require.NoError(b, err)
	return export{path: tracesPath, body: body, spans: request.Traces.SpanCount()}
}

// replay sends each export, when it is due, to one collector after the other.
func (l load) replay(senders []func(export)) {
	start, order := time.Now(), rand.New(rand.NewPCG(1, 1))
	for _, e := range l.exports {
		time.Sleep(time.Until(start.Add(e.due)))
		// None always finds the machine idle, or busy with the same neighbour.
		for _, i := range order.Perm(len(senders)) {
			senders[i](e)
		}
	}
}

func (e export) post(b *testing.B, url string) {
	b.Helper()
	call(b, http.MethodPost, url+e.path, e.body)
}

// call requires the answer 200, and returns its body.
func call(b *testing.B, method, url string, body []byte) []byte {
	b.Helper()
	request, err := http.NewRequestWithContext(b.Context(), method, url, bytes.NewReader(body))
	require.NoError(b, err)
	request.Header.Set("Content-Type", protobuf)
	response, err := http.DefaultClient.Do(request)
	require.NoError(b, err)
	answer, err := io.ReadAll(response.Body)
	require.NoError(b, errors.Join(err, response.Body.Close()))
	require.Equal(b, http.StatusOK, response.StatusCode, "%q", answer)
	return answer
}

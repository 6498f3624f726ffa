package requestlimitextension

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/extension/extensiontest"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// limitedHandler returns the extension, around a receiver that reads each request and answers 202.
func limitedHandler(tb testing.TB) (*middleware, http.Handler) {
	tb.Helper()
	config := &Config{MaxItems: 1_000_000, MaxInFlightMiB: 256, SkipUnused: []Signal{Traces}}
	created, err := create(tb.Context(), extensiontest.NewNopSettings(NewFactory().Type()), config)
	require.NoError(tb, err)
	m := created.(*middleware)
	wrap, err := m.GetHTTPHandler(tb.Context())
	require.NoError(tb, err)
	handler, err := wrap(tb.Context(), http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		w.WriteHeader(http.StatusAccepted)
	}))
	require.NoError(tb, err)
	return m, handler
}

func TestARequestThatFindsNoRoomIsToldToTryAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, handler := limitedHandler(t)
		for _, held := range []int64{m.decoding.size, m.decoding.size / 2, m.decoding.size / 4} {
			other := m.decoding.open()
			require.NoError(t, other.growTo(t.Context(), held))
		}
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/logs", bytes.NewReader(make([]byte, 9*mib)))
		request.Header.Set("Content-Type", "Application/JSON; charset=utf-8")
		answer := httptest.NewRecorder()
		handler.ServeHTTP(answer, request)

		require.Equal(t, http.StatusServiceUnavailable, answer.Code)
		require.Equal(t, "application/json", answer.Header().Get("Content-Type"))
		require.JSONEq(t, fmt.Sprintf(`{"code": 14, "message": %q}`, errBusy), answer.Body.String())
		require.Equal(t, m.arriving.size, m.arriving.free)
	})
}

func TestABodyIsReadWholeAtEverySizeAroundTheChunks(t *testing.T) {
	for _, size := range []int{0, 1, firstReadBytes, chunkBytes - 1, chunkBytes, chunkBytes + 1, maxPooledBytes, maxPooledBytes + 1} {
		sent := make([]byte, size)
		_, _ = rand.Read(sent)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/logs", iotest.HalfReader(bytes.NewReader(sent)))
		room := newBudget(testBudget).open()
		body, err := readBody(httptest.NewRecorder(), request, room)
		require.NoError(t, err)
		got, err := io.ReadAll(&replay{body: body})
		require.NoError(t, err)
		require.True(t, bytes.Equal(sent, got), size)
		room.release()
	}
}

// spanBatch returns an export of that many of a real session's spans.
func spanBatch(b *testing.B, size int) []byte {
	b.Helper()
	run := capture.Load(b, "0.177.4/service-nested-v2")
	batch := ptrace.NewTraces()
	spans := batch.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	for i := 0; spans.Len() < size; i++ {
		for span := range collectortest.Spans(run.Requests[i%len(run.Requests)].Traces) {
			if spans.Len() < size {
				span.CopyTo(spans.AppendEmpty())
			}
		}
	}
	body, err := new(ptrace.ProtoMarshaler).MarshalTraces(batch)
	require.NoError(b, err)
	return body
}

// BenchmarkHTTP times what the extension does with one ordinary export, and the receiver's reading of the rest.
func BenchmarkHTTP(b *testing.B) {
	_, handler := limitedHandler(b)
	for _, size := range []int{16, 512, 4096} {
		body := spanBatch(b, size)
		b.Run(fmt.Sprint(size, " spans"), func(b *testing.B) {
			request := httptest.NewRequestWithContext(b.Context(), http.MethodPost, "/v1/traces", bytes.NewReader(body))
			request.Header.Set("Content-Type", "application/x-protobuf")
			b.SetBytes(int64(len(body)))
			b.ReportAllocs()
			for b.Loop() {
				request.Body = io.NopCloser(bytes.NewReader(body))
				answer := httptest.NewRecorder()
				handler.ServeHTTP(answer, request)
				if answer.Code != http.StatusAccepted {
					b.Fatal(answer.Body)
				}
			}
		})
	}
}

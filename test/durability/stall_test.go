package durability

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/encoding/gzip"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	mib = 1 << 20

	protobufType = "application/x-protobuf"
	jsonType     = "application/json"
	exportLogs   = "/opentelemetry.proto.collector.logs.v1.LogsService/Export"

	// takingLarge has the limits of the shipped configs, and removes content as they do.
	takingLarge = `
receivers: {otlp: {protocols: {http: {max_request_body_size: 268435456}, grpc: {max_recv_msg_size_mib: 256}}}}
processors: {codex_redact: }
service: {pipelines: {logs: {processors: [codex_redact]}}}`

	refusedRequests = "otelcol_extension_request_limit_refused_requests"
)

// exportOf returns tool results whose arguments have 1 MiB each.
func exportOf(records int) capture.Request {
	result := codextest.Log("codex.tool_result", "root", "call_id", "call", "arguments", strings.Repeat("x", mib))
	return codextest.Requests(slices.Repeat([]codextest.Record{result}, records)...)[0]
}

// beginUpload sends the head of a request whose body is to have that many bytes.
func (r *rig) beginUpload(contentType string, bodyBytes int) net.Conn {
	r.t.Helper()
	conn, err := new(net.Dialer).DialContext(r.t.Context(), "tcp", r.Address)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(r.t, conn.SetDeadline(time.Now().Add(collectortest.Patience)))
	const head = "POST /v1/logs HTTP/1.1\r\nHost: localhost\r\nContent-Type: %s\r\nContent-Length: %d\r\n\r\n"
	_, err = fmt.Fprintf(conn, head, contentType, bodyBytes)
	require.NoError(r.t, err)
	return conn
}

// requireStatusAnswer reads an answer, which must be a Status in the request's encoding.
func requireStatusAnswer(t *testing.T, conn net.Conn, contentType string, httpStatus int, code codes.Code, message string) {
	t.Helper()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, errors.Join(err, response.Body.Close()))
	require.Equal(t, httpStatus, response.StatusCode, "%s", body)
	require.Equal(t, contentType, response.Header.Get("Content-Type"))

	answer := status.New(codes.Unknown, "").Proto()
	unmarshal := proto.Unmarshal
	if contentType == jsonType {
		unmarshal = protojson.Unmarshal
	}
	require.NoError(t, unmarshal(body, answer))
	assert.Equal(t, code, codes.Code(answer.GetCode()))
	assert.Contains(t, answer.GetMessage(), message)
}

// In these cases no request waits for memory. Who gives way when one does depends on the clock, and so is tested
// in requestlimitextension, on a clock of its own.
func TestStalledUploadsKeepNoExportOut(t *testing.T) {
	t.Parallel()
	zeros := make([]byte, 200*mib)
	for name, test := range map[string]struct {
		uploads, declared, sent int
		drips                   bool
		exportMiB               int
	}{
		"one of 40 MiB":                  {uploads: 1, declared: 40 * mib, sent: 10 * mib, exportMiB: 9},
		"33 of 2 MiB":                    {uploads: 33, declared: 2 * mib, sent: mib / 2, exportMiB: 1},
		"40 of 2 MiB, all but a byte":    {uploads: 40, declared: 2 * mib, sent: 2*mib - 1, exportMiB: 1},
		"one of 200 MiB, all but a byte": {uploads: 1, declared: 200 * mib, sent: 200*mib - 1, exportMiB: 40},
		"one that drips after 100 MiB":   {uploads: 1, declared: 200 * mib, sent: 100 * mib, drips: true, exportMiB: 40},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, takingLarge)
			var senders sync.WaitGroup
			t.Cleanup(senders.Wait)
			var stalled atomic.Int32
			for range test.uploads {
				conn := r.beginUpload(protobufType, test.declared)
				senders.Go(func() {
					_, err := conn.Write(zeros[:test.sent]) // It fails if the collector cuts this sender off.
					stalled.Add(1)
					for test.drips && err == nil {
						time.Sleep(10 * time.Millisecond)
						_, err = conn.Write(zeros[:4096])
					}
				})
			}

			r.await("all have stalled", func() bool { return int(stalled.Load()) == test.uploads })
			r.Send(t, exportOf(test.exportMiB))
			require.Len(t, r.records.Logs(), test.exportMiB)
		})
	}
}

func TestAStalledUploadHoldsUpNoStopAndIsToldWhy(t *testing.T) {
	t.Parallel()
	r := start(t)
	uploads := map[string]net.Conn{}
	for _, contentType := range []string{protobufType, jsonType} {
		uploads[contentType] = r.beginUpload(contentType, 20*mib)
		// This is more than a socket holds, so the collector has begun to read it.
		_, err := uploads[contentType].Write(make([]byte, 20*mib-1))
		require.NoError(t, err)
	}
	r.Stop()
	for contentType, conn := range uploads {
		requireStatusAnswer(t, conn, contentType, http.StatusServiceUnavailable, codes.Unavailable, "came too slowly")
	}
	require.Contains(t, r.Output(), "came too slowly")
}

func TestABadRequestIsRefusedWithAStatusInItsEncoding(t *testing.T) {
	t.Parallel()
	r := start(t, "{receivers: {otlp: {protocols: {http: {max_request_body_size: 1000}}}}, extensions: {request_limit: {max_items: 10}}}")
	tooMany := plog.NewLogs()
	for range 20 {
		tooMany.ResourceLogs().AppendEmpty()
	}
	for contentType, marshaler := range map[string]plog.Marshaler{protobufType: &plog.ProtoMarshaler{}, jsonType: &plog.JSONMarshaler{}} {
		post := func(body []byte) net.Conn {
			conn := r.beginUpload(contentType, len(body))
			_, err := conn.Write(body)
			require.NoError(t, err)
			return conn
		}
		body, err := marshaler.MarshalLogs(tooMany)
		require.NoError(t, err)
		requireStatusAnswer(t, post(body), contentType, http.StatusBadRequest, codes.InvalidArgument, "max_items")
		tooLarge := bytes.Repeat([]byte{' '}, 1001)
		requireStatusAnswer(t, post(tooLarge), contentType, http.StatusRequestEntityTooLarge, codes.ResourceExhausted, "max_request_body_size")
	}
	_, err := plogotlp.NewGRPCClient(r.dialGRPC()).Export(t.Context(), plogotlp.NewExportRequestFromLogs(tooMany))
	require.Equal(t, codes.InvalidArgument, status.Code(err))
	require.InDelta(t, 5, r.metric(refusedRequests), 0)
}

func (r *rig) dialGRPC() *grpc.ClientConn {
	r.t.Helper()
	conn, err := grpc.NewClient(r.GRPCAddress, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	require.NoError(r.t, err)
	r.t.Cleanup(func() { assert.NoError(r.t, conn.Close()) })
	return conn
}

// verbatim is the codec of a message that is encoded already.
type verbatim struct{}

func (verbatim) Marshal(message any) ([]byte, error) { return message.([]byte), nil }
func (verbatim) Unmarshal([]byte, any) error         { return nil }
func (verbatim) Name() string                        { return "proto" }

func TestStalledGRPCCallsKeepNoExportOut(t *testing.T) {
	t.Parallel()
	r := start(t, takingLarge)
	ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
	defer cancel()
	// A client that streams can send its message and never say that this was all.
	conn, streaming := r.dialGRPC(), &grpc.StreamDesc{ClientStreams: true}
	large, err := new(plog.ProtoMarshaler).MarshalLogs(exportOf(40).Logs)
	require.NoError(t, err)
	unfinished, err := conn.NewStream(ctx, streaming, exportLogs, grpc.ForceCodec(verbatim{}))
	require.NoError(t, err)
	require.NoError(t, unfinished.SendMsg(large))
	client := plogotlp.NewGRPCClient(conn)
	_, err = client.Export(ctx, plogotlp.NewExportRequestFromLogs(exportOf(50).Logs))
	require.NoError(t, err)

	for range 100 {
		_, err := conn.NewStream(ctx, streaming, exportLogs, grpc.UseCompressor(gzip.Name))
		require.NoError(t, err)
	}
	export := exportOf(9)
	r.Send(t, export)
	for _, compression := range []string{encoding.Identity, gzip.Name} {
		_, err = client.Export(ctx, plogotlp.NewExportRequestFromLogs(export.Logs), grpc.UseCompressor(compression))
		require.NoError(t, err, compression)
	}
	require.Len(t, r.records.Logs(), 50+3*9)
}

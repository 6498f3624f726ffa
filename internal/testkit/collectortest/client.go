package collectortest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

const protobuf = "application/x-protobuf"

// unpooled keeps no connection, which a restart would leave dead.
var unpooled = &http.Client{Transport: &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: Patience}, Timeout: Patience}

// Client exports as Codex does: OTLP/HTTP, and never twice.
type Client struct {
	// URL is the endpoint without /v1/SIGNAL.
	URL    string
	Header http.Header
	// HTTP replaces the default client, as for TLS.
	HTTP *http.Client
}

// StatusError is an answer other than 200.
type StatusError int

func (e StatusError) Error() string { return fmt.Sprintf("the export was answered with %d", int(e)) }

// Post sends one request. It returns nil only if the request was acknowledged.
func (c Client) Post(ctx context.Context, export capture.Request) error {
	path, body, err := encode(export)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	maps.Copy(request.Header, c.Header)
	request.Header.Set("Content-Type", protobuf)
	response, err := cmp.Or(c.HTTP, unpooled).Do(request)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, response.Body)
	if response.StatusCode != http.StatusOK {
		err = StatusError(response.StatusCode)
	}
	return errors.Join(err, response.Body.Close())
}

// Send posts the requests in order and requires that each is acknowledged.
func (c Client) Send(tb testing.TB, exports ...capture.Request) {
	tb.Helper()
	for i, export := range exports {
		require.NoError(tb, c.Post(tb.Context(), export), "request %d", i)
	}
}

func encode(export capture.Request) (path string, body []byte, err error) {
	if export.IsLogs() {
		body, err = new(plog.ProtoMarshaler).MarshalLogs(export.Logs)
		return "/v1/logs", body, err
	}
	body, err = new(ptrace.ProtoMarshaler).MarshalTraces(export.Traces)
	return "/v1/traces", body, err
}

//go:build cluster

package cluster

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

const (
	appServerURL = "ws://codex-app-server.codex.svc.cluster.local:4500"
	dialTimeout  = 5 * time.Second
	// maxAppMessageBytes is far more than any message of these tests.
	maxAppMessageBytes = 1 << 20
)

// params is a JSON object in a request.
type params = map[string]any

// appMessage is a response, a notification or a request of App Server.
type appMessage struct {
	ID             int
	Method         string
	Error          json.RawMessage
	Result, Params struct {
		Thread struct{ ID string }
		Turn   struct{ ID, Status string }
		TurnID string
		Item   struct{ AggregatedOutput string }
	}
}

// appSpan is the application's own span, in which it serves one customer.
type appSpan struct {
	traceID  pcommon.TraceID
	spanID   pcommon.SpanID
	customer string
}

func newAppSpan(customer string) appSpan {
	span := appSpan{customer: customer}
	rand.Read(span.traceID[:])
	rand.Read(span.spanID[:])
	return span
}

func (s appSpan) traceContext() params {
	return params{
		"traceparent": fmt.Sprintf("00-%s-%s-01", s.traceID, s.spanID),
		"tracestate":  "customer=" + s.customer,
	}
}

// application is a client of the pod's App Server. It reads only while it waits, and approves all that it is asked.
type application struct {
	t      *testing.T
	ctx    context.Context
	socket *websocket.Conn
	lastID int
	// statuses has how each turn ended, and outputs what its commands printed, by turn ID.
	statuses map[string]string
	outputs  map[string]string
}

func dialAppServer(ctx context.Context, token string) (*websocket.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}}
	socket, _, err := websocket.Dial(ctx, appServerURL, options) //nolint:bodyclose // Dial closes the body.
	return socket, err
}

// connectApplication retries, because DNS can still have the address of an earlier pod.
func connectApplication(t *testing.T, token string) *application {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	a := &application{t: t, ctx: ctx, statuses: map[string]string{}, outputs: map[string]string{}}
	eventually(t, func(c *assert.CollectT) {
		var err error
		a.socket, err = dialAppServer(ctx, token)
		assert.NoError(c, err)
	})
	t.Cleanup(func() { _ = a.socket.CloseNow() })
	a.socket.SetReadLimit(maxAppMessageBytes)
	a.call(params{"method": "initialize", "params": params{"clientInfo": params{"name": "example_host", "version": "1.0.0"}}})
	a.send(params{"method": "initialized"})
	return a
}

// startTurn starts a thread with the settings, and in it a turn of the scripted agent with the label. It returns the turn's ID.
func (a *application) startTurn(label string, settings params, parent appSpan) string {
	thread := a.call(params{"method": "thread/start", "params": settings}).Result.Thread
	prompt := params{"type": "text", "text": scripted.Prompt(label)}
	started := a.call(params{
		"method": "turn/start",
		"params": params{"threadId": thread.ID, "input": []params{prompt}},
		"trace":  parent.traceContext(),
	})
	return started.Result.Turn.ID
}

// awaitEnd returns a turn's status.
func (a *application) awaitEnd(turn string) string {
	for a.statuses[turn] == "" {
		a.receive()
	}
	return a.statuses[turn]
}

// complete waits for a turn to succeed, and returns what its commands printed.
func (a *application) complete(turn string) string {
	require.Equal(a.t, "completed", a.awaitEnd(turn))
	return a.outputs[turn]
}

func (a *application) call(request params) appMessage {
	a.lastID++
	request["id"] = a.lastID
	a.send(request)
	for {
		message := a.receive()
		isResponse := message.Method == "" && message.ID == a.lastID
		if isResponse {
			require.Empty(a.t, string(message.Error), request["method"])
			return message
		}
	}
}

func (a *application) send(message params) {
	require.NoError(a.t, wsjson.Write(a.ctx, a.socket, message))
}

func (a *application) receive() appMessage {
	var message appMessage
	require.NoError(a.t, wsjson.Read(a.ctx, a.socket, &message))
	switch message.Method {
	case "turn/completed":
		a.statuses[message.Params.Turn.ID] = message.Params.Turn.Status
	case "item/completed":
		a.outputs[message.Params.TurnID] += message.Params.Item.AggregatedOutput
	case "item/commandExecution/requestApproval":
		a.send(params{"id": message.ID, "result": params{"decision": "accept"}})
	}
	return message
}

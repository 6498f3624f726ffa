//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// decisionTime is how long the user takes over a request for approval.
const decisionTime = time.Second

// turnRequest starts a turn of the root with the label, in a trace if it has a traceparent.
type turnRequest struct {
	label string
	trace traceContext
}

type traceContext struct {
	Parent string `json:"traceparent,omitzero"`
	State  string `json:"tracestate,omitzero"`
}

// object is a part of a JSON-RPC request.
type object = map[string]any

// serverMessage is a response, a notification or a request.
type serverMessage struct {
	ID             int
	Method         string
	Error          json.RawMessage
	Result, Params struct {
		Thread struct{ ID string }
		Turn   struct{ ID, Status string }
		Goal   struct{ Status string }
	}
}

// appClient speaks to `codex app-server`. It reads only while it waits.
type appClient struct {
	t         *testing.T
	requests  *json.Encoder
	messages  *json.Decoder
	lastID    int
	decisions []string
	// statuses has how each turn has ended.
	statuses map[string]string
}

func (u *user) newAppClient(requests io.Writer, messages io.Reader) *appClient {
	client := &appClient{
		t: u.t, requests: json.NewEncoder(requests), messages: json.NewDecoder(messages),
		decisions: u.scenario.decisions, statuses: map[string]string{},
	}
	client.call("initialize", object{"clientInfo": object{"name": "example_host", "version": "1.0.0"}}, traceContext{})
	require.NoError(u.t, client.requests.Encode(object{"method": "initialized"}))
	return client
}

func (c *appClient) startThread(folder string) (id string) {
	return c.call("thread/start", object{"cwd": folder}, traceContext{}).Result.Thread.ID
}

func (c *appClient) startTurn(thread string, turn turnRequest) (id string) {
	params := object{"threadId": thread, "input": []object{{"type": "text", "text": scripted.Prompt(turn.label)}}}
	return c.call("turn/start", params, turn.trace).Result.Turn.ID
}

// awaitEnd returns the turn's status.
func (c *appClient) awaitEnd(turn string) string {
	for c.statuses[turn] == "" {
		c.next()
	}
	return c.statuses[turn]
}

// serve runs one App Server. The turns of a wave run at the same time.
func (u *user) serve(waves [][]turnRequest) output {
	server := u.codexCommand("app-server")
	var stderr bytes.Buffer
	server.Stderr = &stderr
	stdin, err := server.StdinPipe()
	require.NoError(u.t, err)
	stdout, err := server.StdoutPipe()
	require.NoError(u.t, err)
	require.NoError(u.t, server.Start())

	client := u.newAppClient(stdin, stdout)
	threads := map[string]string{}
	for _, wave := range waves {
		var turns []string
		for _, turn := range wave {
			if threads[turn.label] == "" {
				threads[turn.label] = client.startThread(server.Dir)
			}
			turns = append(turns, client.startTurn(threads[turn.label], turn))
		}
		for _, turn := range turns {
			client.awaitEnd(turn)
		}
	}
	u.await(u.scenario.stragglers...)
	time.Sleep(u.scenario.linger)

	require.NoError(u.t, stdin.Close())
	// Anything but JSON on standard output would fail here.
	for client.messages.More() {
		client.next()
	}
	require.NoError(u.t, server.Wait(), &stderr)
	return output{stderr: stderr.String()}
}

func (c *appClient) call(method string, params object, trace traceContext) serverMessage {
	c.lastID++
	request := object{"id": c.lastID, "method": method, "params": params}
	if trace.Parent != "" {
		request["trace"] = trace
	}
	require.NoError(c.t, c.requests.Encode(request))
	for {
		if message := c.next(); message.ID == c.lastID && message.Method == "" {
			require.Empty(c.t, string(message.Error), method)
			return message
		}
	}
}

func (c *appClient) next() (message serverMessage) {
	require.NoError(c.t, c.messages.Decode(&message))
	if message.Method == "turn/completed" {
		c.statuses[message.Params.Turn.ID] = message.Params.Turn.Status
	}
	if strings.HasSuffix(message.Method, "/requestApproval") {
		require.NotEmpty(c.t, c.decisions, "Codex asks for more approvals than the scenario has")
		time.Sleep(decisionTime)
		require.NoError(c.t, c.requests.Encode(object{"id": message.ID, "result": object{"decision": c.decisions[0]}}))
		c.decisions = c.decisions[1:]
	}
	return message
}

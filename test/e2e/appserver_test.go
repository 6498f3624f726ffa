//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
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
	Result, Params struct{ Thread, Turn struct{ ID string } }
}

// appClient speaks to `codex app-server` over its standard streams.
type appClient struct {
	t         *testing.T
	requests  *json.Encoder
	messages  *json.Decoder
	lastID    int
	completed map[string]bool
	decisions []string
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

	client := &appClient{t: u.t, requests: json.NewEncoder(stdin), messages: json.NewDecoder(stdout), completed: map[string]bool{}, decisions: u.scenario.decisions}
	client.call("initialize", object{"clientInfo": object{"name": "example_host", "version": "1.0.0"}}, traceContext{})
	require.NoError(u.t, client.requests.Encode(object{"method": "initialized"}))
	threads := map[string]string{}
	for _, wave := range waves {
		var turns []string
		for _, turn := range wave {
			if threads[turn.label] == "" {
				threads[turn.label] = client.call("thread/start", object{"cwd": server.Dir}, traceContext{}).Result.Thread.ID
			}
			params := object{"threadId": threads[turn.label], "input": []object{{"type": "text", "text": scripted.Prompt(turn.label)}}}
			turns = append(turns, client.call("turn/start", params, turn.trace).Result.Turn.ID)
		}
		for _, turn := range turns {
			for !client.completed[turn] {
				client.next()
			}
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
		c.completed[message.Params.Turn.ID] = true
	}
	if strings.HasSuffix(message.Method, "/requestApproval") {
		require.NotEmpty(c.t, c.decisions, "Codex asks for more approvals than the scenario has")
		time.Sleep(decisionTime)
		require.NoError(c.t, c.requests.Encode(object{"id": message.ID, "result": object{"decision": c.decisions[0]}}))
		c.decisions = c.decisions[1:]
	}
	return message
}

package scripted

import (
	"encoding/json"
	"fmt"
	"net/http"

	"golang.org/x/net/websocket"
)

// The paths that a Model serves.
const (
	// APIPath is a provider's base_url.
	APIPath = "/v1"
	// MCPPath is an MCP server with one tool, which no script calls. Having one
	// changes when Codex exports a spawn's spans.
	MCPPath = "/mcp"
)

const maxRequestBytes = 32 << 20

func (m *Model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	switch r.Method + " " + r.URL.Path {
	case "POST " + APIPath + "/responses":
		m.serveEvents(w, r)
	case "GET " + APIPath + "/responses":
		websocket.Server{Handler: m.serveSocket}.ServeHTTP(w, r)
	case "POST " + MCPPath:
		serveMCP(w, r)
	default:
		http.NotFound(w, r)
	}
}

func (m *Model) serveEvents(w http.ResponseWriter, r *http.Request) {
	var asked request
	var events []event
	err := json.NewDecoder(r.Body).Decode(&asked)
	if err == nil {
		events, err = m.respond(r.Context(), r.Header, asked)
	}
	if err != nil {
		http.Error(w, `{"error":{"message":`+toJSON(err.Error())+`}}`, http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	for _, e := range events {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, toJSON(e))
	}
}

// serveSocket hangs up on any error, a scripted failure too.
func (m *Model) serveSocket(socket *websocket.Conn) {
	socket.MaxPayloadBytes = maxRequestBytes
	for {
		var asked request
		if websocket.JSON.Receive(socket, &asked) != nil {
			return
		}
		events, err := m.respond(socket.Request().Context(), socket.Request().Header, asked)
		if err != nil {
			return
		}
		for _, e := range events {
			if websocket.JSON.Send(socket, e) != nil {
				return
			}
		}
	}
}

func serveMCP(w http.ResponseWriter, r *http.Request) {
	var call struct {
		ID     json.RawMessage
		Method string
		Params struct{ ProtocolVersion string }
	}
	if err := json.NewDecoder(r.Body).Decode(&call); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if call.ID == nil {
		w.WriteHeader(http.StatusAccepted)
		return
	}
	result := `{"tools":[{"name":"idle","description":"Never called.","inputSchema":{"type":"object"}}]}`
	if call.Method == "initialize" {
		result = `{"protocolVersion":` + toJSON(call.Params.ProtocolVersion) + `,"capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, result)
}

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
		if m.RefuseSockets != nil {
			m.RefuseSockets.refuse(w)
			return
		}
		websocket.Server{Handler: m.serveSocket}.ServeHTTP(w, r)
	case "POST " + MCPPath:
		serveMCP(w, r)
	case "GET " + usagePath:
		m.serveUsage(w)
	default:
		http.NotFound(w, r)
	}
}

func (m *Model) serveEvents(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	events := m.respond(r.Context(), r.Header, asked)
	if refusal := events[0].Error; refusal != nil {
		refusal.refuse(w)
		return
	}
	m.addPlanHeaders(w.Header())
	w.Header().Set("Content-Type", "text/event-stream")
	// An error is Codex hanging up.
	_ = play(events, func(e event) error {
		fmt.Fprintf(w, "event: %s\ndata: %s\n\n", e.Type, toJSON(e))
		return http.NewResponseController(w).Flush()
	})
}

func (m *Model) serveSocket(socket *websocket.Conn) {
	socket.MaxPayloadBytes = maxRequestBytes
	send := func(e event) error { return websocket.JSON.Send(socket, e) }
	for {
		var asked request
		if err := websocket.JSON.Receive(socket, &asked); err != nil {
			return
		}
		answer := m.respond(socket.Request().Context(), socket.Request().Header, asked)
		if err := play(answer, send); err != nil {
			return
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
		result = `{"protocolVersion":` + toJSON(call.Params.ProtocolVersion) +
			`,"capabilities":{"tools":{}},"serverInfo":{"name":"scripted","version":"1"}}`
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, call.ID, result)
}

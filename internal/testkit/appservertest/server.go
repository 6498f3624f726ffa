// Package appservertest stands in for a Codex App Server as a second client sees it, and writes its threads' transcripts.
// test/e2e holds it to the real one.
package appservertest

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Server is safe for concurrent use, and so are its threads.
type Server struct {
	URL, Home string

	tb    testing.TB
	token string

	mu      sync.Mutex
	threads map[lineage.AgentID]*Thread
	clients map[*websocket.Conn]bool
	heard   []Message
	// plan is the result of account/rateLimits/read. It is nil for a login that has none.
	plan json.RawMessage
}

// Message is one that a client has sent. An answer has no Method.
type Message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		ThreadID   lineage.AgentID
		TurnID     event.TurnID
		Status     string
		ClientInfo struct{ Name string }
	}
}

// Object is a part of a message, or of a transcript's line.
type Object = map[string]any

// Start returns a server with no threads. It wants the token, unless that is empty.
func Start(tb testing.TB, token string) *Server {
	tb.Helper()
	s := &Server{Home: tb.TempDir(), tb: tb, token: token, threads: map[lineage.AgentID]*Thread{}, clients: map[*websocket.Conn]bool{}}
	listener := httptest.NewServer(s)
	tb.Cleanup(listener.Close)
	tb.Cleanup(s.Disconnect)
	s.URL = "ws" + strings.TrimPrefix(listener.URL, "http")
	return s
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if s.token != "" && r.Header.Get("Authorization") != "Bearer "+s.token {
		w.WriteHeader(http.StatusUnauthorized)
		return
	}
	client, err := websocket.Accept(w, r, nil)
	if err != nil {
		return
	}
	for {
		var message Message
		if wsjson.Read(r.Context(), client, &message) != nil {
			return
		}
		s.handle(client, message)
	}
}

func (s *Server) handle(client *websocket.Conn, message Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.clients[client] = true
	s.heard = append(s.heard, message)
	if message.ID == nil || message.Method == "" {
		return
	}
	result, err := s.resultOf(message)
	if err != nil {
		send(client, Object{"id": message.ID, "error": Object{"code": -32600, "message": err.Error()}})
		return
	}
	send(client, Object{"id": message.ID, "result": result})
}

func (s *Server) resultOf(request Message) (any, error) {
	thread := s.threads[request.Params.ThreadID]
	switch request.Method {
	case "initialize":
		return Object{"codexHome": s.Home}, nil
	case "thread/loaded/list":
		return Object{"data": slices.Collect(maps.Keys(s.threads))}, nil
	case "thread/read":
		return Object{"thread": Object{"status": thread.status()}}, nil
	case "thread/goal/get":
		return Object{"goal": Object{"status": thread.goal}}, nil
	case "thread/goal/set":
		thread.setGoal(request.Params.Status)
	case "turn/interrupt":
		return Object{}, thread.interrupt(request.Params.TurnID)
	case "account/rateLimits/read":
		if s.plan == nil {
			return nil, errors.New("codex account authentication required to read rate limits")
		}
		return s.plan, nil
	}
	return Object{}, nil
}

// SetPlan gives the result of account/rateLimits/read.
func (s *Server) SetPlan(result string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan = json.RawMessage(result)
}

// Heard returns all that clients have sent.
func (s *Server) Heard() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.heard)
}

// Tell sends all clients a message.
func (s *Server) Tell(message Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tell(message)
}

func (s *Server) tell(message Object) {
	for client := range s.clients {
		send(client, message)
	}
}

// send ignores a client that has gone.
func send(client *websocket.Conn, message Object) {
	_ = wsjson.Write(context.Background(), client, message)
}

// Disconnect ends all connections, as a restart does.
func (s *Server) Disconnect() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for client := range s.clients {
		_ = client.CloseNow() // It may have gone already.
	}
	clear(s.clients)
}

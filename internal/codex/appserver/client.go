package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/coder/websocket/wsjson"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// observerName is the name that Codex has for a client which only looks after a server. The first
// client with any other name gives it to all of the server's threads, in their transcripts, telemetry and requests.
const observerName = "codex_app_server_daemon"

// Client is one connection. It is safe for concurrent use.
type Client struct {
	// Home is the path of the server's own folder, as the server sees it.
	Home string

	connection *connection
	threads    threadList
}

type clientInfo struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Version string `json:"version"`
}

type initializeParams struct {
	ClientInfo clientInfo `json:"clientInfo"`
}

type threadParams struct {
	ThreadID lineage.AgentID `json:"threadId"`
}

// nothing is the parameters, or the result, of a request that has none.
type nothing struct{}

// Connect returns a Client that knows the server's threads. It lasts until ctx ends, or the connection does.
func Connect(ctx context.Context, address Address, token string) (*Client, error) {
	dialing, cancel := context.WithTimeout(ctx, answerLimit)
	defer cancel()
	socket, err := address.dial(dialing, token)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, errNoAnswer
	}
	if err != nil {
		return nil, err
	}
	c := &Client{connection: newConnection(ctx, socket)}
	go c.connection.read(c.notify)
	go c.connection.ping()
	if err := c.greet(); err != nil {
		c.connection.end(err)
		return nil, err
	}
	return c, nil
}

func (c *Client) greet() error {
	info := clientInfo{Name: observerName, Title: "otelcol-codex guard", Version: "1"}
	server, err := ask[struct{ CodexHome string }](c.connection, "initialize", initializeParams{info})
	if err != nil {
		return err
	}
	c.Home = server.CodexHome
	if err := wsjson.Write(c.connection.open, c.connection.socket, request[nothing]{Method: "initialized"}); err != nil {
		return err
	}
	return c.readLoadedThreads()
}

// Done is closed when the connection has ended.
func (c *Client) Done() <-chan struct{} { return c.connection.open.Done() }

// Err says why it has ended, or is nil.
func (c *Client) Err() error { return context.Cause(c.connection.open) }

// Close ends the connection.
func (c *Client) Close() { c.connection.end(errors.New("the client has closed the connection")) }

type interruptParams struct {
	threadParams
	TurnID event.TurnID `json:"turnId"`
}

// Interrupt ends a turn, and returns once it has ended. The turns of the thread's children go on.
// The server refuses if the thread has gone on to another turn.
func (c *Client) Interrupt(thread lineage.AgentID, turn event.TurnID) error {
	_, err := ask[nothing](c.connection, "turn/interrupt", interruptParams{threadParams{thread}, turn})
	return err
}

// IsTooLate reports the refusal of an interrupt whose turn had ended by itself.
func IsTooLate(err error) bool {
	refusal, isRefused := errors.AsType[*Refusal](err)
	if !isRefused {
		return false
	}
	return strings.HasPrefix(refusal.Message, "no active turn") || strings.HasPrefix(refusal.Message, "expected active turn id")
}

// RateLimits returns the result of account/rateLimits/read, for which the server asks the service. That is no call to a model.
func (c *Client) RateLimits() (json.RawMessage, error) {
	return ask[json.RawMessage](c.connection, "account/rateLimits/read", (*nothing)(nil))
}

type goalStatus string

const (
	goalActive goalStatus = "active"
	goalPaused goalStatus = "paused"
)

type goalParams struct {
	threadParams
	Status goalStatus `json:"status"`
}

// PauseGoal keeps Codex from starting turns for a thread's goal, as the TUI does when its user interrupts one.
// It reports whether the thread had an active goal.
func (c *Client) PauseGoal(thread lineage.AgentID) (bool, error) {
	type goalResult struct{ Goal struct{ Status goalStatus } }
	current, err := ask[goalResult](c.connection, "thread/goal/get", threadParams{thread})
	if _, isRefused := errors.AsType[*Refusal](err); isRefused {
		return false, nil // Goals are turned off.
	}
	if err != nil || current.Goal.Status != goalActive {
		return false, err
	}
	_, err = ask[nothing](c.connection, "thread/goal/set", goalParams{threadParams{thread}, goalPaused})
	return err == nil, err
}

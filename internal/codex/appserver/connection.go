package appserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

// This file is JSON-RPC over a WebSocket.

const (
	// answerLimit is how long a request waits. Some releases never answer an interrupt that comes after its turn's end.
	answerLimit = 5 * time.Second
	// pingInterval finds a server that hangs, or a connection that broke in silence.
	pingInterval = 15 * time.Second
	// maxMessageBytes is the largest message. A larger one ends the connection.
	maxMessageBytes = 64 << 20
)

// request is a notification if it has no ID.
type request[Params any] struct {
	ID     int64  `json:"id,omitzero"`
	Method string `json:"method"`
	Params Params `json:"params"`
}

// message is an answer if it has no Method. Otherwise it is a notification, or a request of the server's.
type message struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *Refusal
}

// Refusal is a server's answer that a request has failed.
type Refusal struct{ Message string }

func (r *Refusal) Error() string { return r.Message }

// connection has no way to send an answer, so an approval is always left to the client that owns the thread.
type connection struct {
	socket *websocket.Conn
	// open ends with the connection, and its cause says why.
	open context.Context
	end  context.CancelCauseFunc

	mu     sync.Mutex
	lastID int64
	// awaited has a channel with room for the answer of each request that is under way.
	awaited map[int64]chan message
}

func newConnection(ctx context.Context, socket *websocket.Conn) *connection {
	socket.SetReadLimit(maxMessageBytes)
	open, end := context.WithCancelCause(ctx)
	return &connection{socket: socket, open: open, end: end, awaited: map[int64]chan message{}}
}

// read passes on the server's notifications until the connection ends. notify must not wait for an answer.
func (c *connection) read(notify func(method string, params json.RawMessage)) {
	defer c.socket.CloseNow() //nolint:errcheck // It has ended already.
	for {
		var next message
		if err := wsjson.Read(c.open, c.socket, &next); err != nil {
			c.end(describeEnd(err))
			return
		}
		switch {
		case next.Method == "":
			c.deliver(next)
		case next.ID == nil:
			notify(next.Method, next.Params)
		}
	}
}

func describeEnd(err error) error {
	if errors.Is(err, io.EOF) {
		return errors.New("it has closed the connection")
	}
	return fmt.Errorf("the connection has broken: %w", err)
}

func (c *connection) deliver(answer message) {
	var id int64
	if json.Unmarshal(answer.ID, &id) != nil {
		return
	}
	if awaiting := c.takeAwaited(id); awaiting != nil {
		awaiting <- answer
	}
}

func (c *connection) await() (id int64, answer chan message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastID++
	answer = make(chan message, 1)
	c.awaited[c.lastID] = answer
	return c.lastID, answer
}

func (c *connection) takeAwaited(id int64) chan message {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.awaited[id]
	delete(c.awaited, id)
	return answer
}

// ping ends the connection once the server stops answering.
func (c *connection) ping() {
	for {
		select {
		case <-c.open.Done():
			return
		case <-time.After(pingInterval):
		}
		ctx, cancel := context.WithTimeout(c.open, pingInterval)
		err := c.socket.Ping(ctx)
		cancel()
		if err != nil {
			c.end(errNoAnswer)
		}
	}
}

var errNoAnswer = errors.New("the server does not answer")

// ask sends a request, and returns its result.
func ask[Result, Params any](c *connection, method string, params Params) (result Result, err error) {
	id, answered := c.await()
	defer c.takeAwaited(id)
	ctx, cancel := context.WithTimeoutCause(c.open, answerLimit, errNoAnswer)
	defer cancel()
	if err := wsjson.Write(ctx, c.socket, request[Params]{ID: id, Method: method, Params: params}); err != nil {
		return result, fmt.Errorf("%s: %w", method, err)
	}
	select {
	case <-ctx.Done():
		return result, fmt.Errorf("%s: %w", method, context.Cause(ctx))
	case answer := <-answered:
		if answer.Error != nil {
			return result, fmt.Errorf("%s: %w", method, answer.Error)
		}
		return result, json.Unmarshal(answer.Result, &result)
	}
}

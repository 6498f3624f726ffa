package launch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"
)

// conversation is a private App Server on a pair of pipes, which runs no agent and exports nothing. It takes one call at a time.
type conversation struct {
	input io.Writer
	// answers is closed when the server's output ends.
	answers chan answer
	// arrived has the answers that no call has taken yet, by their IDs.
	arrived map[int]answer
	lastID  int
	// end stops the server. It must be called once.
	end func()
}

type answer struct {
	ID     int
	Method string
	Result json.RawMessage
	Error  *refusal
}

// refusal is the server's own word on a request that failed.
type refusal struct{ Message string }

func (r *refusal) Error() string { return r.Message }

// converse starts the command's Codex as a server, which outlives ctx. It also returns the result of the greeting.
func (c Command) converse(ctx context.Context, flags ...string) (*conversation, json.RawMessage, error) {
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	server := Cmd(alive, slices.Concat(c.program, []string{"app-server"}, flags, noExporterFlags, quietFlags))
	input, inputErr := server.StdinPipe()
	output, outputErr := server.StdoutPipe()
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		kill()
		return nil, nil, err
	}
	talk := &conversation{input: input, answers: make(chan answer), arrived: map[int]answer{}, end: func() {
		defer kill()
		_ = input.Close() // The server ends with its input.
		defer time.AfterFunc(exitLimit, kill).Stop()
		_ = server.Wait()
	}}
	go talk.read(alive, output)

	greeting, err := talk.call(ctx, "initialize", `{"clientInfo":{"name":"otelcol-codex","version":"1"}}`)
	if err != nil {
		talk.end()
		return nil, nil, err
	}
	fmt.Fprintln(input, `{"method":"initialized"}`)
	return talk, greeting, nil
}

// read also drops the notifications, which would otherwise fill the pipe between two calls.
func (c *conversation) read(alive context.Context, output io.Reader) {
	defer close(c.answers)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxAnswerBytes)
	for lines.Scan() {
		var message answer
		if json.Unmarshal(lines.Bytes(), &message) != nil || message.Method != "" {
			continue
		}
		select {
		case c.answers <- message:
		case <-alive.Done():
			return
		}
	}
}

// call takes its params as JSON. Its error is a *refusal if the server has answered.
func (c *conversation) call(ctx context.Context, method, params string) (json.RawMessage, error) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	defer cancel()
	c.lastID++
	// If the server has ended, so has its output.
	fmt.Fprintf(c.input, `{"id":%d,"method":%q,"params":%s}`+"\n", c.lastID, method, params)
	for {
		if own, hasCome := c.arrived[c.lastID]; hasCome {
			delete(c.arrived, c.lastID)
			if own.Error != nil {
				return nil, own.Error
			}
			return own.Result, nil
		}
		select {
		case next, isOpen := <-c.answers:
			if !isOpen {
				return nil, errors.New("the server ended before it answered")
			}
			c.arrived[next.ID] = next
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

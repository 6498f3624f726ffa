package launch

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"
)

const planRequest = `{"id":2,"method":"account/rateLimits/read"}` + "\n"

// Account asks Codex how far the ChatGPT plan of its login is used. That makes no call to a model.
//
// It keeps one App Server for all its questions, because a new one cannot start once the disk of Codex's home is full.
// It takes one question at a time.
type Account struct {
	command Command
	// server is nil until the first question, and after one that it did not answer.
	server *askedServer
}

// Account returns that of the command's Codex. It returns nil if that cannot be asked, or if the command will not use the login.
func (c Command) Account() *Account {
	usesKey := c.Frontend() == FrontendExec && os.Getenv("CODEX_API_KEY") != ""
	if c.IsScript() || !c.RunsAgents() || usesKey || c.hasAny([]string{"--oss"}) {
		return nil
	}
	return &Account{command: c}
}

// RateLimits returns App Server's result for account/rateLimits/read.
func (a *Account) RateLimits(ctx context.Context) (json.RawMessage, error) {
	requests := planRequest
	if a.server == nil {
		argv := slices.Concat(a.command.program, []string{"app-server"}, a.command.configFlags(), quietFlags)
		server, err := startServer(ctx, argv)
		if err != nil {
			return nil, err
		}
		a.server = server
		requests = greeting + planRequest
	}
	answer, err := a.server.ask(ctx, requests)
	if err != nil {
		a.Close()
		return nil, err
	}
	if answer.Result == nil {
		return nil, errors.New(answer.Error.Message)
	}
	return answer.Result, nil
}

// Close ends the server, if one runs.
func (a *Account) Close() {
	if a.server != nil {
		a.server.stop()
		a.server = nil
	}
}

const greeting = `{"id":1,"method":"initialize","params":{"clientInfo":{"name":"otelcol-codex","version":"1"}}}
{"method":"initialized"}
`

// askedServer is an App Server on a pair of pipes.
type askedServer struct {
	input io.Writer
	// answers has those to planRequest. It is closed when the server's output ends.
	answers chan planAnswer
	stop    func()
}

type planAnswer struct {
	ID     json.RawMessage
	Method string
	Result json.RawMessage
	Error  struct{ Message string }
}

// startServer returns one that outlives ctx.
func startServer(ctx context.Context, argv []string) (*askedServer, error) {
	alive, kill := context.WithCancel(context.WithoutCancel(ctx))
	process := Cmd(alive, argv)
	input, inputErr := process.StdinPipe()
	output, outputErr := process.StdoutPipe()
	err := errors.Join(inputErr, outputErr)
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		kill()
		return nil, err
	}
	server := &askedServer{input: input, answers: make(chan planAnswer), stop: func() {
		defer kill()
		_ = input.Close() // The server ends with its input.
		defer time.AfterFunc(exitLimit, kill).Stop()
		_ = process.Wait()
	}}
	go server.read(alive, output)
	return server, nil
}

// read also drops the notifications, which would otherwise fill the pipe between two questions.
func (s *askedServer) read(alive context.Context, output io.Reader) {
	defer close(s.answers)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, maxAnswerBytes)
	for lines.Scan() {
		var message planAnswer
		if json.Unmarshal(lines.Bytes(), &message) != nil || message.Method != "" || string(message.ID) != "2" {
			continue
		}
		select {
		case s.answers <- message:
		case <-alive.Done():
			return
		}
	}
}

func (s *askedServer) ask(ctx context.Context, requests string) (planAnswer, error) {
	_, _ = io.WriteString(s.input, requests) // If it has ended, so has its output.
	select {
	case answer, isOpen := <-s.answers:
		if !isOpen {
			return answer, errors.New("App Server ended") //nolint:staticcheck // It is a name.
		}
		return answer, nil
	case <-time.After(askLimit):
		return planAnswer{}, fmt.Errorf("no answer came in %v", askLimit)
	case <-ctx.Done():
		return planAnswer{}, ctx.Err()
	}
}

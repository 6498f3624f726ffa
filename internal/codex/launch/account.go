package launch

import (
	"context"
	"encoding/json"
	"errors"
	"os"
)

// Account asks Codex how far the ChatGPT plan of its login is used. That makes no call to a model.
//
// It keeps one App Server for all its questions, because a new one cannot start once the disk of Codex's home is full.
// It takes one question at a time.
type Account struct {
	command Command
	// server is nil until the first question, and after one that it did not answer.
	server *conversation
}

// Account returns that of the command's Codex. It returns nil if that cannot be asked, or if the command will not use the login.
func (c Command) Account() *Account {
	usesKey := c.Frontend() == FrontendExec && os.Getenv("CODEX_API_KEY") != ""
	skipsLogin := usesKey || c.hasAny([]string{"--oss"})
	if c.IsScript() || !c.RunsAgents() || skipsLogin {
		return nil
	}
	return &Account{command: c}
}

// RateLimits returns App Server's result for account/rateLimits/read.
func (a *Account) RateLimits(ctx context.Context) (json.RawMessage, error) {
	if a.server == nil {
		server, _, err := a.command.converse(ctx, a.command.configFlags()...)
		if err != nil {
			return nil, err
		}
		a.server = server
	}
	result, err := a.server.call(ctx, "account/rateLimits/read", "null")
	if _, isRefusal := errors.AsType[*refusal](err); err != nil && !isRefusal {
		a.Close()
	}
	return result, err
}

// Close ends the server, if one runs.
func (a *Account) Close() {
	if a.server != nil {
		a.server.end()
		a.server = nil
	}
}

package wrap

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

const probeLimit = 10 * time.Second

// result is how Codex ended.
type result struct {
	state *os.ProcessState
	at    time.Time
	// signalled is whether wrap, and so Codex, was sent a signal.
	signalled bool
	// stopped is why wrap stopped Codex, if it did.
	stopped error
}

// runCodex returns an error only if Codex did not start.
func runCodex(ctx context.Context, command launch.Command, receiver launch.Receiver, budget budget, received <-chan os.Signal) (result, error) {
	env, err := environment(command.Frontend(), receiver)
	if err != nil {
		return result{}, &exit.Error{Code: exitOwnError, Err: err}
	}
	argv := command.Argv(receiver, func(probe []string) bool {
		ctx, cancel := context.WithTimeout(ctx, probeLimit)
		defer cancel()
		command := exec.CommandContext(ctx, probe[0], probe[1:]...)
		command.Env = env
		return command.Run() == nil
	})
	child := exec.CommandContext(ctx, argv[0], argv[1:]...)
	child.Env, child.Stdin, child.Stdout, child.Stderr = env, os.Stdin, os.Stdout, os.Stderr
	forwarder, mendTerminal := newForwarder(), saveTerminal()
	defer forwarder.close()
	if err := child.Start(); errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return result{}, &exit.Error{Code: exitNotFound, Err: err}
	} else if err != nil {
		return result{}, &exit.Error{Code: exitCannotStart, Err: err}
	}

	running, ended := context.WithCancel(ctx)
	go func() {
		defer ended()
		_ = child.Wait() // The state says how it ended.
	}()
	stopped := make(chan error, 1)
	go func() {
		reason := budget.watch(running)
		if reason != nil {
			stop(ctx, child.Process)
			mendTerminal()
		}
		stopped <- reason
	}()
	for signalled := false; ; signalled = true {
		select {
		case signal := <-received:
			forwarder.forward(signal, child.Process)
		case <-running.Done():
			// Ctrl-C may end Codex before wrap has taken its own copy of the signal.
			return result{child.ProcessState, time.Now(), signalled || len(received) > 0, <-stopped}, nil
		}
	}
}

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
func runCodex(ctx context.Context, r routing, budget budget, received <-chan os.Signal) (result, error) {
	child := launch.Cmd(ctx, r.argv)
	child.Env, child.Stdin, child.Stdout, child.Stderr = r.env, os.Stdin, os.Stdout, os.Stderr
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

package wrap

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/exit"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// result is how Codex ended.
type result struct {
	state *os.ProcessState
	at    time.Time
	// signalled is whether wrap, and so Codex, was sent a signal.
	signalled bool
	// stoppedFor is why wrap interrupted Codex, if it did.
	stoppedFor *limit.Verdict
}

// wasCutShort reports that wrap's interrupt came in time. An exec may have done its work by then, and still succeed.
func (r result) wasCutShort(frontend launch.Frontend, tree *agenttree.Tree) bool {
	hasFinished := frontend == launch.FrontendExec && r.state.Success() && haveRootsCompleted(tree)
	return r.stoppedFor != nil && !hasFinished
}

func haveRootsCompleted(tree *agenttree.Tree) bool {
	for _, session := range tree.Sessions {
		if !session.IsSide() && session.Tops[0].Outcome != string(event.Completed) {
			return false
		}
	}
	return len(tree.Sessions) > 0
}

// runCodex returns an error only if Codex did not start.
func runCodex(ctx context.Context, r routing, budget *budget, received <-chan os.Signal) (result, error) {
	child := launch.Cmd(ctx, r.argv)
	child.Env = r.env
	child.Stdin = os.Stdin
	child.Stdout = os.Stdout
	child.Stderr = os.Stderr
	forwarder := newForwarder()
	mendTerminal := saveTerminal()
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
	stoppedFor := make(chan *limit.Verdict, 1)
	go func() {
		reached := budget.watch(running)
		if reached == nil || running.Err() != nil {
			stoppedFor <- nil
			return
		}
		stop(ctx, child.Process)
		mendTerminal()
		stoppedFor <- reached
	}()
	for signalled := false; ; signalled = true {
		select {
		case signal := <-received:
			forwarder.forward(signal, child.Process)
		case <-running.Done():
			return result{
				state: child.ProcessState,
				at:    time.Now(),
				// Ctrl-C may end Codex before wrap has taken its own copy of the signal.
				signalled:  signalled || len(received) > 0,
				stoppedFor: <-stoppedFor,
			}, nil
		}
	}
}

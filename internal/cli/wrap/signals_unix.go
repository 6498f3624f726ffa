//go:build unix

package wrap

import (
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// signals are caught, so that wrap outlives Codex, and are passed on.
var signals = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// catchSignals must be called before the collector starts, and the function
// that it returns after. The collector takes SIGHUP for a reload, which would
// forget every agent, and in doing so undoes nohup for Codex.
func catchSignals(to chan<- os.Signal) (takeBack func()) {
	caught := slices.DeleteFunc(slices.Clone(signals), signal.Ignored)
	// A closed standard error must not replace Codex's exit code.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	return func() {
		signal.Reset(syscall.SIGHUP)
		signal.Notify(to, caught...)
	}
}

// forwarder passes on the signals that Codex did not get itself. Ctrl-C and a
// closing terminal signal the whole process group, and a second signal cuts
// short Codex's last export. Go does not tell who sent a signal, so an idle
// `cat` in the group bears witness: it dies only of what the group was sent.
type forwarder struct {
	// witness is nil if it could not start, and then everything is passed on.
	witness *exec.Cmd
	ask     io.Writer
	answer  io.Reader
	// toGroup has the signals that killed a witness and that wrap has yet to
	// handle. Two that come close together may be handled in either order.
	toGroup map[os.Signal]bool
}

func newForwarder() *forwarder {
	f := &forwarder{toGroup: map[os.Signal]bool{}}
	f.startWitness()
	return f
}

func (f *forwarder) startWitness() {
	f.witness = exec.Command("/bin/cat") //nolint:noctx // It ends with its input, so at the latest with wrap.
	var askErr, answerErr error
	f.ask, askErr = f.witness.StdinPipe()
	f.answer, answerErr = f.witness.StdoutPipe()
	if askErr != nil || answerErr != nil || f.witness.Start() != nil {
		f.witness = nil
	}
}

func (f *forwarder) forward(received os.Signal, to *os.Process) {
	if f.witness != nil && !f.witnessLives() {
		f.close()
		f.toGroup[f.witness.ProcessState.Sys().(syscall.WaitStatus).Signal()] = true
		f.startWitness()
	}
	if !f.toGroup[received] {
		_ = to.Signal(received) // It fails only if Codex has ended.
	}
	delete(f.toGroup, received)
}

func (f *forwarder) witnessLives() bool {
	echo := []byte{'\n'}
	if _, err := f.ask.Write(echo); err != nil {
		return false
	}
	_, err := f.answer.Read(echo)
	return err == nil
}

func (f *forwarder) close() {
	if f.witness != nil {
		_ = f.witness.Process.Kill()
		_ = f.witness.Wait()
	}
}

// dieLike lets the signal that ended Codex, if one did, end wrap too. By that a shell knows to leave a loop after Ctrl-C.
func dieLike(state *os.ProcessState) {
	status := state.Sys().(syscall.WaitStatus)
	// For other signals Go would print its stacks, or do nothing.
	fatal := []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL}
	if !status.Signaled() || !slices.Contains(fatal, status.Signal()) {
		return
	}
	signal.Reset(status.Signal())
	if syscall.Kill(os.Getpid(), status.Signal()) == nil {
		time.Sleep(time.Second) // Another thread may be the one to take it.
	}
}

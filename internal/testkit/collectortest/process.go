package collectortest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Patience bounds every wait. It is long because a test that passes never uses it up.
const Patience = 2 * time.Minute

// Poll is how often a wait looks again.
const Poll = 25 * time.Millisecond

// Server describes a program that listens on a TCP address.
type Server struct {
	Path string
	Args []string
	// Env is added to the test's own environment.
	Env []string
	// Dir is the working directory.
	Dir string
	// Address accepts connections once the program is ready.
	Address string
}

// Process is a started Server. It is killed when the test ends, and its output
// is logged if the test failed. Its methods belong on the test's goroutine.
type Process struct {
	tb      testing.TB
	server  Server
	logPath string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// StartServer runs the program and waits until it is ready.
func StartServer(tb testing.TB, server Server) *Process {
	tb.Helper()
	p := &Process{tb: tb, server: server, logPath: filepath.Join(tb.TempDir(), "output")}
	// Registered after TempDir, so that it runs before the folder is removed.
	tb.Cleanup(func() {
		p.Kill()
		if tb.Failed() {
			const tail = 8 << 10
			output := p.Output()
			tb.Logf("output of %s:\n%s", filepath.Base(server.Path), output[max(0, len(output)-tail):])
		}
	})
	p.Restart()
	return p
}

// Restart kills the program if it runs, and starts it again as it was.
func (p *Process) Restart() {
	p.tb.Helper()
	p.Kill()
	log, err := os.OpenFile(p.logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(p.tb, err)
	cmd := exec.CommandContext(p.tb.Context(), p.server.Path, p.server.Args...)
	cmd.Env = append(os.Environ(), p.server.Env...)
	cmd.Dir = p.server.Dir
	cmd.Stdout = log
	cmd.Stderr = log
	require.NoError(p.tb, cmd.Start())
	exited := make(chan struct{})
	p.cmd = cmd
	p.exited = exited
	go func() {
		defer close(exited)
		_ = cmd.Wait() // Stop reads the result from ProcessState.
	}()
	require.NoError(p.tb, log.Close())
	p.WaitReady()
}

// WaitReady waits until the program accepts connections.
func (p *Process) WaitReady() {
	p.tb.Helper()
	timeout := time.After(Patience)
	for {
		if conn, err := new(net.Dialer).DialContext(p.tb.Context(), "tcp", p.server.Address); err == nil {
			require.NoError(p.tb, conn.Close())
			return
		}
		select {
		case <-p.exited:
			require.FailNow(p.tb, "exited before it was ready", "%s: %s", p.server.Path, p.cmd.ProcessState)
		case <-timeout:
			require.FailNow(p.tb, "never became ready", p.server.Path)
		case <-time.After(Poll):
		}
	}
}

// Pid returns the process ID of the latest run.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal sends a signal and does not wait.
func (p *Process) Signal(signal os.Signal) {
	p.tb.Helper()
	require.NoError(p.tb, p.cmd.Process.Signal(signal))
}

// Stop sends SIGTERM and requires a clean exit. It returns the process's
// final state, which has the CPU time that it used.
func (p *Process) Stop() *os.ProcessState {
	p.tb.Helper()
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
	case <-time.After(Patience):
		require.FailNow(p.tb, "did not stop at SIGTERM", p.server.Path)
	}
	require.True(p.tb, p.cmd.ProcessState.Success(), "%s: %s", p.server.Path, p.cmd.ProcessState)
	return p.cmd.ProcessState
}

// Kill ends the program as `kill -9` does, if it runs, and waits for that.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // It fails only if the process has ended.
		<-p.exited
	}
}

// State returns how the program ended, after Stop or Kill.
func (p *Process) State() *os.ProcessState { return p.cmd.ProcessState }

// Output returns what the program has printed in all its runs.
func (p *Process) Output() string {
	p.tb.Helper()
	output, err := os.ReadFile(p.logPath)
	require.NoError(p.tb, err)
	return string(output)
}

package wrap

import (
	"os"
	"os/signal"
	"syscall"
)

// catchSignals returns the function to call once the collector has started.
func catchSignals(to chan<- os.Signal) (takeBack func()) {
	return func() { signal.Notify(to, os.Interrupt, syscall.SIGTERM) }
}

// forwarder has nothing to do: a console event reaches every process of the console.
type forwarder struct{}

func newForwarder() *forwarder { return new(forwarder) }

func (*forwarder) forward(os.Signal, *os.Process) {}

func (*forwarder) close() {}

func dieLike(*os.ProcessState) {}

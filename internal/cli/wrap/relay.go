package wrap

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	loopback = "127.0.0.1"
	// quietPeriod covers a connection that the system has completed and the
	// relay has yet to accept.
	quietPeriod = 200 * time.Millisecond
)

// relay passes Codex's connections on to the receiver, and so knows when the
// last export is in. Codex may exit before it is answered, a launcher may exit
// before Codex, and a receiver that is stopped drops what it has not yet read.
type relay struct {
	open, accepted atomic.Int64
	// closed ends the listeners and the connections.
	closed  context.Context
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

func newRelay() *relay {
	r := new(relay)
	r.closed, r.cancel = context.WithCancel(context.Background())
	return r
}

func listen(ctx context.Context) (net.Listener, error) {
	return new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(loopback, "0"))
}

// front returns the URL of a free address that leads to another URL.
func (r *relay) front(url string) (string, error) {
	const scheme = "http://"
	target := strings.TrimPrefix(url, scheme)
	listener, err := listen(r.closed)
	if err != nil {
		return "", err
	}
	r.closeAtEnd(listener)
	r.workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.open.Add(1)
			r.accepted.Add(1)
			r.workers.Go(func() {
				defer r.open.Add(-1)
				r.pass(client, target)
			})
		}
	})
	return scheme + listener.Addr().String(), nil
}

// pass returns when the receiver has read all that the client sent, and has hung up.
func (r *relay) pass(client net.Conn, target string) {
	defer r.closeAtEnd(client)()
	server, err := new(net.Dialer).DialContext(r.closed, "tcp", target)
	if err != nil {
		return
	}
	defer r.closeAtEnd(server)()
	// An error here is a peer that has gone, which the other peer then sees.
	r.workers.Go(func() {
		_, _ = io.Copy(server, client)
		// A gRPC server drops the calls of a client that has hung up, even those that it has read.
		time.Sleep(quietPeriod)
		_ = server.(*net.TCPConn).CloseWrite()
	})
	_, _ = io.Copy(client, server)
	_, _ = io.Copy(io.Discard, server)
}

// closeAtEnd closes c with the relay, or earlier by the function that it returns.
func (r *relay) closeAtEnd(c io.Closer) (closeNow func()) {
	stop := context.AfterFunc(r.closed, func() { _ = c.Close() })
	return func() {
		stop()
		_ = c.Close()
	}
}

// drain waits until no connection has been open for the quiet period, and
// reports false if ctx ended first.
func (r *relay) drain(ctx context.Context) bool {
	for {
		before := r.accepted.Load()
		idle := r.open.Load() == 0
		pause := quietPeriod
		if !idle {
			pause /= 10
		}
		select {
		case <-ctx.Done():
			return r.open.Load() == 0
		case <-time.After(pause):
		}
		if idle && r.accepted.Load() == before {
			return true
		}
	}
}

func (r *relay) close() {
	r.cancel()
	r.workers.Wait()
}

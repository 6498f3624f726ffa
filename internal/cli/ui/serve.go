package ui

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const readHeaderTimeout = 10 * time.Second

// serve prints the page's address, and answers until the context ends.
// Once it has returned, no request reaches the handler or is still in it, so the history can be closed.
func serve(ctx context.Context, port uint16, handler http.Handler, stdout, stderr io.Writer) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(int(port))))
	if err != nil {
		return fmt.Errorf("%w; give another --port, or none for a free one", err)
	}
	requests := &gate{next: handler}
	defer requests.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	secret := rand.Text()
	server := &http.Server{Handler: guard(secret, requests), ReadHeaderTimeout: readHeaderTimeout}
	// Closing a connection cancels its request.
	context.AfterFunc(ctx, func() { _ = server.Close() })

	fmt.Fprintln(stderr, "Open this address, and keep it to yourself. Ctrl-C stops the server.")
	fmt.Fprintf(stdout, "http://%s/%s/\n", listener.Addr(), secret)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// gate passes requests on until it is closed. A server's Close does not wait for its handlers, and its Shutdown waits for browsers too.
type gate struct {
	next http.Handler

	// Each request holds mu for reading.
	mu       sync.RWMutex
	isClosed bool
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g.mu.RLock()
	defer g.mu.RUnlock()
	if g.isClosed {
		http.Error(w, "`otelcol-codex ui` has stopped.", http.StatusServiceUnavailable)
		return
	}
	g.next.ServeHTTP(w, r)
}

// close waits for the requests that have passed.
func (g *gate) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.isClosed = true
}

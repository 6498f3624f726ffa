package appserver

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/coder/websocket"
)

// socketScheme begins the address of a Unix socket, as in Codex's --listen.
const socketScheme = "unix://"

// Address is where a server listens. Exactly one of its fields is set.
type Address struct {
	url    *url.URL
	socket string
}

// Background returns the address of the TUI's background server in one of Codex's homes.
func Background(home string) Address {
	return Address{socket: filepath.Join(home, "app-server-control", "app-server-control.sock")}
}

// ParseAddress takes what Codex's --listen does: ws://HOST:PORT or unix://PATH. It also takes wss://.
// With no text, or no path, it is the background server of the home.
func ParseAddress(text, home string) (Address, error) {
	if text == "" || text == socketScheme {
		return Background(home), nil
	}
	if path, isSocket := strings.CutPrefix(text, socketScheme); isSocket {
		return Address{socket: path}, nil
	}
	parsed, err := url.Parse(text)
	if err != nil || !isWebSocket(parsed) {
		return Address{}, errors.New("give ws://HOST:PORT, wss://HOST:PORT or unix://PATH")
	}
	return Address{url: parsed}, nil
}

func (a Address) String() string {
	if a.url == nil {
		return socketScheme + a.socket
	}
	// A user's name or a query may hold a secret.
	return a.url.Scheme + "://" + a.url.Host + a.url.Path
}

// IsPrivate reports whether a token that is sent there stays on this machine, or is encrypted.
func (a Address) IsPrivate() bool {
	if a.url == nil || a.url.Scheme == "wss" || a.url.Hostname() == "localhost" {
		return true
	}
	host, err := netip.ParseAddr(a.url.Hostname())
	return err == nil && host.IsLoopback()
}

// dial goes through no proxy and follows no redirect, so that the token reaches only this address.
func (a Address) dial(ctx context.Context, token string) (*websocket.Conn, error) {
	transport := &http.Transport{DisableKeepAlives: true}
	target := a.url
	if target == nil {
		// Both transports speak WebSocket.
		target = &url.URL{Scheme: "ws", Host: "localhost"}
		transport.DialContext = a.dialSocket
	}
	options := &websocket.DialOptions{
		HTTPHeader: http.Header{},
		HTTPClient: &http.Client{
			Transport:     transport,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	if token != "" {
		options.HTTPHeader.Set("Authorization", "Bearer "+token)
	}
	connection, response, err := websocket.Dial(ctx, target.String(), options) //nolint:bodyclose // Dial closes it.
	if response != nil && response.StatusCode == http.StatusUnauthorized {
		return nil, ErrUnauthorized
	}
	if failure, isRequest := errors.AsType[*url.Error](err); isRequest {
		return nil, failure.Err
	}
	return connection, err
}

// ErrUnauthorized is a server's answer to a token that is wrong or missing.
var ErrUnauthorized = errors.New("it wants another token")

// ErrNotRunning means that no server is at a socket.
var ErrNotRunning = errors.New("it is not running")

func (a Address) dialSocket(ctx context.Context, _, _ string) (net.Conn, error) {
	// Codex puts a link there, because the socket's own path must be short.
	path, err := filepath.EvalSymlinks(a.socket)
	var connection net.Conn
	if err == nil {
		connection, err = new(net.Dialer).DialContext(ctx, "unix", path)
	}
	// A server that was killed leaves its socket behind.
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return nil, ErrNotRunning
	}
	return connection, err
}

func isWebSocket(address *url.URL) bool {
	hasScheme := address.Scheme == "ws" || address.Scheme == "wss"
	return hasScheme && address.Host != ""
}

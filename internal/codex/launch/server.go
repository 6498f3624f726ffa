package launch

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"time"
)

// RestartServerCommand makes the TUI's background server read its config again.
const RestartServerCommand = "codex app-server daemon restart"

// ServerStart returns when the TUI's background server started, or the zero
// time if it is not running. It keeps the exporters that it had then.
func (c Config) ServerStart(ctx context.Context) time.Time {
	// The link is there because the socket's own path must be short.
	socket, err := filepath.EvalSymlinks(filepath.Join(c.Home, "app-server-control", "app-server-control.sock"))
	if err != nil {
		return time.Time{}
	}
	connection, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "unix", socket)
	if err != nil {
		return time.Time{}
	}
	_ = connection.Close() // Nothing was sent.
	info, err := os.Stat(socket)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

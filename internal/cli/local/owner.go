package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
)

// The collector that owns a folder holds a lock on one file, which the system
// frees however the collector ends, and writes its URLs in another.
func (h Home) lock() string { return h.file("collector.lock") }
func (h Home) url() string  { return h.file("collector.url") }

const (
	// claimPatience outlasts a look by Running.
	claimPatience = 300 * time.Millisecond
	keepInterval  = 2 * time.Second
)

// Running reports whether a collector owns the folder, and where it listens. That is empty until it does.
func (h Home) Running() (receiver launch.Receiver, running bool) {
	lock := flock.New(h.lock(), flock.SetFlag(os.O_RDONLY))
	if free, err := lock.TryRLock(); err != nil || free {
		_ = lock.Unlock() // The process's end would do it too.
		return receiver, false
	}
	text, _ := os.ReadFile(h.url())
	receiver.HTTP, receiver.GRPC, _ = strings.Cut(string(text), "\n")
	return receiver, true
}

var errOwned = errors.New("otelcol-codex is already running")

// owner is the running collector's hold on its folder.
type owner struct {
	home     Home
	mu       sync.Mutex
	lock     *flock.Flock
	receiver launch.Receiver
}

func (h Home) claim() (*owner, error) {
	TrimLog(h.Log())
	o := &owner{home: h}
	err := o.take()
	if errors.Is(err, errOwned) {
		receiver, _ := h.Running()
		address := cmp.Or(receiver.HTTP, receiver.GRPC, "an address that it has yet to tell")
		return nil, fmt.Errorf("%w at %s, with the folder %s. `otelcol-codex tree` shows what it has heard",
			err, terminal.Printable(address), terminal.Printable(string(h)))
	}
	if err != nil {
		return nil, fmt.Errorf("preparing the private folder (%s moves it): %w", HomeVariable, err)
	}
	return o, nil
}

func (o *owner) take() error {
	if err := o.home.Prepare(); err != nil {
		return err
	}
	lock := flock.New(o.home.lock())
	taken, err := lock.TryLock()
	if err == nil && !taken {
		time.Sleep(claimPatience)
		taken, err = lock.TryLock()
	}
	if !taken {
		return cmp.Or(err, errOwned)
	}
	if o.lock != nil {
		_ = o.lock.Unlock() // Its file is gone.
	}
	o.lock = lock
	o.writeURL()
	return nil
}

func (o *owner) publish(receiver launch.Receiver) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.receiver = receiver
	o.writeURL()
}

// writeURL may fail, as on a full disk: the file only adds to messages.
func (o *owner) writeURL() {
	_ = os.WriteFile(o.home.url(), []byte(o.receiver.HTTP+"\n"+o.receiver.GRPC), 0o600)
}

// keep claims the folder again if it is deleted, and keeps the log short.
func (o *owner) keep(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keepInterval):
		}
		TrimLog(o.home.Log())
		if !exists(o.home.lock()) {
			o.mu.Lock()
			_ = o.take() // It is tried again.
			o.mu.Unlock()
		}
	}
}

const maxLogBytes = 1 << 20

// TrimLog empties a service's log that has passed its limit. launchd only ever appends to it.
func TrimLog(path string) {
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogBytes {
		_ = os.Truncate(path, 0) // It is tried again.
	}
}

func (o *owner) release() error { return o.lock.Unlock() }

package history

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"
)

// This file moves a damaged database out of the way.
//
// Windows moves no file that SQLite has open, and the collector and `ui` keep the history open for days.
// So the process that finds the damage asks the others to close it, by making an empty file beside it.
// It holds the history's lock meanwhile, so they open the path again only when the new file is there.

// openFilesStay is true where an open database cannot be renamed.
var openFilesStay = runtime.GOOS == "windows"

const (
	// requestPoll is how often a process looks for the request, and how often the one that asks tries again.
	requestPoll = 200 * time.Millisecond
	// handOverLimit is how long the others get to end their transactions and close the file.
	handOverLimit = 15 * time.Second
)

func requestToClose(path string) string { return path + ".close" }

// withdrawRequestToClose is for the holder of the history's lock. It also clears the request of a process that was killed.
func withdrawRequestToClose(path string) {
	_ = os.Remove(requestToClose(path)) // There is seldom one.
}

// moveAside renames a database and its companions. The caller holds the history's lock.
func moveAside(ctx context.Context, path, aside string) error {
	if openFilesStay {
		if err := os.WriteFile(requestToClose(path), nil, 0o600); err != nil {
			return err
		}
		defer withdrawRequestToClose(path)
	}
	ctx, cancel := context.WithTimeout(ctx, handOverLimit)
	defer cancel()
	for _, ending := range append([]string{""}, companions...) {
		if err := renameOnceClosed(ctx, path+ending, aside+ending); err != nil {
			return err
		}
	}
	return nil
}

// renameOnceClosed does nothing if there is no such file.
func renameOnceClosed(ctx context.Context, from, to string) error {
	for {
		err := os.Rename(from, to)
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		if !openFilesStay || ctx.Err() != nil {
			return err
		}
		time.Sleep(requestPoll)
	}
}

// closeOnRequest hands the file over when another process asks for it. Transactions that are under way end first.
func (d *database) closeOnRequest() {
	ctx, cancel := context.WithCancel(context.Background())
	var listener sync.WaitGroup
	listener.Go(func() {
		if awaitFile(ctx, requestToClose(d.path)) {
			d.handedOver.Store(true)
			_ = d.pool.Close() // It is known to be damaged.
		}
	})
	d.stopListening = func() {
		cancel()
		listener.Wait()
	}
}

// awaitFile reports false if the context ends first.
func awaitFile(ctx context.Context, path string) bool {
	for {
		select {
		case <-ctx.Done():
			return false
		case <-time.After(requestPoll):
		}
		if _, err := os.Stat(path); err == nil {
			return true
		}
	}
}

package history

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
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
	removeOlderCopies(path, aside)
	return nil
}

const (
	damagedInfix      = ".damaged-"
	damagedTimeLayout = "20060102T150405.000"
)

func damagedCopyName(path string, now time.Time) string {
	return path + damagedInfix + now.UTC().Format(damagedTimeLayout)
}

// removeOlderCopies leaves the newest damaged copy, and the largest of the others, which is likely to have the most to recover.
// A copy that cannot be removed only takes room.
func removeOlderCopies(path, newest string) {
	folder := filepath.Dir(path)
	entries, _ := os.ReadDir(folder)
	var older []fs.FileInfo
	for _, entry := range entries {
		stamp, isCopy := strings.CutPrefix(entry.Name(), filepath.Base(path)+damagedInfix)
		// A companion, or a file that the user has named, has more after the time.
		if _, err := time.Parse(damagedTimeLayout, stamp); !isCopy || err != nil || entry.Name() == filepath.Base(newest) {
			continue
		}
		if info, err := entry.Info(); err == nil {
			older = append(older, info)
		}
	}
	slices.SortFunc(older, func(a, b fs.FileInfo) int { return cmp.Compare(b.Size(), a.Size()) })
	for _, smaller := range older[min(1, len(older)):] {
		for _, ending := range append([]string{""}, companions...) {
			_ = os.Remove(filepath.Join(folder, smaller.Name()+ending))
		}
	}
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

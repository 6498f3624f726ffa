package codexhome

import (
	"os"
	"path/filepath"
	"sync"
)

// Codex holds a lock on a file of each thread that it has open. The system frees
// the lock when Codex is killed, which is the only sign of that in a home.
const locksFolder = "thread-writer-locks"

// lockState is what can be told of a lock without taking it, which could get in Codex's way.
type lockState uint8

const (
	lockUnknown lockState = iota
	lockHeld
	// lockUnseen is free, or else held where this process cannot see: in another container, or on another machine.
	lockUnseen
	lockFree
)

// maxSeen bounds the threads that Writers remembers. Past it, it begins again.
const maxSeen = 10_000

// Writers tells which threads have lost their Codex. The zero Writers is ready for concurrent use.
type Writers struct {
	mutex sync.Mutex
	// seen has the locks that were once visibly held, so that it means something when they no longer are.
	seen map[string]bool
}

// Exited reports whether the Codex that wrote a thread in one of some homes is known to be gone. In doubt, it is not.
func (w *Writers) Exited(homes []string, thread string) (exited bool) {
	if TranscriptsAreOff() || !filepath.IsLocal(thread) {
		return false
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.seen == nil || len(w.seen) >= maxSeen {
		w.seen = map[string]bool{}
	}
	for _, home := range homes {
		path := filepath.Join(home, locksFolder, thread+".lock")
		switch lookAt(path) {
		case lockHeld:
			w.seen[path] = true
			return false
		case lockFree:
			exited = true
		case lockUnseen:
			exited = exited || w.seen[path]
		case lockUnknown:
		}
	}
	return exited
}

func lookAt(path string) lockState {
	info, err := os.Stat(path)
	switch {
	case os.IsNotExist(err):
		return lockUnseen // Codex removes the file as it exits, but old releases never had one
	case err != nil || !info.Mode().IsRegular():
		return lockUnknown
	}
	return stateOfLock(path, info)
}

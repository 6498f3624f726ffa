// Package project says which repository a working directory belongs to, and what to call it.
package project

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Key identifies a project. It is the path of a repository's main folder, or of
// a folder that is in none. For a folder that is not on this machine it is only
// a name, which may have the repository's owner before it, as in "acme/api".
type Key string

// IsPath reports whether the folder was found on this machine.
func (k Key) IsPath() bool { return filepath.IsAbs(string(k)) }

// A Locator forgets its answers after maxAge, as a folder can become a repository, or when it has maxAnswers.
const (
	maxAge     = time.Minute
	maxAnswers = 4096
)

// Locator finds projects on this machine's disk. The zero value is ready, and safe for concurrent use.
type Locator struct {
	mu      sync.Mutex
	answers map[string]location
	// logs has the checkouts of each gitFolder that has been asked for. They are forgotten with the answers.
	logs  map[gitFolder]checkoutLog
	since time.Time
}

// location is what the disk says of a working directory.
type location struct {
	project Key
	exists  bool
	// git is empty unless the directory exists, and is in a repository.
	git gitFolder
}

// Of returns the project of a working directory.
func (l *Locator) Of(directory string) Key { return l.find(directory).project }

// InCheckout reports whether a directory has the project and the branch of the one where some work began.
func (l *Locator) InCheckout(directory, start string) bool {
	here := l.find(directory)
	there := l.find(start)
	if here.git != "" && there.git != "" {
		return here.git == there.git
	}
	// Of folders that are gone or on another machine, only the paths are known.
	mayBeSameProject := here.project == there.project || !here.project.IsPath()
	return isWithin(directory, start) && mayBeSameProject
}

func (l *Locator) find(directory string) location {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.answers) >= maxAnswers || time.Since(l.since) > maxAge {
		l.answers = map[string]location{}
		l.logs = map[gitFolder]checkoutLog{}
		l.since = time.Now()
	}
	found, known := l.answers[directory]
	if !known {
		directory = strings.Clone(directory) // lets go of the record that it is from
		found = thisMachine().locate(directory)
		l.answers[directory] = found
	}
	return found
}

func (m machine) locate(directory string) location {
	elsewhere := location{project: Key(Key(directory).Base())}
	directory = m.spell(directory)
	if !filepath.IsAbs(directory) {
		return elsewhere
	}
	folder, err := filepath.EvalSymlinks(directory)
	if err == nil {
		root, git := m.repositoryAbove(folder)
		return location{project: Key(cmp.Or(root, folder)), exists: true, git: git}
	}
	// A deleted worktree must not fall to the repository in which a user keeps their dotfiles.
	home, _ := os.UserHomeDir()
	root, _ := m.repositoryAbove(filepath.Clean(directory))
	if root == "" || root == resolved(home) {
		return elsewhere
	}
	return location{project: Key(root)}
}

// storedKeys looks again at the keys that were found earlier.
var storedKeys Locator

// current returns the project that a key's folder is in now. An earlier release took some folders for repositories that are none.
func (k Key) current() Key {
	if !k.IsPath() {
		return k
	}
	found := storedKeys.find(string(k))
	if !found.exists {
		return k
	}
	return found.project
}

func resolved(path string) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	return path
}

// Package project says which repository a working directory belongs to, and what to call it.
package project

import (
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

const (
	// A Locator forgets its answers after maxAge, as a folder can become a repository, or when it has maxAnswers.
	maxAge     = time.Minute
	maxAnswers = 4096
	// maxLinkBytes bounds the .git file of a worktree.
	maxLinkBytes = 4096
)

// Locator finds projects on this machine's disk. The zero value is ready, and safe for concurrent use.
type Locator struct {
	mu      sync.Mutex
	answers map[string]Key
	since   time.Time
}

// Of returns the project of a working directory.
func (l *Locator) Of(directory string) Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.answers) >= maxAnswers || time.Since(l.since) > maxAge {
		l.answers, l.since = map[string]Key{}, time.Now()
	}
	key, known := l.answers[directory]
	if !known {
		directory = strings.Clone(directory) // lets go of the record that it is from
		key = locate(directory)
		l.answers[directory] = key
	}
	return key
}

func locate(directory string) Key {
	name := Key(Key(directory).Base())
	if !filepath.IsAbs(directory) {
		return name
	}
	found, err := filepath.EvalSymlinks(directory)
	if err == nil {
		if root := repositoryAbove(found); root != "" {
			return Key(root)
		}
		return Key(found)
	}
	// A deleted worktree must not fall to the repository in which a user keeps their dotfiles.
	home, _ := os.UserHomeDir()
	if root := repositoryAbove(filepath.Clean(directory)); root != "" && root != resolved(home) {
		return Key(root)
	}
	return name
}

// repositoryAbove returns the main folder of the nearest repository, or "".
func repositoryAbove(folder string) string {
	for ; ; folder = filepath.Dir(folder) {
		switch git, err := os.Stat(filepath.Join(folder, ".git")); {
		case err == nil && git.Mode().IsRegular() && git.Size() <= maxLinkBytes:
			return resolved(mainFolder(folder))
		case err == nil && git.IsDir():
			return resolved(folder)
		case folder == filepath.Dir(folder):
			return ""
		}
	}
}

// mainFolder follows a worktree's link, "gitdir: REPOSITORY/worktrees/NAME". A submodule's leads elsewhere, and it is its own project.
func mainFolder(worktree string) string {
	link, _ := os.ReadFile(filepath.Join(worktree, ".git"))
	own := filepath.Clean(strings.TrimSpace(strings.TrimPrefix(string(link), "gitdir:")))
	if !filepath.IsAbs(own) {
		own = filepath.Join(worktree, own)
	}
	repository := filepath.Dir(filepath.Dir(own))
	switch {
	case filepath.Base(filepath.Dir(own)) != "worktrees":
		return worktree
	case strings.HasPrefix(filepath.Base(repository), "."):
		return filepath.Dir(repository)
	}
	return strings.TrimSuffix(repository, ".git") // a bare one
}

func resolved(path string) string {
	if found, err := filepath.EvalSymlinks(path); err == nil {
		return found
	}
	return path
}

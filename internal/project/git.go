package project

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// gitFolder is where git keeps the HEAD of one checkout: a .git folder, or the folder that a .git file names.
type gitFolder string

// maxGitFileBytes is how much is read of a .git file, a HEAD or a config.
const maxGitFileBytes = 64 << 10

// repositoryAbove returns the main folder of the nearest repository, and the checkout's own gitFolder. Both are empty if there is none.
func (m machine) repositoryAbove(folder string) (root string, git gitFolder) {
	for {
		dotGit := filepath.Join(folder, ".git")
		// Codex's sandbox makes an empty .git where there is none, and a kill leaves it there.
		if gitFolder(dotGit).has("HEAD") {
			return resolved(folder), gitFolder(dotGit)
		}
		link, isLink := strings.CutPrefix(readSmallFile(dotGit), "gitdir:")
		if isLink {
			git = gitFolder(m.follow(folder, link))
			return resolved(m.mainFolder(folder, git)), git
		}
		// Earlier releases stored a submodule's gitFolder as the project of its worktrees.
		if checkout := m.submoduleFolder(gitFolder(folder)); checkout != "" {
			return resolved(checkout), gitFolder(folder)
		}
		parent := filepath.Dir(folder)
		if parent == folder {
			return "", ""
		}
		folder = parent
	}
}

// mainFolder returns the folder that stands for all the checkouts of a repository. A submodule is a repository of its own.
func (m machine) mainFolder(checkout string, git gitFolder) string {
	// A worktree has REPOSITORY/worktrees/NAME, with no config. A submodule that is named like that has one.
	parent := filepath.Dir(string(git))
	isWorktree := filepath.Base(parent) == "worktrees" && !git.has("config")
	repository := git
	if isWorktree {
		repository = gitFolder(filepath.Dir(parent))
	}
	submodule := m.submoduleFolder(repository)
	switch {
	case submodule != "":
		return submodule
	case !isWorktree:
		return checkout
	case strings.HasPrefix(filepath.Base(string(repository)), "."):
		return filepath.Dir(string(repository))
	}
	return strings.TrimSuffix(string(repository), ".git") // a bare one
}

var (
	// modulesOfWorktree matches where git keeps the submodules of a repository's worktree.
	modulesOfWorktree = regexp.MustCompile(`/worktrees/[^/]+/modules/`)
	// worktreeSetting matches core.worktree, by which a submodule knows its files.
	worktreeSetting = regexp.MustCompile(`(?m)^\s*worktree\s*=\s*"?([^"\r\n]+)`)
)

// submoduleFolder returns where the main checkout of a superproject has a submodule, or "" for any other folder.
func (m machine) submoduleFolder(git gitFolder) string {
	path := filepath.ToSlash(string(git))
	if !strings.Contains(path, "/modules/") {
		return ""
	}
	inMain := modulesOfWorktree.ReplaceAllLiteralString(path, "/modules/")
	setting := worktreeSetting.FindStringSubmatch(gitFolder(inMain).read("config"))
	if setting != nil {
		return m.follow(filepath.FromSlash(inMain), setting[1])
	}
	// The main checkout has not fetched this submodule. Its name is its path, unless it has been moved.
	superproject, name, isSubmodule := strings.Cut(inMain, "/.git/modules/")
	if !isSubmodule {
		return ""
	}
	return filepath.Join(superproject, strings.ReplaceAll(name, "/modules/", "/"))
}

// follow returns the path that a file of git's in some folder names.
func (m machine) follow(folder, path string) string {
	path = m.spell(strings.TrimSpace(path))
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(folder, path)
}

func (g gitFolder) has(name string) bool {
	_, err := os.Lstat(filepath.Join(string(g), name))
	return err == nil
}

func (g gitFolder) read(name string) string { return readSmallFile(filepath.Join(string(g), name)) }

func readSmallFile(path string) string { return readTail(path, maxGitFileBytes) }

// readTail returns a file's last bytes, or "" if it cannot be read. It opens only a regular file, as a pipe would never end.
func readTail(path string, limit int64) string {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close() //nolint:errcheck // only read
	text, _ := io.ReadAll(io.NewSectionReader(file, max(0, info.Size()-limit), limit))
	return string(text)
}

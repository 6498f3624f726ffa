// Package codexhome reads the little that commands show from Codex's own
// folder. What is missing or unreadable there is simply not found.
package codexhome

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Dir returns Codex's folder, or "" if the user has no home.
func Dir() string {
	if dir := os.Getenv("CODEX_HOME"); dir != "" {
		return dir
	}
	if user, err := os.UserHomeDir(); err == nil {
		return filepath.Join(user, ".codex")
	}
	return ""
}

// maxIndexLine is the length of a line at which the index is no longer read.
const maxIndexLine = 1 << 20

// Titles returns the title of each thread that has one. Titles are content.
func Titles() map[string]string {
	titles := map[string]string{}
	index, err := os.DirFS(Dir()).Open("session_index.jsonl")
	if err != nil {
		return titles
	}
	defer index.Close() //nolint:errcheck // only read
	lines := bufio.NewScanner(index)
	lines.Buffer(nil, maxIndexLine)
	for lines.Scan() {
		var entry struct {
			ID   string `json:"id"`
			Name string `json:"thread_name"`
		}
		// Codex appends a line for each renaming, so the last one holds.
		if json.Unmarshal(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")), &entry) == nil && entry.ID != "" {
			titles[entry.ID] = entry.Name
		}
	}
	return titles
}

// Transcripts returns the path of each thread's transcript.
func Transcripts() map[string]string {
	const idLength = 36
	paths := map[string]string{}
	dir := Dir()
	for _, folder := range []string{"archived_sessions", "sessions"} {
		_ = fs.WalkDir(os.DirFS(dir), folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil {
				return fs.SkipDir
			}
			// As in rollout-2026-01-31T09-00-00-ID.jsonl, which may be compressed.
			if stem, _, ok := strings.Cut(entry.Name(), ".jsonl"); ok && strings.HasPrefix(stem, "rollout-") && len(stem) > idLength {
				paths[stem[len(stem)-idLength:]] = filepath.Join(dir, path)
			}
			return nil
		})
	}
	return paths
}

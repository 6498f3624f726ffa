// Package codexhome finds the titles and the transcripts in Codex's own folder.
package codexhome

import (
	"bufio"
	"bytes"
	"encoding/json"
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

// TranscriptsVariable names the environment variable that, set to off, keeps every command from reading Codex's transcripts.
const TranscriptsVariable = "OTELCOL_CODEX_TRANSCRIPTS"

// TranscriptHome returns Codex's folder, or "" if its transcripts are not to be read.
func TranscriptHome() string {
	switch strings.ToLower(strings.TrimSpace(os.Getenv(TranscriptsVariable))) {
	case "off", "0", "false", "no":
		return ""
	}
	return Dir()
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

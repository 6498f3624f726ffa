// Package codexhome finds the titles and the transcripts in Codex's own folder.
package codexhome

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

// Resolve returns a home's absolute path, without links. The home need not exist.
func Resolve(dir string) string {
	// Links come first, since ".." after one leads elsewhere than the text suggests.
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		dir = resolved
	}
	if working, err := os.Getwd(); err == nil && strings.HasPrefix(dir, "..") {
		dir = filepath.Join(Resolve(working), dir)
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	// A home that is gone still has the path under which it was read.
	if parent := filepath.Dir(dir); parent != dir {
		return filepath.Join(Resolve(parent), filepath.Base(dir))
	}
	return dir
}

// Check says why a path cannot be a home. One that Codex has yet to use can.
func Check(dir string) error {
	info, err := os.Stat(dir)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return failure.Err
	}
	if !info.IsDir() {
		return errors.New("it is not a folder. To read a file: otelcol-codex tree FILE")
	}
	if slices.Contains(folders, filepath.Base(dir)) && !HasTranscripts(dir) {
		return errors.New("the home is the folder above it")
	}
	return nil
}

// Same reports two paths of one home or file, as through a link or a second mount, or in another case.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// TranscriptsVariable names the environment variable that, set to off, keeps every command from reading Codex's transcripts.
const TranscriptsVariable = "OTELCOL_CODEX_TRANSCRIPTS"

// TranscriptsAreOff reports that no home's transcripts are to be read.
func TranscriptsAreOff() bool {
	switch strings.ToLower(strings.TrimSpace(os.Getenv(TranscriptsVariable))) {
	case "off", "0", "false", "no":
		return true
	}
	return false
}

// maxIndexLine is the length of a line at which the index is no longer read.
const maxIndexLine = 1 << 20

// Titles returns the title of each thread that has one, from the first home that gives it. Titles are content.
func Titles(homes []string) map[string]string {
	titles := map[string]string{}
	for _, home := range slices.Backward(homes) {
		readTitles(home, titles)
	}
	return titles
}

func readTitles(home string, titles map[string]string) {
	index, err := Open(filepath.Join(home, "session_index.jsonl"))
	if err != nil {
		return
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
}

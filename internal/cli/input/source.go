package input

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const stdinPath = "-"

// source is one file to read.
type source struct {
	path string
	// size is 0 for a pipe.
	size     int64
	modified time.Time
	// isPipe is set for what can be read only once.
	isPipe bool
	// inFolder is set when the user named the file's folder and not the file.
	inFolder bool
}

func (s source) String() string {
	if s.path == stdinPath {
		return "standard input"
	}
	return terminal.Printable(s.path)
}

// namedAsJSON also holds for rotated and packed names, like otlp.jsonl.2.gz.
func (s source) namedAsJSON() bool {
	name := strings.ToLower(filepath.Base(s.path))
	return strings.Contains(name, ".json") || strings.Contains(name, ".ndjson")
}

// partOfID matches as much of an ID as the commands print, or more. `show` takes one where the others take a file.
var partOfID = regexp.MustCompile(`\A[0-9a-f]{8}[0-9a-f-]*\z`)

func findSources(paths []string) ([]source, error) {
	var sources []source
	for _, path := range paths {
		found, err := sourcesAt(path)
		if errors.Is(err, fs.ErrNotExist) && partOfID.MatchString(path) {
			return nil, fmt.Errorf("%w. For the session with that ID, use --session %s", pathError(err), path)
		}
		if err != nil {
			return nil, pathError(err)
		}
		sources = append(sources, found...)
	}
	return sources, nil
}

func sourcesAt(path string) ([]source, error) {
	if path == stdinPath {
		return []source{{path: path, isPipe: true}}, nil
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []source{{path: path, size: info.Size(), isPipe: !info.Mode().IsRegular()}}, nil
	}
	sources, err := filesBelow(path)
	// The file being written comes first. Were it rotated while older ones are
	// read, its records would move to a name that is not in this list.
	slices.SortStableFunc(sources, func(a, b source) int { return b.modified.Compare(a.modified) })
	return sources, err
}

// filesBelow lists the regular files that are not hidden. It follows links to
// files and not to folders, so it cannot loop.
func filesBelow(dir string) ([]source, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var sources []source
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		if entry.IsDir() {
			below, err := filesBelow(path)
			if err != nil {
				return nil, err
			}
			sources = append(sources, below...)
			continue
		}
		info, err := os.Stat(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		if err == nil && info.Mode().IsRegular() {
			sources = append(sources, source{path: path, size: info.Size(), modified: info.ModTime(), inFolder: true})
		}
	}
	return sources, nil
}

// pathError drops the name of the system call, and keeps the path as text.
func pathError(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("%s: %w", terminal.Printable(failure.Path), failure.Err)
	}
	return err
}

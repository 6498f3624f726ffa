package page

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// WriteFile writes the page, for its owner alone. The file appears whole or not at all.
func WriteFile(path string, tree *agenttree.Tree) error {
	if err := replaceFile(path, tree); err != nil {
		return fmt.Errorf("writing the page %q: %w", path, err)
	}
	return nil
}

// Check finds now what would make WriteFile fail after a long run.
func Check(path string) error {
	file, err := createDraft(path)
	if err == nil {
		err = errors.Join(file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return fmt.Errorf("cannot write the page %q: %w", path, err)
	}
	return nil
}

// createDraft returns an empty file that may take the place of path.
func createDraft(path string) (*os.File, error) {
	switch info, err := os.Lstat(path); {
	case strings.HasPrefix(path, "-"):
		return nil, errors.New("it looks like a flag; name a file, like agents.html")
	case err == nil && info.IsDir():
		return nil, errors.New("it is a folder")
	// `tree --html otlp.jsonl` is an easy slip, and would destroy the telemetry.
	case err == nil && !strings.HasPrefix(strings.ToLower(filepath.Ext(path)), ".htm"):
		return nil, errors.New("the file exists and its name does not end in .html, so it is left as it is")
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".otelcol-codex-*")
	if err != nil {
		return nil, fmt.Errorf("folder %q: %w", filepath.Dir(path), errors.Unwrap(err)) // without the draft's name
	}
	return file, nil
}

func replaceFile(path string, tree *agenttree.Tree) error {
	file, err := createDraft(path)
	if err != nil {
		return err
	}
	writeErr := write(file, newEmbedded(tree))
	err = errors.Join(writeErr, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

package local

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// HomeVariable names the environment variable that moves the private folder.
const HomeVariable = "OTELCOL_CODEX_HOME"

// Home is the private folder of a built-in pipeline.
type Home string

// DefaultHome returns the user's private folder, which need not exist yet.
func DefaultHome() (Home, error) {
	if dir := os.Getenv(HomeVariable); dir != "" {
		return Home(dir), nil
	}
	if dir := os.Getenv("XDG_STATE_HOME"); dir != "" {
		return Home(filepath.Join(dir, "otelcol-codex")), nil
	}
	dir, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("finding a folder for state and output (set %s): %w", HomeVariable, err)
	}
	return Home(filepath.Join(dir, ".local", "state", "otelcol-codex")), nil
}

// Linked is the folder with the linked logs and spans, which `tree` reads.
func (h Home) Linked() string { return filepath.Join(string(h), "linked") }

// History is the file with the history.
func (h Home) History() string { return filepath.Join(string(h), "history.db") }

func (h Home) agentTraces() string { return filepath.Join(string(h), "agent-traces") }

func (h Home) state() string { return filepath.Join(string(h), "state") }

const outputName = "otlp.jsonl"

// Prepare creates the folders, for the owner alone. The file exporter would
// make its files readable by all, so the first ones are created here, and the
// folders guard those that rotation adds.
func (h Home) Prepare() error {
	for _, dir := range []string{h.state(), h.Linked(), h.agentTraces()} {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		if err := os.Chmod(dir, 0o700); err != nil {
			return err
		}
	}
	for _, dir := range []string{h.Linked(), h.agentTraces()} {
		if err := prepareOutput(filepath.Join(dir, outputName)); err != nil {
			return err
		}
	}
	return nil
}

// prepareOutput creates the file, or cuts off a last line that a crash left
// half written: the next export would be appended to it and be lost as well.
func prepareOutput(path string) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	block := make([]byte, 64<<10)
	end := info.Size()
	for end > 0 {
		start := max(0, end-int64(len(block)))
		if _, err = file.ReadAt(block[:end-start], start); err != nil {
			return err
		}
		if i := bytes.LastIndexByte(block[:end-start], '\n'); i >= 0 {
			end = start + int64(i) + 1
			break
		}
		end = start
	}
	if end == info.Size() {
		return nil
	}
	return file.Truncate(end)
}

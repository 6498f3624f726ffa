package local

import (
	"os"
	"strings"
	"time"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/history"
)

// A collector's secret keeps the machine's other users from writing to its history.
const (
	// SecretHeader carries that of the user's collector.
	SecretHeader = "otelcol-codex-secret"
	// runHeader carries that of a private one. It has another name, since a Codex under `wrap` sends both.
	runHeader = "otelcol-codex-run"
)

func (h Home) secret() string { return h.file("collector.secret") }

// Secret returns what the folder's collector asks of a sender. Until `setup` has run there is none.
func (h Home) Secret() (string, error) {
	text, err := os.ReadFile(h.secret())
	if history.IsAbsent(err) {
		return "", nil
	}
	return strings.TrimSpace(string(text)), err
}

// SecretWritten returns when SetSecret was last called, or the zero time.
func (h Home) SecretWritten() time.Time {
	info, err := os.Stat(h.secret())
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// SetSecret takes effect with a running collector's next request.
func (h Home) SetSecret(secret string) error {
	if err := h.Prepare(); err != nil {
		return err
	}
	return atomic.WriteFile(h.secret(), strings.NewReader(secret))
}

// RemoveSecret opens the collector to every local sender again.
func (h Home) RemoveSecret() error { return os.Remove(h.secret()) }

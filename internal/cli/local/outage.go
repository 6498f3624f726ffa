package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

// beginOutage reads since when no collector has run, before a new record can hide that time.
// The caller calls end once the collector listens, which notes the outage in the history.
func (h Home) beginOutage(ctx context.Context, stderr io.Writer) (end func()) {
	if !exists(h.History()) {
		return func() {}
	}
	store := h.NewStore(stderr)
	since, _ := store.LastAlive(ctx) // The collector reports a history that it cannot use.
	_ = store.Close()
	return func() {
		if since.IsZero() {
			return
		}
		addErr := store.AddOutage(ctx, since, time.Now())
		closeErr := store.Close()
		if err := errors.Join(addErr, closeErr); err != nil {
			fmt.Fprintln(stderr, "Warning: the time in which no collector ran is not noted:", terminal.Printable(err.Error()))
		}
	}
}

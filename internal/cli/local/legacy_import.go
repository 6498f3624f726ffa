package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// An earlier release kept its records as files, in the folder Home.Linked. This file imports them into the history.

// importInBackground only warns of a failure. The next start, or the next command, goes on with the import.
func (h Home) importInBackground(ctx context.Context, stderr io.Writer) {
	store := h.NewStore(stderr)
	importErr := h.importLinked(ctx, store, stderr)
	closeErr := store.Close()
	err := errors.Join(importErr, closeErr)
	if err != nil && ctx.Err() == nil {
		fmt.Fprintln(stderr, "Warning:", terminal.Printable(err.Error()))
	}
}

// importLinked is silent if there is nothing new to import.
func (h Home) importLinked(ctx context.Context, store *history.Store, stderr io.Writer) error {
	folder := terminal.Printable(h.Linked())
	imported, err := store.Import(ctx, h.Linked(), importProgress(folder, stderr))
	if err != nil {
		return fmt.Errorf("importing %s, which will go on at the next start: %w", folder, err)
	}
	if imported.Files == 0 {
		return nil
	}

	switch {
	case imported.Unreadable > 0:
		fmt.Fprintf(stderr, "Keep %s: only a part of it is imported.\n", folder)
	case imported.BrokenLines > 0:
		fmt.Fprintf(stderr, "Imported %s, and left it as it was. Lines that were cut off or unreadable: %d. "+
			"Their whole records are imported.\n", folder, imported.BrokenLines)
	default:
		fmt.Fprintf(stderr, "Imported %s, and left it as it was.\n", folder)
	}
	if exists(h.agentTraces()) {
		fmt.Fprintf(stderr, "%s is not imported. It can reach further back, so keep it if you want those spans for a backend.\n",
			terminal.Printable(h.agentTraces()))
	}
	return nil
}

const progressInterval = 2 * time.Second

// importProgress returns a function that prints how far an import is, once in progressInterval at most.
func importProgress(folder string, stderr io.Writer) func(doneBytes, totalBytes int64) {
	const megabyte = 1_000_000
	var shownAt time.Time
	return func(doneBytes, totalBytes int64) {
		if time.Since(shownAt) < progressInterval {
			return
		}
		shownAt = time.Now()
		done := doneBytes / megabyte
		total := (totalBytes + megabyte - 1) / megabyte
		fmt.Fprintf(stderr, "Importing %s into the history: %d of %d MB\n", folder, done, total)
	}
}

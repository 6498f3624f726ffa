package main

import (
	"bufio"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

func TestWatchShowsARunOfFailuresAndThenThatCodexWasKilled(t *testing.T) {
	codex, session := failingSession(t, 3)
	codex.Use(t)
	locks := filepath.Join(codex.Dir, "thread-writer-locks")
	require.NoError(t, os.Mkdir(locks, 0o700))
	lock, err := os.Create(filepath.Join(locks, session.Root+".lock"))
	require.NoError(t, err)
	require.NoError(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))

	ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
	watch := exec.CommandContext(ctx, collectortest.Binary(t), "tree", "--watch")
	watch.Env = append(os.Environ(), local.HomeVariable+"="+t.TempDir())
	stdout, err := watch.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watch.Start())
	t.Cleanup(func() {
		cancel()
		_ = watch.Wait() // It was killed.
	})
	lines := bufio.NewScanner(stdout)
	await := func(text string) {
		for !strings.Contains(lines.Text(), text) {
			require.True(t, lines.Scan(), "no line has %q", text)
		}
	}

	await("running, 3 failures in a row, asking the model")
	require.NoError(t, lock.Close())
	await("/root  incomplete")
}

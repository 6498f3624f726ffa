//go:build unix

package main

import (
	"context"
	"database/sql"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/history/historytest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// readOnlyUser runs the commands with no right to write in any folder of a test's, nor in a temporary one.
type readOnlyUser struct {
	t            *testing.T
	root, binary string
}

func newReadOnlyUser(t *testing.T) readOnlyUser {
	t.Helper()
	folder := t.TempDir()
	user := readOnlyUser{t: t, root: filepath.Dir(folder), binary: filepath.Join(folder, "otelcol-codex")}
	// The binary's own folder is closed to other users. A copy that this process wrote could be too busy to run.
	require.NoError(t, exec.CommandContext(t.Context(), "cp", collectortest.Binary(t), user.binary).Run())
	t.Cleanup(func() { user.setModes(0o755) })
	return user
}

func (u readOnlyUser) setModes(mode fs.FileMode) {
	require.NoError(u.t, filepath.WalkDir(u.root, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Chmod(path, mode)
	}))
}

func (u readOnlyUser) run(home local.Home, args ...string) (stdout, stderr string) {
	u.t.Helper()
	u.setModes(0o555)
	defer u.setModes(0o755)
	command := exec.CommandContext(u.t.Context(), u.binary, args...)
	command.Dir = u.root
	command.Env = append(os.Environ(), local.HomeVariable+"="+string(home), "TMPDIR="+u.root, "PATH=")
	if os.Getuid() == 0 {
		const nobody = 65534
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	var out, warnings strings.Builder
	command.Stdout = &out
	command.Stderr = &warnings
	err := command.Run()
	// With no collector, status fails even when all is well.
	if args[0] != "status" {
		require.NoError(u.t, err, "%s", &warnings)
	}
	return out.String(), warnings.String()
}

// holdOpen returns a connection that keeps what is written from now on in the history's log.
func holdOpen(t *testing.T, home local.Home) *sql.Conn {
	t.Helper()
	historytest.Record(t, home.History())
	pool, err := sql.Open("sqlite", home.History())
	require.NoError(t, err)
	connection, err := pool.Conn(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, connection.Close())
		assert.NoError(t, pool.Close())
	})
	_, err = connection.ExecContext(t.Context(), `PRAGMA busy_timeout = 10000; PRAGMA synchronous = off; SELECT * FROM state`)
	require.NoError(t, err)
	return connection
}

func keepWriting(t *testing.T, connection *sql.Conn) {
	var writer sync.WaitGroup
	writer.Go(func() {
		for t.Context().Err() == nil {
			_, err := connection.ExecContext(context.WithoutCancel(t.Context()), `UPDATE state SET revision = revision + 1`)
			if err != nil {
				t.Error(err)
				return
			}
			time.Sleep(time.Millisecond)
		}
	})
	t.Cleanup(writer.Wait)
}

func TestTheCommandsAnswerWhenThePrivateFolderCannotBeWritten(t *testing.T) {
	user := newReadOnlyUser(t)
	capture.LoadHome(t, "0.177.4/service-kept-v2").Use(t)
	store := func(home local.Home) local.Home {
		historytest.Record(t, home.History(), capture.Case(t, "default-model")...)
		return home
	}
	newHome := func() local.Home { return local.Home(t.TempDir()) }
	// What a kill leaves is a log that has the records, with or without the shared file.
	killed := func(endings ...string) local.Home {
		running, left := newHome(), newHome()
		holdOpen(t, running)
		store(running)
		for _, ending := range endings {
			require.NoError(t, exec.CommandContext(t.Context(), "cp", running.History()+ending, string(left)).Run())
		}
		return left
	}
	busy := newHome()
	writer := holdOpen(t, busy)
	store(busy)
	keepWriting(t, writer)

	withStored, withNone := store(newHome()), newHome()
	require.NotEqual(t, output(t, withStored, "usage", "--csv"), output(t, withNone, "usage", "--csv"))
	for name, test := range map[string]struct{ readOnly, writable local.Home }{
		"a history at rest":            {store(newHome()), withStored},
		"a history being written":      {busy, withStored},
		"a killed writer's":            {killed("", "-wal", "-shm"), withStored},
		"a log with no shared file":    {killed("", "-wal"), withStored},
		"an empty folder":              {newHome(), withNone},
		"a folder that cannot be made": {local.Home(filepath.Join(t.TempDir(), "new")), withNone},
		"a folder below a file":        {local.Home(filepath.Join(user.binary, "new")), withNone},
	} {
		for _, args := range [][]string{{"usage", "--csv"}, {"tree", "--json"}, {"show", "/root"}, {"verify"}} {
			stdout, stderr := user.run(test.readOnly, args...)
			assert.Equal(t, string(output(t, test.writable, args...)), stdout, "%s, %s", name, args)
			assert.Regexp(t, `^Warning: What is new is counted but not kept.*\n$`, stderr, name)
		}
		stdout, _ := user.run(test.readOnly, "status")
		assert.Contains(t, stdout, "Plan (", name)
	}
}

func TestAnEarlierReleasesHistoryIsReadWithoutBeingWritten(t *testing.T) {
	user := newReadOnlyUser(t)
	unpack := func() local.Home {
		home := local.Home(t.TempDir())
		sample := filepath.Join(collectortest.Root(), "internal", "history", "testdata", "version3.db.gz")
		stored, err := exec.CommandContext(t.Context(), "gzip", "-dc", sample).Output()
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(home.History(), stored, 0o600))
		return home
	}
	stdout, _ := user.run(unpack(), "tree", "--json")
	assert.JSONEq(t, string(output(t, unpack(), "tree", "--json")), stdout)
}

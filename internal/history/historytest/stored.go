package historytest

import (
	"database/sql"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"
)

// Stored returns the bytes of every file in a folder that has a history, and the history's records unpacked.
func Stored(tb testing.TB, history string) string {
	tb.Helper()
	var all []byte
	require.NoError(tb, filepath.WalkDir(filepath.Dir(history), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		all = append(all, content...)
		return err
	}))
	database, err := sql.Open("sqlite", history)
	require.NoError(tb, err)
	defer func() { require.NoError(tb, database.Close()) }()
	var packed []byte
	require.NoError(tb, database.QueryRowContext(tb.Context(),
		`SELECT unhex(group_concat(hex(logs) || hex(spans) || hex(transcripts), '')) FROM chunk`).Scan(&packed))
	require.NotEmpty(tb, packed)
	unpacker, err := zstd.NewReader(nil)
	require.NoError(tb, err)
	defer unpacker.Close()
	all, err = unpacker.DecodeAll(packed, all)
	require.NoError(tb, err)
	return string(all)
}

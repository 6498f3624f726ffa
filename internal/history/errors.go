package history

import (
	"errors"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// This file tells the failures of a database apart, since the Store answers each in its own way.

// errNoPlace reports that the history's folder, its lock, its file or its tables cannot be made.
var errNoPlace = errors.New("there is no place for it")

// isReadOnly reports that the history may not be written. A full disk under a history that opens is not that:
// it can pass, and a copy would not get the telemetry that comes then.
func isReadOnly(err error) bool {
	code := primaryCode(err)
	return code == sqlite3.SQLITE_READONLY || code == sqlite3.SQLITE_CANTOPEN || errors.Is(err, errNoPlace)
}

// IsAbsent reports an error that proves that there is no file at a path, also where a file stands in for one of its folders.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// errDamaged reports stored records that cannot be decoded, which SQLite cannot notice.
var errDamaged = errors.New("stored records are damaged")

// resultCode returns SQLite's extended code, or 0 for any other error.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

// primaryCode returns the general kind of SQLite's error, which is the low byte of its extended code.
func primaryCode(err error) int { return resultCode(err) & 0xff }

func isDamage(err error) bool {
	code := primaryCode(err)
	return code == sqlite3.SQLITE_CORRUPT || code == sqlite3.SQLITE_NOTADB || errors.Is(err, errDamaged)
}

// lacksRoom reports a write that a full disk, a quota or a limit on the size of files has refused.
func lacksRoom(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_FULL || code == sqlite3.SQLITE_IOERR_WRITE
}

// lacksRoomToShare reports that SQLite could not make the file through which processes share a database.
func lacksRoomToShare(err error) bool {
	code := resultCode(err)
	return code == sqlite3.SQLITE_IOERR_SHMOPEN || code == sqlite3.SQLITE_IOERR_SHMSIZE
}

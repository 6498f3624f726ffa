package filestorageextension

import (
	"errors"
	"io/fs"
	"os"
)

// The name of each of an owner's files is that of its database, with these suffixes.
const (
	logSuffix    = ".wal"
	oldLogSuffix = ".wal.old"
	// receiptSuffix follows the name of a log.
	receiptSuffix = ".receipt"
	// damagedSuffix follows the name of a file that is set aside. Only the latest of each name is kept.
	damagedSuffix = ".damaged"
	// lostSuffix names an empty file whose time is that at which the owner last lost its state.
	// An empty file takes no room, so a full disk allows it.
	lostSuffix = ".lost"
)

// logPaths returns where a database's logs are, the older first.
func logPaths(databasePath string) []string {
	return []string{databasePath + oldLogSuffix, databasePath + logSuffix}
}

// isGone reports whether a file is missing. It looks up the name alone, unlike os.Stat: once a file's times have
// been read, Linux updates them at the next write, and the sync of that write must store them too.
func isGone(path string) bool {
	_, err := os.Readlink(path)
	return errors.Is(err, fs.ErrNotExist)
}

// isEmpty is also true of a file that cannot be found.
func isEmpty(path string) bool {
	info, err := os.Stat(path)
	return err != nil || info.Size() == 0
}

// remove is os.Remove, for which a missing file is no error.
func remove(path string) error {
	return unlessMissing(os.Remove(path))
}

// unlessMissing returns err, or nil if err says that a file is missing.
func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// syncFolder stores the names in a folder for good, as far as the system can: Windows syncs no folder.
func syncFolder(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	_ = folder.Sync()
	_ = folder.Close()
}

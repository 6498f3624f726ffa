package codexhome

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

// openMovable adds FILE_SHARE_DELETE to what os.Open asks for. Without it, nobody can rename or delete the file while it is open.
func openMovable(path string, _ int) (*os.File, error) {
	const sharing = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	handle, err := windows.CreateFile(name, windows.GENERIC_READ, sharing, nil,
		windows.OPEN_EXISTING, windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

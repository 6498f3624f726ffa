package wrap

import "os"

// isBeingWritten reports whether a reader of the file may wait for more.
func isBeingWritten(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeNamedPipe != 0
}

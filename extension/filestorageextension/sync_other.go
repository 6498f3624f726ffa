//go:build !linux

package filestorageextension

import "os"

func syncData(file *os.File) error { return file.Sync() }

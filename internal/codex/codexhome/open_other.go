//go:build !windows

package codexhome

import "os"

func openMovable(path string, flags int) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|flags, 0)
}

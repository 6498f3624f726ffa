//go:build !linux && !darwin

package codexhome

import "io/fs"

// stateOfLock has no way to look at a lock here without taking it.
func stateOfLock(string, fs.FileInfo) lockState { return lockUnknown }

package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// An unrecorded run that goes on has a lease: an empty file beside the list, whose time of modification is all that it says.
// If the run is killed, the lease runs out, and the thread's later turns are recorded again.

// leaseTime is how long a run counts as going on after it has last said so.
const leaseTime = 2 * time.Second

// lease returns the path for the run that began at a time.
func (l UnrecordedList) lease(from time.Time) string { return fmt.Sprintf("%s.%d", l, from.UnixNano()) }

func (l UnrecordedList) renewLease(from time.Time) error {
	if err := os.MkdirAll(filepath.Dir(string(l)), 0o700); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(l.lease(from), nil, 0o600), os.Chtimes(l.lease(from), time.Time{}, time.Now()))
}

// leases returns until when each holds, by its path.
func (l UnrecordedList) leases() map[string]time.Time {
	leases := map[string]time.Time{}
	folder := filepath.Dir(string(l))
	entries, _ := os.ReadDir(folder) // With no folder there are none.
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if !strings.HasPrefix(path, string(l)+".") {
			continue
		}
		if info, err := entry.Info(); err == nil {
			leases[path] = info.ModTime().Add(leaseTime)
		}
	}
	return leases
}

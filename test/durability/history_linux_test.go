package durability

import (
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestHistoryWaitsOutAFullDisk(t *testing.T) {
	l := newLaptop(t).start()
	runs := l.sendRuns(1)
	l.limitFiles(64 << 10) // which leaves room for the collector's log
	runs = append(runs, l.sendRuns(5)...)
	l.await("the failure is reported", func() bool { return strings.Contains(l.Output(), "The history cannot be written") })
	l.limitFiles(unix.RLIM_INFINITY)
	l.await("the disk is used again", func() bool { return strings.Contains(l.Output(), "The history is being written again") })
	l.Kill()
	l.requireWhole(runs...)
}

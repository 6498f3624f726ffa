package codexhome

import (
	"io/fs"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// firstNamespace is the fixed name of the process namespace from which all others can be seen.
const firstNamespace = "pid:[4026531836]"

// sharedSystems are the file systems on which another machine may hold a lock.
var sharedSystems = []uint32{
	unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
	unix.V9FS_MAGIC, unix.FUSE_SUPER_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC,
}

func stateOfLock(path string, info fs.FileInfo) lockState {
	// The kernel gives its list in pieces, and can skip a lock when another is freed between two. So absence is checked twice.
	for range 2 {
		locks, err := os.ReadFile("/proc/locks")
		if err != nil {
			return lockUnknown
		}
		// A line names its file as MAJOR:MINOR:INODE. On Btrfs and overlays, the device is not the one that stat gives.
		inode := strconv.FormatUint(info.Sys().(*syscall.Stat_t).Ino, 10)
		if strings.Contains(string(locks), ":"+inode+" ") {
			return lockHeld
		}
	}
	if !seesAllLocks(path) {
		return lockUnseen
	}
	return lockFree
}

func seesAllLocks(path string) bool {
	namespace, err := os.Readlink("/proc/self/ns/pid")
	if err != nil || namespace != firstNamespace {
		return false
	}
	var system unix.Statfs_t
	return unix.Statfs(path, &system) == nil && !slices.Contains(sharedSystems, uint32(system.Type))
}

package project

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
)

// machine is what it takes to find a folder by the path that Codex wrote.
// Windows and WSL can share a home of Codex's, and each other's files.
type machine struct {
	isWindows bool
	// drives is the folder in which WSL has Windows's drives.
	drives string
	// distribution is the name of this WSL, if it is one.
	distribution string
}

// automountRoot matches the setting in wsl.conf that moves the drives.
var automountRoot = regexp.MustCompile(`(?m)^\s*root\s*=\s*"?(/[^"\s]*)`)

var thisMachine = sync.OnceValue(func() machine {
	m := machine{isWindows: runtime.GOOS == "windows", drives: "/mnt", distribution: os.Getenv("WSL_DISTRO_NAME")}
	setting := automountRoot.FindStringSubmatch(readSmallFile("/etc/wsl.conf"))
	if setting != nil {
		m.drives = setting[1]
	}
	return m
})

var (
	// onDrive matches C:\PATH, onMountedDrive /mnt/c/PATH, and inWSL \\wsl.localhost\DISTRIBUTION\PATH.
	onDrive        = regexp.MustCompile(`(?s)\A([A-Za-z]):(?:[\\/](.*))?\z`)
	onMountedDrive = regexp.MustCompile(`(?s)\A/mnt/([a-z])(?:/(.*))?\z`)
	inWSL          = regexp.MustCompile(`(?is)\A[\\/]{2}wsl(?:\$|\.localhost)[\\/]([^\\/]+)[\\/]?(.*)\z`)
)

// spell returns the one way in which this machine writes a path. A path that it has no way to reach stays as it is.
func (m machine) spell(path string) string {
	path = withoutVerbatimPrefix(path)
	drive, rest := splitDrive(path)
	if m.isWindows && drive != "" {
		return strings.ToUpper(drive) + `:\` + strings.ReplaceAll(rest, "/", `\`)
	}
	if drive != "" {
		mount := filepath.Join(m.drives, drive)
		if _, err := os.Stat(mount); err == nil {
			return inTrueCase(mount, Key(rest).elements())
		}
	}
	wsl := inWSL.FindStringSubmatch(path)
	switch {
	case wsl != nil && m.isWindows:
		return `\\wsl.localhost\` + wsl[1] + `\` + strings.ReplaceAll(wsl[2], "/", `\`)
	case wsl != nil && (m.distribution == "" || strings.EqualFold(wsl[1], m.distribution)):
		// A service in WSL is not told the distribution's name.
		return "/" + strings.ReplaceAll(wsl[2], `\`, "/")
	}
	return path
}

// withoutVerbatimPrefix takes off the \\?\ that Codex on Windows puts before some paths and not before others.
func withoutVerbatimPrefix(path string) string {
	if share, isShare := strings.CutPrefix(path, `\\?\UNC\`); isShare {
		return `\\` + share
	}
	return strings.TrimPrefix(path, `\\?\`)
}

// splitDrive returns the letter of a path on one of Windows's drives, in lower case, and the rest. It returns no letter for any other path.
func splitDrive(path string) (drive, rest string) {
	match := onDrive.FindStringSubmatch(path)
	if match == nil {
		match = onMountedDrive.FindStringSubmatch(path)
	}
	if match == nil {
		return "", path
	}
	return strings.ToLower(match[1]), match[2]
}

// inTrueCase joins names to a folder as the disk writes them, since Windows takes a name in any case.
func inTrueCase(folder string, names []string) string {
	for _, name := range names {
		entries, _ := os.ReadDir(folder) // The rest of a path that is gone stays as it was written.
		i := slices.IndexFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == name })
		if i < 0 {
			i = slices.IndexFunc(entries, func(entry os.DirEntry) bool { return strings.EqualFold(entry.Name(), name) })
		}
		if i >= 0 {
			name = entries[i].Name()
		}
		folder = filepath.Join(folder, name)
	}
	return folder
}

// isWithin reports whether a path is a folder or lies below it, on whichever system the two were written.
func isWithin(path, folder string) bool {
	inner := comparableNames(path)
	outer := comparableNames(folder)
	return len(outer) > 0 && len(inner) >= len(outer) && slices.Equal(inner[:len(outer)], outer)
}

func comparableNames(path string) []string {
	drive, rest := splitDrive(withoutVerbatimPrefix(path))
	if drive != "" {
		rest = drive + ":/" + strings.ToLower(rest)
	}
	return Key(filepath.Clean(rest)).elements()
}

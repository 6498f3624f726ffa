package setup

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/natefinch/atomic"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// program is this binary, as a service can find it at each login.
//
// A binary on the user's PATH is run by its name there, which outlasts an upgrade. Any other may soon be gone:
// npx keeps it in a cache, and npm and archives have a version in their paths. So a service runs a copy of that.
// Each copy is in a folder named by its hash, so a new one never changes what a service has been given.
type program struct {
	// path is what the service runs. It is absolute.
	path string
	// original is the file that path is a copy of. It is empty if path is on the user's PATH.
	original string
}

const nameOfCopy = "otelcol-codex"

// ownProgram only reads. The home must be absolute.
func ownProgram(home local.Home) (program, error) {
	running, err := os.Executable()
	if err != nil {
		return program{}, err
	}
	onPath, err := exec.LookPath(filepath.Base(os.Args[0]))
	if err == nil && codexhome.Same(onPath, running) {
		return program{path: onPath}, nil
	}
	hash, err := hashOfFile(running)
	if err != nil {
		return program{}, err
	}
	return program{path: filepath.Join(home.Programs(), hash, nameOfCopy), original: running}, nil
}

func hashOfFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close() //nolint:errcheck // only read
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return "", err
	}
	return hex.EncodeToString(hash.Sum(nil)[:8]), nil
}

func (p program) isCopy() bool { return p.original != "" }

// isAt reports whether a file is this binary, or the copy of it.
func (p program) isAt(path string) bool {
	return codexhome.Same(path, p.path) || codexhome.Same(path, p.original)
}

// provide makes the copy, if one is needed and is not there yet.
func (p program) provide() error {
	if _, err := exec.LookPath(p.path); err == nil || !p.isCopy() {
		return nil
	}
	original, err := os.Open(p.original)
	if err != nil {
		return err
	}
	defer original.Close() //nolint:errcheck // only read
	if err := os.MkdirAll(filepath.Dir(p.path), 0o700); err != nil {
		return err
	}
	if err := atomic.WriteFile(p.path, original); err != nil {
		return fmt.Errorf("copying this program for the service: %w", err)
	}
	return os.Chmod(p.path, 0o700)
}

// folderOfCopy matches what hashOfFile returns.
var folderOfCopy = regexp.MustCompile(`^[0-9a-f]{16}$`)

// removeUnusedCopies deletes each copy that no service runs, and nothing else. A copy that stays only takes room.
func removeUnusedCopies(home local.Home) {
	inUse, isKnown := foldersInUse(home)
	if !isKnown {
		return
	}
	folders, _ := os.ReadDir(home.Programs())
	for _, folder := range folders {
		if folderOfCopy.MatchString(folder.Name()) && !slices.Contains(inUse, folder.Name()) {
			_ = os.Remove(filepath.Join(home.Programs(), folder.Name(), nameOfCopy))
			_ = os.Remove(filepath.Join(home.Programs(), folder.Name()))
		}
	}
}

// foldersInUse returns the name of the folder that each installed service's program is in.
func foldersInUse(home local.Home) (names []string, isKnown bool) {
	for _, r := range []role{collectorRole, guardRole} {
		s, err := r.service(home)
		if err != nil {
			return nil, false
		}
		if !s.IsInstalled() {
			continue
		}
		command := s.Command()
		if len(command) == 0 {
			return nil, false
		}
		names = append(names, filepath.Base(filepath.Dir(command[0])))
	}
	return names, true
}

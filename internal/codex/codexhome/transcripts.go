package codexhome

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Transcript is one file of a thread's.
type Transcript string

// threadInName matches as in rollout-2026-01-31T09-00-00-THREAD.jsonl. A revert adds an ID after it, and a copy anything.
var threadInName = regexp.MustCompile(`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`)

// Thread is the one in its name, or empty.
func (t Transcript) Thread() lineage.AgentID {
	return lineage.AgentID(threadInName.FindString(filepath.Base(string(t))))
}

// Name is the same wherever Codex moves it, and whether or not it is compressed.
func (t Transcript) Name() string {
	return strings.TrimSuffix(filepath.Base(string(t)), ".zst")
}

// IsCompressed reports a file that can only be read from its start.
func (t Transcript) IsCompressed() bool { return filepath.Ext(string(t)) != ".jsonl" }

// sessionsFolder has the transcripts that are not archived, in a folder for each day.
const sessionsFolder = "sessions"

var folders = []string{"archived_sessions", sessionsFolder}

// maxDepth is how many folders deep transcripts are looked for. Codex's are three deep, and a link may lead in a circle.
const maxDepth = 6

// Transcripts lists those in a home, the archived ones first and then by age, and the folders that cannot be read.
func Transcripts(home string) (found []Transcript, faults []error) {
	var list func(folder string, depth int)
	list = func(folder string, depth int) {
		entries, err := os.ReadDir(folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			faults = append(faults, err)
		}
		for _, entry := range entries {
			name := entry.Name()
			path := folder + string(os.PathSeparator) + name
			switch {
			case strings.HasPrefix(name, "."), leadsToSpecial(path, entry):
			case strings.HasSuffix(name, ".jsonl"), strings.HasSuffix(name, ".jsonl.zst"), strings.HasSuffix(name, ".jsonl.gz"):
				found = append(found, Transcript(path))
			case depth < maxDepth && leadsToFolder(path, entry):
				list(path, depth+1)
			}
		}
	}
	for _, folder := range folders {
		list(filepath.Join(home, folder), 0)
	}
	return found, faults
}

// HasTranscripts reports whether a home has a folder for them.
func HasTranscripts(home string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return isFolder(filepath.Join(home, folder)) })
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func leadsToSpecial(path string, entry fs.DirEntry) bool {
	if entry.Type() != fs.ModeSymlink {
		return isSpecial(entry.Type())
	}
	info, err := os.Stat(path)
	return err == nil && isSpecial(info.Mode())
}

// leadsToFolder reports whether an entry is a folder, or a link to one.
func leadsToFolder(path string, entry fs.DirEntry) bool {
	if entry.IsDir() {
		return true
	}
	return entry.Type() == fs.ModeSymlink && isFolder(path)
}

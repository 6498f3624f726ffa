package codexhome

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// copyNumber is what file managers and syncing programs add to the name of a copy.
var copyNumber = regexp.MustCompile(` \(\d+\)\.jsonl`)

// OriginalName is Name, and is also the same for a copy such as "… (1).jsonl".
func (t Transcript) OriginalName() string {
	return copyNumber.ReplaceAllLiteralString(t.Name(), ".jsonl")
}

// HasOriginal reports a compressed file beside the one that it was made from. Codex deletes that last.
func (t Transcript) HasOriginal() bool {
	if !t.IsCompressed() {
		return false
	}
	info, err := os.Stat(strings.TrimSuffix(string(t), filepath.Ext(string(t))))
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

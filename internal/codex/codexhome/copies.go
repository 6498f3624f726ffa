package codexhome

import (
	"os"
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
	original, isCompressed := strings.CutSuffix(string(t), ".zst")
	if !isCompressed {
		return false
	}
	info, err := os.Stat(original)
	return err == nil && info.Mode().IsRegular() && info.Size() > 0
}

package codexhome

import (
	"os"
	"path/filepath"
	"time"
)

// LoginChanged returns when a home's login was last made or renewed, or the zero time if no file has it. The file is not opened.
func LoginChanged(home string) time.Time {
	info, err := os.Stat(filepath.Join(home, "auth.json"))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

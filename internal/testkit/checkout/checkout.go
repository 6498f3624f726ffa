// Package checkout finds the repository's files for tests.
package checkout

import (
	"os"
	"path/filepath"
)

// root is found before a test can leave its package's folder. Source paths are no help under -trimpath.
var root = findRoot()

func findRoot() string {
	dir, _ := os.Getwd() // on an error, the files are reported as missing
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
	}
	return dir
}

// Root returns the folder of the checkout.
func Root() string { return root }

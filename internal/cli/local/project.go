package local

import (
	"os"
	"path/filepath"
	"strings"
)

// Project is the value of --project: a name, or a path such as "." that ends in one.
type Project string

func (p *Project) String() string { return string(*p) }

// Type implements pflag.Value.
func (*Project) Type() string { return "name" }

// Set implements pflag.Value.
func (p *Project) Set(text string) error {
	if text == "." || text == ".." || strings.ContainsAny(text, "/"+string(os.PathSeparator)) {
		path, err := filepath.Abs(text)
		if err != nil {
			return err
		}
		text = filepath.Base(path)
	}
	*p = Project(text)
	return nil
}

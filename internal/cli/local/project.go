package local

import (
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/project"
)

// Project is the value of --project: a name, or the project of a folder such as ".".
type Project struct{ project.Key }

func (p *Project) String() string { return string(p.Key) }

// Type implements pflag.Value.
func (*Project) Type() string { return "name" }

// Set implements pflag.Value. A name can have a slash too, as in acme/api.
func (p *Project) Set(text string) error {
	p.Key = project.Key(text)
	first, _, hasSlash := strings.Cut(filepath.ToSlash(text), "/")
	isSpelledAsPath := first == "." || first == ".." || p.IsPath()
	if isSpelledAsPath || (hasSlash && exists(text)) {
		folder, err := filepath.Abs(text)
		if err != nil {
			return err
		}
		p.Key = new(project.Locator).Of(folder)
	}
	return nil
}

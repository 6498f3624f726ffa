package local

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
)

// CodexHomes is the flag --codex-home. The zero value stands for the home that Codex would use in this shell.
type CodexHomes struct{ given []string }

// Register adds the flag to a command.
func (c *CodexHomes) Register(command *cobra.Command) {
	command.Flags().Var(c, "codex-home", "show the sessions of Codex's home `DIR`; can be repeated (default $CODEX_HOME, or ~/.codex)")
}

func (c *CodexHomes) String() string { return strings.Join(c.given, ", ") }

// Type implements pflag.Value.
func (*CodexHomes) Type() string { return "DIR" }

// Set implements pflag.Value.
func (c *CodexHomes) Set(dir string) error {
	if dir == "" {
		return errors.New("name a folder, such as ~/.codex")
	}
	c.given = append(c.given, dir)
	return nil
}

// IsSet reports whether the user named any.
func (c CodexHomes) IsSet() bool { return len(c.given) > 0 }

// check finds a mistyped home, which would leave its sessions out in silence. One that is gone is fine if the history knows it.
func (c CodexHomes) check(known []string) error {
	for _, dir := range c.given {
		if slices.Contains(known, codexhome.Resolve(dir)) {
			continue
		}
		if err := codexhome.Check(dir); err != nil {
			return fmt.Errorf("--codex-home %s: %w", terminal.Printable(dir), err)
		}
	}
	return nil
}

// Dirs returns the homes, each once and by its true path. It is empty only for a user who has no home folder.
func (c CodexHomes) Dirs() (dirs []string) {
	named := c.given
	if !c.IsSet() && codexhome.Dir() != "" {
		named = []string{codexhome.Dir()}
	}
	for _, dir := range named {
		dir = codexhome.Resolve(dir)
		if !slices.ContainsFunc(dirs, func(other string) bool { return codexhome.Same(dir, other) }) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

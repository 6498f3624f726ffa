package launch

import (
	"slices"
	"strings"
)

// firstTurnFlags are about a run's start, and are left out of its continuation.
var firstTurnFlags = []string{"-i", "--image", "--last", "--all", "--include-non-interactive", "--worktree"}

// Resume returns the command line that continues a session of this command,
// with the same flags. It returns nil if there is none.
func (c Command) Resume(session string) []string {
	if c.hasAny([]string{"--ephemeral"}) || (c.Frontend() != FrontendExec && c.Frontend() != FrontendTUI) {
		return nil
	}
	line, lacksExec := slices.Clone(c.program), c.Frontend() == FrontendExec
	// Each flag stays on its side of exec: some are known only before it, and some only after.
	for words, isFlag := range c.arguments() {
		switch name, _, _ := strings.Cut(words[0], "="); {
		case words[0] == "review":
			return nil
		case !isFlag && lacksExec:
			line, lacksExec = append(line, "exec"), false
		case isFlag && !slices.Contains(firstTurnFlags, name):
			line = append(line, words...)
		}
	}
	if line = append(line, "resume", session); c.Frontend() == FrontendExec {
		return append(line, "Continue.")
	}
	return line
}

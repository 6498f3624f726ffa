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
	continuation := []string{"resume", session}
	switch positionals, _ := c.split(); {
	case c.hasAny([]string{"--ephemeral"}), slices.Contains(positionals, "review"):
		return nil
	case c.Frontend() == FrontendExec:
		continuation = append(continuation, "Continue.")
	case c.Frontend() != FrontendTUI:
		return nil
	}
	line := slices.Clone(c.program)
	if c.Frontend() == FrontendExec {
		line = append(line, "exec")
	}
	_, flags := c.split()
	for _, flag := range flags {
		if name, _, _ := strings.Cut(flag[0], "="); !slices.Contains(firstTurnFlags, name) {
			line = append(line, flag...)
		}
	}
	return append(line, continuation...)
}

package launch

import "slices"

// firstTurnFlags are about a run's start, and are left out of its continuation.
var firstTurnFlags = []string{"-i", "--image", "--last", "--all", "--include-non-interactive", "--worktree"}

// IsResumable reports whether the command's sessions can be continued from a command line.
func (c Command) IsResumable() bool {
	for words, isFlag := range c.arguments() {
		if !isFlag && words[0] == "review" {
			return false
		}
	}
	keepsSession := !c.hasAny([]string{"--ephemeral"})
	return keepsSession && (c.Frontend() == FrontendExec || c.Frontend() == FrontendTUI)
}

// Resume returns the command line that continues a session of this command, with the same flags and without the prompt.
// It returns nil if there is none, or if a flag's value cannot be told from the prompt.
func (c Command) Resume(session string) []string {
	if !c.IsResumable() || c.isAmbiguous() {
		return nil
	}
	line := slices.Clone(c.program)
	// Each flag stays on its side of exec: some are known only before it, and some only after.
	lacksExec := c.Frontend() == FrontendExec
	for words, isFlag := range c.arguments() {
		switch {
		case !isFlag && lacksExec:
			line = append(line, "exec")
			lacksExec = false
		case isFlag && !slices.Contains(firstTurnFlags, flagName(words[0])):
			line = append(line, words...)
		}
	}
	line = append(line, "resume", session)
	if c.Frontend() == FrontendExec {
		line = append(line, "Continue.")
	}
	return line
}

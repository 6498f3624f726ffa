package launch

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// arity is how many of the following words a flag takes.
type arity int

const (
	unknownArity arity = iota
	noValue
	oneValue
)

// The flags of the releases that are tested. LearnFlags finds those of any other.
var (
	valueFlags = []string{
		"-c", "--config", "--enable", "--disable", "-i", "--image", "-m", "--model", "--local-provider",
		"-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
		"-o", "--output-last-message", "--output-schema", "--color", "--thread-source", "--cyber-access-program",
		"--remote", "--remote-auth-token-env", "--env",
	}
	switchFlags = []string{
		"--strict-config", "--oss", "--approve-for-me", "--dangerously-bypass-approvals-and-sandbox", "--yolo",
		"--dangerously-bypass-hook-trust", "--worktree", "--search", "--no-alt-screen", noDaemonFlag, "--cloud",
		"--skip-git-repo-check", "--trust", "--ephemeral", "--ignore-user-config", "--ignore-rules", "--json", "--experimental-json",
		"--last", "--all", "--include-non-interactive", "-h", "--help", "-V", "--version",
	}
)

func isFlag(word string) bool { return strings.HasPrefix(word, "-") && word != "-" }

// flagName leaves out a value that is attached, as in --model=gpt and -mgpt.
func flagName(word string) string {
	if strings.HasPrefix(word, "--") {
		name, _, _ := strings.Cut(word, "=")
		return name
	}
	return word[:min(len(word), len("-m"))]
}

func (c Command) arityOf(flag string) arity {
	switch {
	case flagName(flag) != flag, slices.Contains(switchFlags, flag):
		return noValue
	case slices.Contains(valueFlags, flag):
		return oneValue
	}
	return c.learned[flag]
}

// isAmbiguous reports a word that may be the value of an unknown flag, or else a prompt or a subcommand.
func (c Command) isAmbiguous() bool {
	followsUnknownFlag := false
	for words, isFlag := range c.arguments() {
		if followsUnknownFlag && !isFlag {
			return true
		}
		followsUnknownFlag = isFlag && c.arityOf(words[0]) == unknownArity
	}
	return false
}

// LearnFlags returns the command with what Codex's own help says of its flags. It asks only if the command line leaves a doubt.
func (c Command) LearnFlags(ctx context.Context) Command {
	if c.foreign || c.IsScript() || !c.isAmbiguous() {
		return c
	}
	c.learned = map[string]arity{}
	for _, args := range [][]string{{"--help"}, {"exec", "--help"}} {
		question, cancel := c.question(ctx, args...)
		help, _ := question.Output() // With no help, the flags stay unknown.
		cancel()
		maps.Copy(c.learned, flagsInHelp(string(help)))
	}
	return c
}

// helpEntry matches a line such as "  -m, --model <MODEL>". A description is indented further.
// It leaves out a flag whose value is optional or repeats, since such a flag takes no fixed number of words.
var helpEntry = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( <[^>\n]+>)?(?:\r?$| {2})`)

func flagsInHelp(help string) map[string]arity {
	flags := map[string]arity{}
	for _, entry := range helpEntry.FindAllStringSubmatch(help, -1) {
		short := entry[1]
		long := entry[2]
		value := entry[3]
		flags[long] = noValue
		if value != "" {
			flags[long] = oneValue
		}
		if short != "" {
			flags[short] = flags[long]
		}
	}
	return flags
}

// Model names the model that the command line asks for, if any.
func (c Command) Model() string {
	model, _ := c.lastFlag("-m", "--model")
	return model
}

// configFlags returns the command's own -c flags, with their values.
func (c Command) configFlags() (flags []string) {
	for words, isFlag := range c.arguments() {
		if name := flagName(words[0]); isFlag && (name == "-c" || name == "--config") {
			flags = append(flags, words...)
		}
	}
	return flags
}

// Package launch knows how Codex is started and configured: its command line,
// its config.toml and the variables that it reads.
package launch

import (
	"context"
	"io"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Frontend is the way in which a command line runs agents.
type Frontend int

// The frontends.
const (
	// FrontendTUI is the terminal interface, which by default hands its work to a shared server.
	FrontendTUI Frontend = iota
	// FrontendExec runs one task and exits: exec and review.
	FrontendExec
	// FrontendServer runs agents for a client: app-server and mcp-server.
	FrontendServer
	// FrontendNone runs no agent in its own process, like `login`, `app` or `--remote`.
	FrontendNone
	// FrontendForeign is another program, which Codex's flags would break.
	FrontendForeign
)

const (
	noDaemonFlag = "--no-daemon"
	// maxScriptBytes is how much of a program is read to tell whether it starts Codex.
	maxScriptBytes = 64 << 10
)

var (
	// programName matches codex, codex.exe, codex-x86_64-… and npx's codex@VERSION.
	programName = regexp.MustCompile(`^codex([-.@]\S*)?$`)
	// passesArguments matches "$@" and its other spellings.
	passesArguments   = regexp.MustCompile(`\$\{?[@*]`)
	assignment        = regexp.MustCompile(`^[-\w]+=`)
	execCommands      = []string{"exec", "e", "review"}
	serverCommands    = []string{"app-server", "mcp-server"}
	agentlessCommands = []string{
		"app", "agents", "login", "logout", "mcp", "plugin", "remote-control", "completion", "update", "doctor",
		"sandbox", "debug", "apply", "a", "queue", "archive", "delete", "unarchive", "migrate-rollouts",
		"migrate-nfs-db", "cloud", "exec-server", "features", "help",
	}
	// agentlessWords send the work elsewhere, or ask for none.
	agentlessWords       = []string{"--remote", "--cloud", "-h", "--help", "-V", "--version"}
	agentlessServerWords = []string{"daemon", "proxy", "generate-ts", "generate-json-schema"}
)

// Command is a command line that starts Codex.
type Command struct {
	// program ends with Codex's own name, which may follow a launcher's, like npx.
	program []string
	// words are Codex's arguments up to any "--", and rest are those from it on.
	words, rest []string
	foreign     bool
	// learned has the flags that LearnFlags found.
	learned map[string]arity
}

// Parse reads a command line, which must not be empty.
func Parse(argv []string) Command {
	start := 1 + slices.IndexFunc(argv, namesCodex)
	if strings.Contains(filepath.Base(argv[0]), "codex") || (start == 0 && leadsToCodex(argv[0])) {
		start = 1
	}
	if start == 0 {
		return Command{program: argv, foreign: true}
	}
	end := len(argv)
	if dashes := slices.Index(argv[start:], "--"); dashes >= 0 {
		end = start + dashes
	}
	return Command{program: argv[:start], words: argv[start:end], rest: argv[end:]}
}

// namesCodex is false for a launcher's setting, like env's CODEX_HOME=/tmp/codex.
func namesCodex(word string) bool {
	return programName.MatchString(filepath.Base(word)) && !assignment.MatchString(word)
}

// leadsToCodex tells whether a program of another name is a link to Codex, or a
// shell script that mentions Codex and passes its arguments on.
func leadsToCodex(program string) bool {
	path, _ := exec.LookPath(program) // Starting it will tell the error.
	if target, _ := filepath.EvalSymlinks(path); namesCodex(target) {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close() //nolint:errcheck // It is only read.
	head, _ := io.ReadAll(io.LimitReader(file, maxScriptBytes))
	script := strings.ToLower(string(head))
	return strings.HasPrefix(script, "#!") && strings.Contains(script, "codex") && passesArguments.MatchString(script)
}

// Frontend tells what the command line starts.
func (c Command) Frontend() Frontend {
	command := c.subcommand()
	switch {
	case c.foreign:
		return FrontendForeign
	case slices.Contains(agentlessCommands, command), c.hasAny(agentlessWords),
		command == "app-server" && c.hasAny(agentlessServerWords):
		return FrontendNone
	case slices.Contains(execCommands, command):
		return FrontendExec
	case slices.Contains(serverCommands, command):
		return FrontendServer
	}
	return FrontendTUI
}

// Observable tells whether Argv is sure to reach the process that runs the agents.
func (c Command) Observable() bool {
	if c.Frontend() == FrontendTUI {
		return slices.Contains(c.words, noDaemonFlag) || c.mayAsk()
	}
	return c.RunsAgents()
}

// RunsAgents tells whether it is a Codex command that runs agents.
func (c Command) RunsAgents() bool { return c.Frontend() != FrontendNone && !c.foreign }

// arguments yields each word and whether it is a flag, which comes together with its value.
func (c Command) arguments() iter.Seq2[[]string, bool] {
	return func(yield func([]string, bool) bool) {
		for words := c.words; len(words) > 0; {
			taken := 1
			if isFlag(words[0]) && c.arityOf(words[0]) == oneValue {
				taken = min(2, len(words))
			}
			if !yield(words[:taken], isFlag(words[0])) {
				return
			}
			words = words[taken:]
		}
	}
}

// subcommand may be the prompt, for the TUI.
func (c Command) subcommand() string {
	for words, isFlag := range c.arguments() {
		if !isFlag {
			return words[0]
		}
	}
	return ""
}

func (c Command) hasAny(words []string) bool {
	return slices.ContainsFunc(c.words, func(word string) bool {
		if strings.HasPrefix(word, "--") {
			word, _, _ = strings.Cut(word, "=")
		}
		return slices.Contains(words, word)
	})
}

// lastFlag returns the value of a flag's last use and the index of the word
// after it, or 0 if it is not used.
func (c Command) lastFlag(short, long string) (value string, end int) {
	for i, word := range c.words {
		if word == short || word == long {
			if i+1 < len(c.words) {
				value = c.words[i+1]
				end = i + 2
			}
		} else if attached, ok := strings.CutPrefix(word, long+"="); ok {
			value = attached
			end = i + 1
		} else if attached, ok := strings.CutPrefix(word, short); ok {
			value = strings.TrimPrefix(attached, "=")
			end = i + 1
		}
	}
	return value, end
}

// ReadsPrompt tells whether the command is told to read its prompt from standard input.
func (c Command) ReadsPrompt() bool { return slices.Contains(c.words, "-") }

// Profile names the profile that the command uses, if any.
func (c Command) Profile() string {
	profile, _ := c.lastFlag("-p", "--profile")
	return profile
}

// SetsExporter tells whether the command has a flag of its own for a signal's exporter.
func (c Command) SetsExporter(signal Signal) bool {
	setting := regexp.MustCompile(`^(-c=?|--config=)?otel\.` + signal.Key() + `\s*(\.|=\s*\{)`)
	return slices.ContainsFunc(c.words, setting.MatchString)
}

// Argv returns the command line with the exporters in place of Codex's own.
func (c Command) Argv(ctx context.Context, exporters Exporters) []string {
	// Releases without the flag refuse it, and stay off the server for any -c.
	var own []string
	mayUseDaemon := c.Frontend() == FrontendTUI && !slices.Contains(c.words, noDaemonFlag)
	if mayUseDaemon && c.mayAsk() && c.hasFlag(ctx, noDaemonFlag) {
		own = []string{noDaemonFlag}
	}
	var overrides []string
	for _, signal := range Signals() {
		if exporter, set := exporters[signal]; set {
			overrides = append(overrides, "-c", "otel."+signal.Key()+"="+exporter.inline("'", ""))
		}
	}
	// 0.153.4 keeps only the -c flags of the innermost subcommand that has any.
	// Next to the user's last one, ours neither vanish nor displace theirs.
	_, at := c.lastFlag("-c", "--config")
	return slices.Concat(c.program, own, c.words[:at], overrides, c.words[at:], c.rest)
}

package rollout

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

// Current models call their tools from JavaScript. A legacy file has no record of
// the commands in such a script, so its text and what it printed are all there is.

const (
	scriptCallLead = "tools."
	scriptPollLead = "tools.write_stdin("
	// stringLiteral leaves out those with an escape that JSON cannot read, or with something to fill in.
	stringLiteral = `"(?:[^"\\]|\\.)*"|'[^'\\]*'|` + "`[^`\\\\$]*`"
)

var (
	// scriptPoll also matches a script that is still escaped as JSON.
	scriptPoll = regexp.MustCompile(`\A[^}]*?session_id[\\"']*\s*:\s*(\d+)`)
	// scriptCommand matches a call whose command is one literal.
	scriptCommand = regexp.MustCompile(`\Aexec_command\(\s*\{\s*["']?cmd["']?\s*:\s*(` + stringLiteral + `)\s*[,}]`)
	scriptCall    = regexp.MustCompile(`\btools\.(\w+)\(`)
)

// polledInScript returns the process that a script asks about, if that is all that it does and it names it by number.
func polledInScript(script string) int64 {
	_, arguments, polls := strings.Cut(script, scriptPollLead)
	if !polls || strings.Count(script, scriptCallLead) > 1 {
		return 0
	}
	match := scriptPoll.FindStringSubmatch(arguments)
	if match == nil {
		return 0
	}
	process, _ := strconv.ParseInt(match[1], 10, 64) // a number that is too long names no process either way
	return process
}

// commandsInScript returns a script's command lines, or nil if it calls anything else or computes one of them.
func commandsInScript(script string) (commands []string) {
	for {
		call := scriptCall.FindStringIndex(script)
		if call == nil {
			return commands
		}
		script = script[call[0]+len(scriptCallLead):]
		match := scriptCommand.FindStringSubmatch(script)
		if match == nil {
			return nil
		}
		literal := match[1]
		switch {
		case literal[0] != '"':
			commands = append(commands, literal[1:len(literal)-1])
		case gjson.Valid(literal):
			commands = append(commands, gjson.Parse(literal).Str)
		default:
			return nil // JavaScript has escapes that JSON lacks
		}
		script = script[len(match[0]):]
	}
}

// onlyPolls reports whether a script does nothing but wait for commands.
func onlyPolls(script string) bool {
	polls := strings.Count(script, scriptPollLead)
	return polls > 0 && polls == len(scriptCall.FindAllStringIndex(script, -1))
}

// printedResult sums up the results that a script printed: the first failure, or else the first command that still runs, or else success.
func printedResult(output gjson.Result) (sum codex.Header) {
	for _, part := range output.Array() {
		result, _, isResult := codex.ReadPrinted(part.Get("text").Str)
		switch {
		case result.ExitCode != 0:
			return result
		case isResult && sum.Process == 0:
			sum = result
		}
	}
	return sum
}

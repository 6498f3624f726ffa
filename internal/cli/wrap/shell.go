package wrap

import (
	"context"
	"os"
	"regexp"
	"runtime"
	"strings"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

// shell is a way of quoting a command line.
type shell int

const (
	posixShell shell = iota
	cmdShell
	powerShell
	// windowsPowerShell is the one that Windows comes with, 5.1. It passes arguments on to a program unescaped.
	windowsPowerShell
)

var shellsByName = map[string]shell{
	"sh": posixShell, "bash": posixShell, "dash": posixShell, "zsh": posixShell, "ksh": posixShell, "fish": posixShell,
	"cmd": cmdShell, "pwsh": powerShell, "powershell": windowsPowerShell,
}

// callersShell returns the nearest shell among the processes that started this one, or else the system's.
func callersShell(ctx context.Context) shell {
	const maxAncestors = 8
	ancestor, err := process.NewProcessWithContext(ctx, int32(os.Getppid()))
	for i := 0; err == nil && i < maxAncestors; i++ {
		name, _ := ancestor.NameWithContext(ctx) // With no name it is no shell.
		if found, isShell := shellsByName[strings.TrimSuffix(strings.ToLower(name), ".exe")]; isShell {
			return found
		}
		ancestor, err = ancestor.ParentWithContext(ctx)
	}
	if runtime.GOOS == "windows" {
		return cmdShell
	}
	return posixShell
}

// line returns what to type so that a program gets exactly these words. It is not ok if that cannot be shown on one line.
func (s shell) line(words []string) (line string, ok bool) {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i], ok = s.quote(word)
		if !ok {
			return "", false
		}
	}
	line = strings.Join(quoted, " ")
	return line, terminal.Printable(line) == line
}

var (
	// These match the words that each shell leaves as they are. PowerShell splits -a.b, and has a meaning for -- and for 1kb.
	plainForPOSIX      = regexp.MustCompile(`\A[\w@%+:,./-][\w@%+=:,./-]*\z`)
	plainForPowerShell = regexp.MustCompile(`\A(-\w+|(--)?[A-Za-z][\w=:./\\-]*)\z`)

	cmdSyntax = regexp.MustCompile(`["%!^&|<>()]`)
	// PowerShell takes typographic quotes for its own too.
	powerShellQuote = regexp.MustCompile(`['‘’‚‛]`)
	// On Windows, backslashes are special only before a quote.
	windowsQuote     = regexp.MustCompile(`(\\*)"`)
	finalBackslashes = regexp.MustCompile(`\\+\z`)
)

func (s shell) quote(word string) (quoted string, ok bool) {
	switch s {
	case cmdShell:
		return quoteForCmd(word), true
	case powerShell:
		return quoteForPowerShell(word), true
	case windowsPowerShell:
		// It puts quotes around a word with a space by rules of its own, which differ between its releases.
		upsetsQuoting := strings.Contains(word, `"`) || strings.HasSuffix(word, `\`)
		isFragile := word == "" || (strings.Contains(word, " ") && upsetsQuoting)
		return quoteForPowerShell(escapeWindowsQuotes(word)), !isFragile
	default:
		return quoteForPOSIX(word), true
	}
}

func quoteForPOSIX(word string) string {
	if plainForPOSIX.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

func quoteForPowerShell(word string) string {
	if plainForPowerShell.MatchString(word) {
		return word
	}
	return "'" + powerShellQuote.ReplaceAllString(word, "$0$0") + "'"
}

// quoteForCmd quotes twice: for the program, which splits its own command line, and then for cmd.exe.
func quoteForCmd(word string) string {
	argument := escapeWindowsQuotes(word)
	if word == "" || strings.Contains(word, " ") {
		argument = `"` + finalBackslashes.ReplaceAllString(argument, "$0$0") + `"`
	}
	if !cmdSyntax.MatchString(word) {
		return argument
	}
	// Quotes would not keep cmd.exe from expanding %NAME%. A caret does, and only outside quotes, so these get one too.
	return cmdSyntax.ReplaceAllString(argument, "^$0")
}

func escapeWindowsQuotes(word string) string { return windowsQuote.ReplaceAllString(word, `$1$1\"`) }

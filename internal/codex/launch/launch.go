// Package launch knows how Codex is started and configured: its command line,
// its config.toml and the variables that it reads.
package launch

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
)

// Frontend is the way in which a command line runs agents.
type Frontend int

// The frontends.
const (
	// FrontendTUI is the terminal interface, which by default hands its work to a shared server.
	FrontendTUI Frontend = iota
	// FrontendHeadless runs agents in its own process: exec, review and the servers.
	FrontendHeadless
	// FrontendNone runs no agent in its own process, like `login` or `--remote`.
	FrontendNone
)

const noDaemonFlag = "--no-daemon"

var (
	// programName matches codex, codex.exe, codex-x86_64-… and npx's codex@VERSION.
	programName = regexp.MustCompile(`^codex([-.@]\S*)?$`)
	assignment  = regexp.MustCompile(`^[-\w]+=`)
	// valueFlags may stand before a subcommand, and take the next word.
	valueFlags = []string{
		"-c", "--config", "--enable", "--disable", "-i", "--image", "-m", "--model", "--local-provider",
		"-p", "--profile", "-s", "--sandbox", "-C", "--cd", "--add-dir", "-a", "--ask-for-approval",
	}
	headlessCommands  = []string{"exec", "e", "review", "app-server", "mcp-server"}
	agentlessCommands = []string{
		"agents", "login", "logout", "mcp", "plugin", "remote-control", "completion", "update", "doctor",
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
}

// Parse reads a command line, which must not be empty.
func Parse(argv []string) Command {
	start := 1 + max(0, slices.IndexFunc(argv, namesCodex))
	if strings.Contains(filepath.Base(argv[0]), "codex") {
		start = 1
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

// Frontend tells what the command line starts.
func (c Command) Frontend() Frontend {
	command := c.subcommand()
	switch {
	case slices.Contains(agentlessCommands, command), c.hasAny(agentlessWords),
		command == "app-server" && c.hasAny(agentlessServerWords):
		return FrontendNone
	case slices.Contains(headlessCommands, command):
		return FrontendHeadless
	}
	return FrontendTUI
}

// subcommand returns the first word that is no flag and no flag's value. For
// the TUI that may be the prompt.
func (c Command) subcommand() string {
	for i := 0; i < len(c.words); i++ {
		if slices.Contains(valueFlags, c.words[i]) {
			i++
		} else if !strings.HasPrefix(c.words[i], "-") {
			return c.words[i]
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
				value, end = c.words[i+1], i+2
			}
		} else if attached, ok := strings.CutPrefix(word, long+"="); ok {
			value, end = attached, i+1
		} else if attached, ok := strings.CutPrefix(word, short); ok {
			value, end = strings.TrimPrefix(attached, "="), i+1
		}
	}
	return value, end
}

// Receiver is the host and port of each OTLP transport.
type Receiver struct{ HTTP, GRPC string }

// Argv returns the command line with both exporters pointed at the receiver.
// succeeds runs a quick command, to learn which flags this release has.
func (c Command) Argv(receiver Receiver, succeeds func(argv []string) bool) []string {
	if c.Frontend() == FrontendNone {
		return slices.Concat(c.program, c.words, c.rest)
	}
	// Releases without the flag refuse it, and stay off the server for any -c.
	// A program of another name may ignore the probe's flags and do its work twice.
	var own []string
	if c.Frontend() == FrontendTUI && !slices.Contains(c.words, noDaemonFlag) && namesCodex(c.program[len(c.program)-1]) &&
		succeeds(slices.Concat(c.program, []string{noDaemonFlag, "--version"})) {
		own = []string{noDaemonFlag}
	}
	var overrides []string
	for _, exporter := range []struct{ key, signal string }{{"exporter", "logs"}, {"trace_exporter", "traces"}} {
		value := fmt.Sprintf(`{otlp-http={endpoint="http://%s/v1/%s",protocol="binary"}}`, receiver.HTTP, exporter.signal)
		if c.configuredForGRPC(exporter.key) {
			value = fmt.Sprintf(`{otlp-grpc={endpoint="http://%s"}}`, receiver.GRPC)
		}
		overrides = append(overrides, "-c", "otel."+exporter.key+"="+value)
	}
	// 0.153.4 keeps only the -c flags of the innermost subcommand that has any.
	// Next to the user's last one, ours neither vanish nor displace theirs.
	_, at := c.lastFlag("-c", "--config")
	return slices.Concat(c.program, own, c.words[:at], overrides, c.words[at:], c.rest)
}

// configuredForGRPC tells whether Codex's files set an exporter to gRPC. Codex
// merges an override into that table, and does not start if it then names two
// transports. A file that cannot be read is left for Codex to report.
func (c Command) configuredForGRPC(key string) bool {
	home := os.Getenv("CODEX_HOME")
	if user, err := os.UserHomeDir(); home == "" && err == nil {
		home = filepath.Join(user, ".codex")
	}
	files := []string{"/etc/codex/config.toml", filepath.Join(home, "config.toml")}
	if profile, _ := c.lastFlag("-p", "--profile"); profile != "" {
		files = append(files, filepath.Join(home, profile+".config.toml"))
	}
	for _, file := range slices.Backward(files) {
		if config, err := toml.DecodeFile(file, &struct{}{}); err == nil && config.IsDefined("otel", key) {
			return config.IsDefined("otel", key, "otlp-grpc")
		}
	}
	return false
}

// ExportQueues are variables that enlarge Codex's queues, with their least
// values. With the defaults, a wide tree loses spans without a word.
func ExportQueues() map[string]int {
	return map[string]int{
		"OTEL_BSP_MAX_QUEUE_SIZE":        65536,
		"OTEL_BSP_MAX_EXPORT_BATCH_SIZE": 4096,
	}
}

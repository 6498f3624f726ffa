package service

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// launchd is the domain of the user's desktop session.
type launchd struct{ name, userHome, logFolder string }

func (launchd) domain() string { return "gui/" + strconv.Itoa(os.Getuid()) }

func (l launchd) target() string { return l.domain() + "/" + l.name }

func (l launchd) file() string {
	return filepath.Join(l.userHome, "Library", "LaunchAgents", l.name+".plist")
}

func (l launchd) logHint() string { return filepath.Join(l.logFolder, l.name+".err.log") }

// propertyListFormat has a ProcessType, without which launchd throttles a job. Codex drops spans when
// the collector is slow. A job that cannot start, as when its port is taken, is tried again every minute.
const propertyListFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key>%s
	<key>ProgramArguments</key><array>%s</array>
	<key>EnvironmentVariables</key><dict>%s</dict>
	<key>StandardErrorPath</key>%s
	<key>ProcessType</key><string>Interactive</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>60</integer>
</dict>
</plist>
`

func (l launchd) define(job Job) string {
	var arguments, variables strings.Builder
	for _, word := range job.Command {
		arguments.WriteString(element("string", word))
	}
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		variables.WriteString(element("key", name) + element("string", job.Environment[name]))
	}
	return fmt.Sprintf(propertyListFormat, element("string", l.name), &arguments, &variables, element("string", l.logHint()))
}

func element(kind, text string) string {
	return "<" + kind + ">" + html.EscapeString(text) + "</" + kind + ">"
}

func (launchd) command(definition string) []string {
	var list struct {
		Arguments []string `xml:"dict>array>string"`
	}
	if xml.Unmarshal([]byte(definition), &list) != nil {
		return nil
	}
	return list.Arguments
}

func (launchd) control(ctx context.Context, args ...string) (string, error) {
	return call(ctx, nil, append([]string{"launchctl"}, args...)...)
}

var pidLine = regexp.MustCompile(`(?m)^\s*pid = (\d+)$`)

func (l launchd) state(ctx context.Context) (State, error) {
	overrides, err := l.control(ctx, "print-disabled", l.domain())
	if err != nil {
		return State{}, fmt.Errorf("your launchd cannot be reached (%w). It runs while you are logged in to the desktop", err)
	}
	// Before macOS 13, the word is true.
	disabled := regexp.MustCompile(`"` + regexp.QuoteMeta(l.name) + `" => (disabled|true)`)
	details, loaded := l.details(ctx)
	state := State{Enabled: !disabled.MatchString(overrides), Started: loaded}
	if pid := pidLine.FindStringSubmatch(details); pid != nil {
		state.PID, _ = strconv.Atoi(pid[1]) // It is all digits.
	}
	return state, nil
}

func (l launchd) details(ctx context.Context) (text string, loaded bool) {
	text, err := l.control(ctx, "print", l.target())
	return text, err == nil
}

func (l launchd) load(ctx context.Context, want State) error {
	if err := l.unload(ctx); err != nil {
		return err
	}
	// launchd starts no job that is disabled.
	if _, err := l.control(ctx, "enable", l.target()); err != nil {
		return err
	}
	if want.Started {
		if _, err := l.control(ctx, "bootstrap", l.domain(), l.file()); err != nil {
			return err
		}
	}
	if want.Enabled {
		return nil
	}
	_, err := l.control(ctx, "disable", l.target())
	return err
}

const (
	// unloadLimit outlasts the 20 seconds for which launchd waits for a process to end.
	unloadLimit = 30 * time.Second
	unloadPoll  = 100 * time.Millisecond
)

// unload waits for the job to go. bootout returns sooner, and may then report an error.
func (l launchd) unload(ctx context.Context) error {
	_, bootoutErr := l.control(ctx, "bootout", l.target())
	for start := time.Now(); time.Since(start) < unloadLimit; time.Sleep(unloadPoll) {
		if _, loaded := l.details(ctx); !loaded {
			return ctx.Err()
		}
	}
	return errors.Join(fmt.Errorf("launchd has not stopped %s", l.name), bootoutErr)
}

func (l launchd) remove(ctx context.Context, _ State) error {
	if err := l.unload(ctx); err != nil {
		return err
	}
	return os.RemoveAll(l.file())
}

// runs asks lsof, which compares files and not their names. It exits 1 without a word if the process lacks the file.
func (launchd) runs(ctx context.Context, pid int, program string) bool {
	lsof := exec.CommandContext(ctx, "lsof", "-t", "-a", "-p", strconv.Itoa(pid), "--", program)
	said, _ := lsof.CombinedOutput()
	lacksFile := lsof.ProcessState.ExitCode() == 1 && len(said) == 0
	return !lacksFile
}

package service

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// systemd is the user's own instance.
type systemd struct{ name, userHome string }

func (s systemd) unit() string { return s.name + ".service" }

func (s systemd) file() string {
	return filepath.Join(s.userHome, ".config", "systemd", "user", s.unit())
}

func (s systemd) logHint() string { return "journalctl --user -u " + s.name }

// unitFormat has no limit on starts, which a few runs of setup in a row would reach.
const unitFormat = `[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
Environment=%s
ExecStart=%s
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
`

func (systemd) define(job Job) string {
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(job.Environment)) {
		variables = append(variables, name+"="+job.Environment[name])
	}
	return fmt.Sprintf(unitFormat, job.Description, quoteWords(variables), quoteWords(job.Command))
}

var (
	escapes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`)
	unescapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, "%%", "%", `\n`, "\n", `\r`, "\r", `\x7b`, "{")

	commandLine = regexp.MustCompile(`(?m)^ExecStart=(.*)$`)
	// commandWord also matches a word without quotes, as a user may write it.
	commandWord = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"|(\S+)`)
)

// quoteWords keeps text from meaning something to systemd.
func quoteWords(words []string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, `"`+escapes.Replace(word)+`"`)
	}
	return strings.Join(quoted, " ")
}

func (systemd) command(definition string) (words []string) {
	line := commandLine.FindStringSubmatch(definition)
	if line == nil {
		return nil
	}
	for _, word := range commandWord.FindAllStringSubmatch(line[1], -1) {
		words = append(words, unescapes.Replace(word[1]+word[2]))
	}
	return words
}

// runtimeFolders has one for each user who is logged in, named by their ID.
const runtimeFolders = "/run/user/"

// control runs systemctl. After `su` or `sudo`, the variable that leads to the user's manager is missing, or another user's.
func (systemd) control(ctx context.Context, args ...string) (string, error) {
	var env []string
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir == "" || strings.HasPrefix(dir, runtimeFolders) {
		env = []string{"XDG_RUNTIME_DIR=" + runtimeFolders + strconv.Itoa(os.Getuid())}
	}
	return call(ctx, env, append([]string{"systemctl", "--user"}, args...)...)
}

// controlAll stops at the first step that fails.
func (s systemd) controlAll(ctx context.Context, steps ...[]string) error {
	for _, step := range steps {
		if _, err := s.control(ctx, step...); err != nil {
			return err
		}
	}
	return nil
}

func (s systemd) state(ctx context.Context) (State, error) {
	output, err := s.control(ctx, "show", s.unit(), "--property=UnitFileState,ActiveState,MainPID")
	if err != nil {
		return State{}, fmt.Errorf("your systemd cannot be reached (%w). It runs while you are logged in, and `su` is no login", err)
	}
	properties := map[string]string{}
	for line := range strings.Lines(output) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[name] = value
	}
	pid, _ := strconv.Atoi(properties["MainPID"]) // 0 is none.
	return State{
		Enabled: properties["UnitFileState"] == "enabled",
		Started: properties["ActiveState"] == "active" || properties["ActiveState"] == "activating",
		PID:     pid,
	}, nil
}

func (s systemd) load(ctx context.Context, want State) error {
	atLogin, now := "disable", "stop"
	if want.Enabled {
		atLogin = "enable"
	}
	if want.Started {
		now = "restart"
	}
	return s.controlAll(ctx, []string{"daemon-reload"}, []string{atLogin, s.unit()}, []string{now, s.unit()})
}

// remove takes care of each part by itself, since systemd runs a service on when its file is deleted.
func (s systemd) remove(ctx context.Context, now State) error {
	var steps [][]string
	if now.Started {
		steps = append(steps, []string{"stop", s.unit()})
	}
	if now.Enabled && now.Definition != "" {
		steps = append(steps, []string{"disable", s.unit()})
	}
	if err := s.controlAll(ctx, steps...); err != nil {
		return err
	}
	if err := os.RemoveAll(s.file()); err != nil {
		return err
	}
	return s.controlAll(ctx, []string{"daemon-reload"})
}

func (systemd) runs(_ context.Context, pid int, program string) bool {
	running, runningErr := os.Stat(fmt.Sprintf("/proc/%d/exe", pid))
	onDisk, onDiskErr := os.Stat(program)
	return runningErr != nil || onDiskErr != nil || os.SameFile(running, onDisk)
}

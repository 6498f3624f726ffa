// Package service keeps a command running as a service of the user's, under systemd or launchd.
package service

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/natefinch/atomic"
)

// ErrNoManager reports a system that has no services of this kind.
var ErrNoManager = errors.New("a service needs systemd or launchd, and this system has neither")

// Job is what a service runs. Its paths are absolute.
type Job struct {
	Description string
	Command     []string
	Environment map[string]string
}

// State is all there is to a service. The zero State is that of one that does not exist.
type State struct {
	// Definition is the text of its file, or empty if there is none.
	Definition string
	// Enabled is whether it starts at login.
	Enabled bool
	// Started is whether the manager runs it, or is about to try again.
	Started bool
	// PID is 0 unless it has a process now. Become ignores it.
	PID int
}

// manager is systemd or launchd, for one service.
type manager interface {
	file() string
	logHint() string
	// define writes the definition of a job, and command reads its command back.
	define(Job) string
	command(definition string) []string
	// state leaves Definition empty. It fails if the manager cannot be reached.
	state(context.Context) (State, error)
	// load makes the manager take the file as it is now. A process that is running ends, and starts anew if it is wanted.
	load(ctx context.Context, want State) error
	// remove stops the service, and then deletes its file.
	remove(ctx context.Context, now State) error
	// runs reports whether a process was started from the file that is at a path now. In doubt, it was.
	runs(ctx context.Context, pid int, program string) bool
}

// Service is one that may or may not be installed.
type Service struct{ manager manager }

// Named returns the user's service of that name. launchd keeps its messages in logFolder.
func Named(name, logFolder string) (Service, error) {
	_, systemctlErr := exec.LookPath("systemctl")
	hasSystemd := runtime.GOOS == "linux" && systemctlErr == nil
	if !hasSystemd && runtime.GOOS != "darwin" {
		return Service{}, ErrNoManager
	}
	userHome, err := os.UserHomeDir()
	if err != nil {
		return Service{}, err
	}
	if hasSystemd {
		return Service{systemd{name: name, userHome: userHome}}, nil
	}
	return Service{launchd{name: name, userHome: userHome, logFolder: logFolder}}, nil
}

// File is the path of its definition.
func (s Service) File() string { return s.manager.file() }

// LogHint is the file that has its messages, or the command that shows them.
func (s Service) LogHint() string { return s.manager.logHint() }

// Command returns what it is installed to run, or nil.
func (s Service) Command() []string {
	definition, _ := os.ReadFile(s.File()) // State tells the error.
	return s.manager.command(string(definition))
}

// IsInstalled reports whether it has a definition. That needs no manager.
func (s Service) IsInstalled() bool {
	_, err := os.Stat(s.File())
	return err == nil
}

// Running returns the state in which it runs a job, now and at each login.
func (s Service) Running(job Job) State {
	return State{Definition: s.manager.define(job), Enabled: true, Started: true}
}

// Runs reports whether its process was started from the file that is at a path now.
func (s Service) Runs(ctx context.Context, state State, program string) bool {
	return s.manager.runs(ctx, state.PID, program)
}

// State fails if the manager cannot be reached.
func (s Service) State(ctx context.Context) (State, error) {
	state, err := s.manager.state(ctx)
	if err != nil {
		return State{}, err
	}
	definition, err := os.ReadFile(s.File())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return State{}, err
	}
	state.Definition = string(definition)
	return state, nil
}

// Become installs, replaces or removes the service. Given an earlier State, it takes a change back.
func (s Service) Become(ctx context.Context, want State) error {
	now, err := s.State(ctx)
	if err != nil {
		return err
	}
	if want.Definition == "" {
		return s.manager.remove(ctx, now)
	}
	if err := os.MkdirAll(filepath.Dir(s.File()), 0o755); err != nil {
		return err
	}
	if err := atomic.WriteFile(s.File(), strings.NewReader(want.Definition)); err != nil {
		return err
	}
	return s.manager.load(ctx, want)
}

// callLimit outlasts the 90 seconds for which systemd waits for a process to end.
const callLimit = 2 * time.Minute

// call runs a manager's program with more variables, and returns its output. An error has the program's own words.
func call(ctx context.Context, env []string, argv ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	command := exec.CommandContext(ctx, argv[0], argv[1:]...)
	command.Env = append(os.Environ(), env...)
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		complaint := strings.Join(strings.Fields(stderr.String()), " ")
		return "", fmt.Errorf("%s: %s", argv[0], cmp.Or(complaint, err.Error()))
	}
	return string(output), nil
}

package setup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/setup/service"
)

// role is what one of the user's services is there for.
type role struct {
	// name is the service's, and noun is for messages.
	name, noun  string
	description string
}

var (
	collectorRole = role{name: "otelcol-codex", noun: "the collector", description: "Collector of Codex's agent telemetry"}
	guardRole     = role{name: "otelcol-codex-guard", noun: "the guard", description: "Guard against Codex sessions that run away"}
)

// userService is the service of a role, which need not be installed.
type userService struct {
	service.Service
	role
	// home is absolute.
	home local.Home
}

func (r role) service(home local.Home) (userService, error) {
	folder, err := filepath.Abs(string(home))
	if err != nil {
		return userService{}, err
	}
	named, err := service.Named(r.name, folder)
	return userService{Service: named, role: r, home: local.Home(folder)}, err
}

// installed returns the role's service, if the user has one.
func (r role) installed(home local.Home) (s userService, found bool) {
	s, err := r.service(home)
	return s, err == nil && s.IsInstalled()
}

// installation plans to run this program with arguments and further variables. It replaces a service
// that is there, so that it runs this release. It fails if the service manager cannot be reached.
func (s userService) installation(ctx context.Context, arguments []string, variables map[string]string) (change, error) {
	before, err := s.State(ctx)
	if err != nil {
		return change{}, err
	}
	program, err := ownProgram(s.home)
	if err != nil {
		return change{}, err
	}
	job := service.Job{
		Description: s.description,
		Command:     append([]string{program.path}, arguments...),
		Environment: map[string]string{local.HomeVariable: string(s.home)},
	}
	maps.Copy(job.Environment, variables)
	summary := "Install " + s.File() + ", which runs this now and at each login:"
	if s.IsInstalled() {
		summary = "Renew " + s.File() + ", and restart:"
	}
	details := []string{strings.Join(job.Command, " ")}
	if program.isCopy() {
		details = append(details, "That is a copy of this program, which may not stay where it is now.")
	}
	return change{
		summary: summary,
		details: details,
		apply: func(ctx context.Context) error {
			// launchd needs the folder for the log.
			if err := s.home.Prepare(); err != nil {
				return err
			}
			if err := program.provide(); err != nil {
				return err
			}
			if err := s.Become(ctx, s.Running(job)); err != nil {
				return fmt.Errorf("the system did not take the service (%w)", err)
			}
			return nil
		},
		takeBack: func(ctx context.Context) error { return s.Become(ctx, before) },
	}, nil
}

// removal plans to stop and remove the role's service, if there is one. It fails if it could not stop that.
func (r role) removal(ctx context.Context, home local.Home) ([]change, error) {
	s, err := r.service(home)
	if errors.Is(err, service.ErrNoManager) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	before, err := s.State(ctx)
	if !s.IsInstalled() && !before.Started {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be stopped, since %w", r.noun, err)
	}
	return []change{{
		summary:  "Stop " + r.noun + " and remove " + s.File(),
		apply:    func(ctx context.Context) error { return s.Become(ctx, service.State{}) },
		takeBack: func(ctx context.Context) error { return s.Become(ctx, before) },
	}}, nil
}

// flaw says what is wrong with an installed service, such that installing it again would mend it. It is empty if nothing is.
func (s userService) flaw(ctx context.Context, state service.State) string {
	command := s.Command()
	if len(command) == 0 {
		return "has no command in " + s.File()
	}
	if _, err := exec.LookPath(command[0]); err != nil {
		return "cannot start at login, as its program has been moved or deleted: " + command[0]
	}
	if !state.Enabled {
		return "is disabled, so it does not start at login"
	}
	own, err := ownProgram(s.home)
	if err != nil {
		return "cannot be compared with this program: " + err.Error()
	}
	namesAnother := !own.isAt(command[0])
	runsAnother := state.PID != 0 && !s.Runs(ctx, state, command[0])
	if namesAnother || runsAnother {
		return "runs a binary that has been replaced, or another copy than this one"
	}
	return ""
}

package launch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file asks Codex itself, which knows its layers and its flags better than we can.

const (
	askLimit = 10 * time.Second
	// exitLimit is how long a Codex that has answered gets to end by itself.
	exitLimit      = 2 * time.Second
	maxAnswerBytes = 16 << 20
)

// mayAsk is false for a program of another name, which may ignore a question's flags and do its work twice.
func (c Command) mayAsk() bool { return !c.foreign && namesCodex(c.program[len(c.program)-1]) }

// ownName matches the names under which Codex is released.
var ownName = regexp.MustCompile(`^codex(\.(exe|cmd|js)|@\S*|-(x86_64|aarch64)-\S+)?$`)

// IsScript is true for a program like codex-task.sh, which could take any subcommand for a prompt, and can give Codex another config.
func (c Command) IsScript() bool {
	return !c.foreign && !ownName.MatchString(filepath.Base(c.program[len(c.program)-1]))
}

// question prepares a quick run of the command's Codex, with other arguments.
func (c Command) question(ctx context.Context, args ...string) (*exec.Cmd, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, askLimit)
	command := Cmd(ctx, slices.Concat(c.program, args))
	command.WaitDelay = exitLimit
	return command, cancel
}

func (c Command) hasFlag(ctx context.Context, flag string) bool {
	command, cancel := c.question(ctx, flag, "--version")
	defer cancel()
	return command.Run() == nil
}

// quietFlags keep the server that is asked from reporting on itself, and from fetching plugins.
var quietFlags = []string{"-c", "otel.metrics_exporter=none", "-c", "analytics.enabled=false", "-c", "features.plugins=false"}

var noExporterFlags = []string{"-c", "otel.exporter=none", "-c", "otel.trace_exporter=none"}

// configAnswers is the results of the greeting and of the requests about the config, together.
type configAnswers struct {
	Home string `json:"codexHome"`
	// Layers come from the highest down.
	Layers []struct {
		Name           struct{ Type, File, Name string }
		Config         document
		DisabledReason string
	}
	Requirements document
}

// askForConfig returns an error if Codex says that its config is wrong.
func (c Command) askForConfig(ctx context.Context) (config Config, answered bool, err error) {
	if c.IsScript() || !c.RunsAgents() {
		return config, false, nil
	}
	answers, err := c.readConfig(ctx)
	if answers.Home == "" || len(answers.Layers) == 0 {
		return config, false, err
	}
	config = Config{Home: answers.Home, Required: exportersIn(answers.Requirements, "your organization's requirements")}
	into := &config.System
	for _, layer := range slices.Backward(answers.Layers) {
		switch name := layer.Name; {
		case name.Type == "sessionFlags":
			into = &config.Managed
		case name.Type != "user" && name.Type != "packagedDefaults" && layer.DisabledReason == "":
			*into = exportersIn(layer.Config, cmp.Or(name.File, "the managed layer "+cmp.Or(name.Name, name.Type))).over(*into)
		}
	}
	return config, true, nil
}

// readConfig returns what the server told before it ended, or was stopped. Only a config that it refuses is an error.
func (c Command) readConfig(ctx context.Context) (answers configAnswers, err error) {
	server, greeting, err := c.converse(ctx)
	if err != nil {
		return answers, nil // The files are read in its place.
	}
	defer server.end()
	layers, err := server.call(ctx, "config/read", `{"includeLayers":true}`)
	if refused, isRefusal := errors.AsType[*refusal](err); isRefusal {
		return answers, fmt.Errorf("the config does not load: %s", strings.Join(strings.Fields(refused.Message), " "))
	}
	requirements, _ := server.call(ctx, "configRequirements/read", "null")
	for _, result := range []json.RawMessage{greeting, layers, requirements} {
		_ = json.Unmarshal(result, &answers) // One that did not come adds nothing.
	}
	return answers, nil
}

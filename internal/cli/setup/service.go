package setup

import (
	"context"
	"errors"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/kardianos/service"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
)

const (
	serviceName = "otelcol-codex"
	// withoutService ends each message about a service that cannot be had.
	withoutService = "To do without one, start `otelcol-codex` yourself and run `otelcol-codex setup --no-service`"
)

var errNoServiceManager = errors.New("a service needs systemd or launchd, and this system has neither. " + withoutService)

// unit replaces the library's, which a user's systemd would never start: that has no multi-user.target.
const unit = `[Unit]
Description=Collector of Codex's agent telemetry

[Service]
Environment=%s
ExecStart=%s
Restart=on-failure
RestartSec=10

[Install]
WantedBy=default.target
`

// propertyList replaces the library's. With no ProcessType, launchd throttles
// a job, and Codex drops spans when the collector is slow. A collector that
// cannot start, as when its port is taken, is tried again every minute.
const propertyList = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>` + serviceName + `</string>
	<key>ProgramArguments</key><array>%s</array>
	<key>EnvironmentVariables</key><dict><key>` + local.HomeVariable + `</key>%s</dict>
	<key>StandardErrorPath</key>%s
	<key>ProcessType</key><string>Interactive</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>60</integer>
</dict>
</plist>
`

func launchAgent(command []string, home local.Home) string {
	return fmt.Sprintf(propertyList, propertyStrings(command...), propertyStrings(string(home)), propertyStrings(home.Log()))
}

// propertyStrings also keeps braces from the library's templates.
func propertyStrings(values ...string) (elements string) {
	for _, value := range values {
		elements += "<string>" + strings.ReplaceAll(html.EscapeString(value), "{", "&#123;") + "</string>"
	}
	return elements
}

// userService is the collector as a service of the user's.
type userService struct {
	manager service.Service
	// file defines it, where the library puts that.
	file    string
	command []string
	home    local.Home
}

func newUserService(home local.Home, collector ports) (userService, error) {
	// The name by which the user runs it outlasts an upgrade, as a link's target may not.
	program, err := exec.LookPath(os.Args[0])
	if err != nil {
		return userService{}, err
	}
	program, programErr := filepath.Abs(program)
	folder, folderErr := filepath.Abs(string(home))
	userHome, userErr := os.UserHomeDir()
	if err := errors.Join(programErr, folderErr, userErr); err != nil {
		return userService{}, err
	}
	s := userService{command: append([]string{program}, collector.flags()...), home: local.Home(folder)}

	var system string
	if _, err := exec.LookPath("systemctl"); err == nil && runtime.GOOS == "linux" {
		system, s.file = "linux-systemd", filepath.Join(userHome, ".config", "systemd", "user", serviceName+".service")
	} else if runtime.GOOS == "darwin" {
		system, s.file = "darwin-launchd", filepath.Join(userHome, "Library", "LaunchAgents", serviceName+".plist")
	}
	systems := service.AvailableSystems()
	found := slices.IndexFunc(systems, func(available service.System) bool { return available.String() == system })
	if found < 0 {
		return s, errNoServiceManager
	}
	s.manager, err = systems[found].New(nil, &service.Config{
		Name: serviceName, Executable: program,
		Option: service.KeyValue{
			"UserService":   true,
			"LaunchdConfig": launchAgent(s.command, s.home),
			"SystemdScript": fmt.Sprintf(unit, unitWords(local.HomeVariable+"="+folder), unitWords(s.command...)),
		},
	})
	return s, err
}

// unitEscapes keeps text from meaning something to systemd or, with braces, to the library's templates.
var unitEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%", "\n", `\n`, "\r", `\r`, "{", `\x7b`)

func unitWords(words ...string) string {
	var quoted []string
	for _, word := range words {
		quoted = append(quoted, `"`+unitEscapes.Replace(word)+`"`)
	}
	return strings.Join(quoted, " ")
}

func (s userService) installed() bool {
	_, err := os.Stat(s.file)
	return err == nil
}

// installation replaces a service that is there, so that it runs this release.
func (s userService) installation() change {
	c := change{summary: "Install " + s.file + ", which runs this now and at each login:", details: []string{strings.Join(s.command, " ")}, apply: s.install}
	if s.installed() {
		c.summary = "Renew " + s.file + ", and restart:"
	} else if _, running := s.home.Running(); running {
		c.details = append(c.details, "A collector is already running. The service takes over when you stop that one.")
	}
	return c
}

func (s userService) install() error {
	if s.installed() {
		if err := s.uninstall(); err != nil {
			return err
		}
	}
	if err := s.home.Prepare(); err != nil {
		return err
	}
	err := s.manager.Install()
	if err == nil {
		err = s.manager.Start()
	}
	if err != nil {
		return errors.Join(fmt.Errorf("%s did not take the service (%w). %s", s.manager.Platform(), s.explain(err), withoutService), s.uninstall())
	}
	return nil
}

// explain asks systemctl again, because the library keeps only its exit status.
func (s userService) explain(refusal error) error {
	if runtime.GOOS != "linux" || !s.installed() {
		return refusal
	}
	for _, step := range [][]string{{"daemon-reload"}, {"enable", serviceName}, {"start", serviceName}} {
		said, err := exec.CommandContext(context.Background(), "systemctl", append([]string{"--user"}, step...)...).CombinedOutput()
		if err != nil && len(said) > 0 {
			return errors.New(terminal.Printable(strings.Join(strings.Fields(string(said)), " ")))
		}
	}
	return refusal
}

func (s userService) removal() change {
	return change{summary: "Stop the collector and remove " + s.file, details: []string{"The history stays in " + string(s.home)}, apply: s.uninstall}
}

// uninstall removes the file even if the manager cannot be reached, or has never run the service.
func (s userService) uninstall() error {
	_ = s.manager.Stop()
	if s.manager.Uninstall() == nil {
		return nil
	}
	return os.RemoveAll(s.file)
}

// logHint tells where the service's messages are.
func logHint(home local.Home) string {
	if runtime.GOOS == "darwin" {
		return home.Log()
	}
	return "journalctl --user -u " + serviceName
}

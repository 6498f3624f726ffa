package setup

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	configFile = ".codex/config.toml"
	unitFile   = ".config/systemd/user/otelcol-codex.service"
	ownConfig  = "\ufeff# mine\r\nmodel = 'x'\r\n\r\n[otel]\r\nenvironment = 'dev'"
)

// user has a home of their own, and testdata/systemctl in place of systemd.
type user struct {
	t    *testing.T
	home string
	env  []string
	port port
}

func newUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	if _, err := os.Stat(launch.SystemConfig); err == nil {
		t.Skip("this machine has a Codex config of its own")
	}
	bin, err := filepath.Abs("testdata")
	require.NoError(t, err)
	u := &user{t: t, home: filepath.Join(t.TempDir(), "my home"), port: freePorts(t)}
	u.env = []string{"HOME=" + u.home, "PATH=" + bin + ":/usr/bin:/bin"}
	require.NoError(t, os.MkdirAll(u.path(".codex"), 0o700))
	t.Cleanup(func() {
		if pid, err := strconv.Atoi(strings.TrimSpace(u.read("pid"))); err == nil {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
	})
	return u
}

func freePorts(t *testing.T) port {
	t.Helper()
	for {
		p := portOf("http://" + collectortest.FreeAddress(t))
		if below, err := new(net.ListenConfig).Listen(t.Context(), "tcp", p.grpc().address()); err == nil {
			require.NoError(t, below.Close())
			return p
		}
	}
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) read(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

func (u *user) write(name, text string) {
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(text), 0o640))
}

func (u *user) run(code int, args ...string) string {
	u.t.Helper()
	command := exec.CommandContext(u.t.Context(), collectortest.Binary(u.t), args...)
	command.Env = u.env
	output, _ := command.CombinedOutput()
	require.Equal(u.t, code, command.ProcessState.ExitCode(), "%s\n%s", output, u.read("log"))
	return string(output)
}

func (u *user) setup(code int, flags ...string) string {
	u.t.Helper()
	return u.run(code, append([]string{"setup", fmt.Sprint("--port=", u.port)}, flags...)...)
}

func TestSetupStatusAndUndo(t *testing.T) {
	u := newUser(t)
	u.write("dotfile", ownConfig)
	require.NoError(t, os.Symlink(u.path("dotfile"), u.path(configFile)))
	assert.Regexp(t, `(?s)not running.*go nowhere.*never.*otelcol-codex setup`, u.run(1, "status"))
	assert.Contains(t, u.setup(0, "--dry-run"), u.port.url()+"/v1/traces")
	assert.NoDirExists(t, u.path(".local"))
	assert.NoFileExists(t, u.path(unitFile))
	require.Equal(t, ownConfig, u.read(configFile))

	u.setup(0)
	edited := u.read("dotfile")
	assert.Equal(t, ownConfig, u.read(configFile+backupSuffix))
	assert.Regexp(t, `(?s)running at `+u.port.url()+`, and starts at login.*logs +go to the collector.*traces +go to the collector.*never`, u.run(0, "status"))
	collectortest.Client{URL: u.port.url()}.Send(t, capture.Load(t, "0.177.4/nested-v2").Requests...)
	assert.Regexp(t, `Last heard +\d{4}-.*s ago`, u.run(0, "status"))

	u.env = append(u.env, "HTTP_PROXY=http://127.0.0.1:1")
	assert.Contains(t, u.run(1, "status"), "go to the proxy in HTTP_PROXY")
	u.env = append(u.env, "NO_PROXY=127.0.0.1")

	assert.NotContains(t, u.run(0, "setup"), configFile, "a second run keeps the port")
	assert.Equal(t, edited, u.read(configFile))
	u.port = freePorts(t)
	u.setup(0)
	assert.Contains(t, u.run(0, "status"), u.port.url())

	u.run(0, "setup", "--undo")
	assert.Equal(t, ownConfig, u.read("dotfile"))
	info, err := os.Stat(u.path(configFile))
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o640), info.Mode().Perm())
	assert.NoFileExists(t, u.path(configFile+backupSuffix))
	assert.NoFileExists(t, u.path(unitFile))
	assert.Regexp(t, `(?s)not running\n.*ago`, u.run(1, "status"))
	assert.Contains(t, u.run(0, "setup", "--undo"), "nothing to change")
}

func TestAConfigThatSetupCreatedGoesAgain(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Remove(u.path(".codex")))
	assert.Contains(t, u.setup(0, "--no-service"), "otelcol-codex --set=receivers.otlp.protocols.http.endpoint="+u.port.address())
	assert.Contains(t, u.read(configFile), u.port.url())
	assert.NoFileExists(t, u.path(unitFile))
	assert.Contains(t, u.run(0, "setup", "--no-service"), "nothing to change")
	u.run(0, "setup", "--undo")
	assert.NoFileExists(t, u.path(configFile))
}

func TestLinesThatTheUserPastedAreKept(t *testing.T) {
	u := newUser(t)
	pasted := launch.ConfigLines(fmt.Sprint("http://localhost:", u.port))
	u.write(configFile, pasted)
	assert.Contains(t, u.setup(0, "--no-service"), "nothing to change")
	u.setup(0)
	assert.Contains(t, u.run(0, "setup", "--undo"), "still point at the collector")
	assert.Equal(t, pasted, u.read(configFile))
}

func TestSetupThatCannotBeDoneChangesNothing(t *testing.T) {
	for message, arrange := range map[string]func(*user){
		"sends logs to https://gateway.example/v1/logs.": func(u *user) { u.write(configFile, launch.ConfigLines("https://me:secret@gateway.example")) },
		"already sets otel.trace_exporter":               func(u *user) { u.write(configFile, "otel.trace_exporter = 'none'") },
		"written inline":                                 func(u *user) { u.write(configFile, "otel = {}") },
		"is not valid TOML":                              func(u *user) { u.write(configFile, "[otel") },
		"this system has neither":                        func(u *user) { u.env = append(u.env, "PATH=") },
		"the proxy in http_proxy":                        func(u *user) { u.env = append(u.env, "http_proxy=http://127.0.0.1:1") },
		"did not take the service":                       func(u *user) { u.write("no-bus", "") },
		"Choose another": func(u *user) {
			other, err := new(net.ListenConfig).Listen(u.t.Context(), "tcp", u.port.address())
			require.NoError(u.t, err)
			u.t.Cleanup(func() { _ = other.Close() })
		},
	} {
		t.Run(strings.Fields(message)[1], func(t *testing.T) {
			u := newUser(t)
			u.write(configFile, ownConfig)
			arrange(u)
			before := u.read(configFile)
			assert.Contains(t, u.setup(1), message)
			assert.Equal(t, before, u.read(configFile))
			assert.NoFileExists(t, u.path(unitFile))
		})
	}
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd is not installed")
	}
	home := filepath.Join(t.TempDir(), `100% {{odd}} $HOME`)
	require.NoError(t, os.Mkdir(home, 0o700))
	program := filepath.Join(home, "otelcol-codex")
	require.NoError(t, os.Symlink(collectortest.Binary(t), program))
	bin, err := filepath.Abs("testdata")
	require.NoError(t, err)
	t.Setenv("HOME", home)
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	defer func(own string) { os.Args[0] = own }(os.Args[0])
	os.Args[0] = program

	service, err := newUserService(local.Home(filepath.Join(home, `a "b" \c`)), 14318)
	require.NoError(t, err)
	require.NoError(t, service.manager.Install())
	// It fails if the program is not found, and prints what it would ignore.
	output, err := exec.CommandContext(t.Context(), "systemd-analyze", "--user", "verify", service.file).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.NotContains(t, string(output), serviceName)
}

func TestLastHeardIsRelativeForADay(t *testing.T) {
	heard := time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local)
	assert.Regexp(t, `^2026-01-02 03:04:05 \S+, 1m30s ago$`, describeLastHeard(heard, heard.Add(90*time.Second)))
	assert.NotContains(t, describeLastHeard(heard, heard.AddDate(0, 0, 2)), "ago")
}

//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// baseConfig turns off all by which Codex would reach anything but the scripted model.
const baseConfig = `model = %q
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {plugins = false, apps = false, daemon_updates = false}
agents = {max_depth = 6, max_threads = 32}
projects = {%q = {trust_level = "trusted"}}
model_providers.scripted = {name = "scripted", base_url = %q, wire_api = "responses", supports_websockets = %t}
otel.metrics_exporter = "none"
`

// user is a home folder with a project and a Codex config, and a model that plays one scenario.
type user struct {
	t        *testing.T
	codex    release
	scenario scenario
	model    *scripted.Model
	home     string
	// env is all of Codex's environment, and launcher is what starts Codex, like wrap.
	env, launcher []string
	// machine, if set, starts every command.
	machine []string
}

func newUser(t *testing.T, codex release, s scenario) *user {
	t.Helper()
	// Codex does not set up its helper programs under the system's temporary folder.
	home, err := os.MkdirTemp("/var/tmp", "user-") //nolint:usetesting // See above.
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	home, err = filepath.EvalSymlinks(home)
	require.NoError(t, err)
	node, err := exec.LookPath("node")
	require.NoError(t, err)
	path := strings.Join([]string{filepath.Dir(collectortest.Binary(t)), filepath.Dir(codex.path), filepath.Dir(node), "/usr/bin", "/bin"}, ":")

	u := &user{t: t, codex: codex, scenario: s, home: home, model: scripted.New(s.dialect, s.script)}
	server := httptest.NewServer(u.model)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	u.env = []string{"PATH=" + path, "HOME=" + home, "CODEX_HOME=" + u.path(".codex"), "LANG=C.UTF-8"}
	// Hooks run in a login shell, which may reset PATH.
	u.write(".profile", "PATH='"+path+"'\n")
	u.write("project/a.txt", "x\n")
	require.NoError(t, u.command("git", "init", "-q").Run())
	u.write(".codex/config.toml", fmt.Sprintf(baseConfig, s.modelName(), u.path("project"), server.URL+scripted.APIPath, s.websocket))
	if s.decisions == nil {
		u.configure(`approval_policy = "never"`, `sandbox_mode = "danger-full-access"`)
	} else {
		u.configure(`approval_policy = "on-request"`, `sandbox_mode = "read-only"`)
	}
	if s.mcp {
		u.configure(fmt.Sprintf("mcp_servers.scripted.url = %q", server.URL+scripted.MCPPath))
	}
	u.configure(s.config...)
	return u
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) read(name string) string {
	text, err := os.ReadFile(u.path(name))
	require.NoError(u.t, err)
	return string(text)
}

func (u *user) write(name, text string) {
	require.NoError(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o700))
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(text), 0o600))
}

// configure adds lines to config.toml.
func (u *user) configure(lines ...string) {
	u.write(".codex/config.toml", u.read(".codex/config.toml")+strings.Join(lines, "\n")+"\n")
}

// exportTo points the scenario's exporters at an OTLP/HTTP receiver.
func (u *user) exportTo(url, protocol string) {
	for key, signal := range map[string]string{"exporter": "logs", "trace_exporter": "traces"} {
		if cmp.Or(u.scenario.onlySignal, signal) == signal {
			u.configure(fmt.Sprintf(`otel.%s.otlp-http = {endpoint = "%s/v1/%s", protocol = %q}`, key, url, signal, protocol))
		}
	}
}

// installHooks installs the shipped hooks.json, with its command replaced unless that is empty.
func (u *user) installHooks(command string) {
	shipped, err := os.ReadFile(filepath.Join(collectortest.Root(), "deploy", "hooks", "hooks.json"))
	require.NoError(u.t, err)
	const own = "otelcol-codex hook"
	u.write(".codex/hooks.json", strings.ReplaceAll(string(shipped), own, cmp.Or(command, own)))
}

// command prepares a program to run in the project, in a process group that ends with the test.
func (u *user) command(argv ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(u.t.Context(), collectortest.Patience)
	u.t.Cleanup(cancel)
	// env(1) looks the program up in the user's PATH.
	command := exec.CommandContext(ctx, "env", slices.Concat(u.machine, argv)...)
	command.Env, command.Dir = u.env, u.path("project")
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
	command.WaitDelay = 5 * time.Second
	return command
}

func (u *user) codexCommand(args ...string) *exec.Cmd {
	return u.command(slices.Concat(u.scenario.env, u.launcher, []string{"codex"}, args)...)
}

// output is what one run printed.
type output struct{ stdout, stderr string }

// play makes the scenario's runs.
func (u *user) play() []output {
	if u.scenario.waves != nil {
		return []output{u.serve(u.scenario.waves)}
	}
	runs := u.scenario.runs
	if runs == nil {
		runs = [][]string{{scripted.Prompt("root")}}
	}
	var outputs []output
	for _, args := range runs {
		command := u.codexCommand(append([]string{"exec", "--dangerously-bypass-hook-trust"}, args...)...)
		var stdout, stderr bytes.Buffer
		command.Stdout, command.Stderr = &stdout, &stderr
		require.NoError(u.t, command.Start())
		if u.scenario.killAfter > 0 {
			time.Sleep(u.scenario.killAfter)
			require.NoError(u.t, command.Cancel())
			require.Error(u.t, command.Wait())
		} else {
			require.NoError(u.t, command.Wait(), &stderr)
		}
		outputs = append(outputs, output{stdout.String(), stderr.String()})
	}
	return outputs
}

// execExpecting runs `codex exec` to an exit code, and returns its standard error.
func (u *user) execExpecting(code int) string {
	command := u.codexCommand("exec", scripted.Prompt("root"))
	var stderr strings.Builder
	command.Stderr = &stderr
	_ = command.Run()
	require.Equal(u.t, code, command.ProcessState.ExitCode(), stderr.String())
	return stderr.String()
}

// history is the user's own.
func (u *user) history() source {
	return source{home: local.Home(u.path(".local/state/otelcol-codex")), codex: u.path(".codex")}
}

// await waits until the agents have ended a turn.
func (u *user) await(labels ...string) {
	ctx, cancel := context.WithTimeout(u.t.Context(), collectortest.Patience)
	defer cancel()
	require.NoError(u.t, u.model.Await(ctx, labels...), "%v did not end a turn", labels)
}

// poll waits for a condition that may itself fail the test, as that of require.Eventually may not.
func poll(t *testing.T, condition func() bool) {
	t.Helper()
	for start := time.Now(); !condition(); time.Sleep(200 * time.Millisecond) {
		require.Less(t, time.Since(start), collectortest.Patience)
	}
}

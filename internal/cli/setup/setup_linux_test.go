package setup

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	configFile = ".codex/config.toml"
	unitFile   = ".config/systemd/user/otelcol-codex.service"
	secretFile = ".local/state/otelcol-codex/collector.secret"
	ownConfig  = "\ufeff# mine\r\nmodel = 'x'\r\n\r\n[otel]\r\nenvironment = 'dev'"
)

// user has a home of their own, and testdata/systemctl in place of systemd.
type user struct {
	t    *testing.T
	home string
	env  []string
	port uint16
	// program is the name by which they run otelcol-codex.
	program string
}

func newUser(t *testing.T) *user {
	t.Helper()
	t.Parallel()
	if _, err := os.Stat(launch.SystemDir()); err == nil {
		t.Skip("this machine has a Codex config of its own")
	}
	bin := testdata(t)
	u := &user{t: t, home: filepath.Join(t.TempDir(), "my home"), port: freePorts(t)}
	u.program = filepath.Join(t.TempDir(), "otelcol-codex")
	require.NoError(t, os.Symlink(collectortest.Binary(t), u.program))
	u.env = []string{"HOME=" + u.home, "PATH=" + bin + ":" + filepath.Dir(u.program) + ":/usr/bin:/bin"}
	require.NoError(t, os.MkdirAll(u.path(".codex"), 0o700))
	t.Cleanup(func() {
		for _, r := range []role{collectorRole, guardRole} {
			if pid := u.pid(r); pid != 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
			}
		}
	})
	return u
}

// pid returns 0 unless the service has been started, and not stopped.
func (u *user) pid(r role) int {
	pid, _ := strconv.Atoi(strings.TrimSpace(u.read(r.name + ".service.pid")))
	return pid
}

// installCodex puts a script from testdata on the user's PATH.
func (u *user) installCodex(script string) {
	require.NoError(u.t, os.Symlink(filepath.Join(testdata(u.t), script), u.path("codex")))
	u.env = append(u.env, strings.Replace(u.env[1], "=", "="+u.home+":", 1))
}

func testdata(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs("testdata")
	require.NoError(t, err)
	return dir
}

func freePorts(t *testing.T) uint16 {
	t.Helper()
	for {
		address := local.AddressAt(netip.MustParseAddrPort(collectortest.FreeAddress(t)))
		// FreeAddress hands out no port whose number is held for UDP.
		claim, err := net.ListenUDP("udp", net.UDPAddrFromAddrPort(address.GRPC))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if tryListening(t.Context(), address.GRPC) == nil {
			return address.HTTP.Port()
		}
	}
}

func (u *user) path(name string) string { return filepath.Join(u.home, name) }

func (u *user) read(name string) string {
	text, _ := os.ReadFile(u.path(name))
	return string(text)
}

func (u *user) mode(name string) os.FileMode {
	info, err := os.Stat(u.path(name))
	require.NoError(u.t, err)
	return info.Mode().Perm()
}

func (u *user) address() local.Address { return local.AddressAt(netip.AddrPortFrom(localhost, u.port)) }

func (u *user) receiver() launch.Receiver { return u.address().Receiver() }

func overHTTP(url string) string {
	to := launch.Receiver{HTTP: url}
	return launch.ConfigLines(launch.Exporters{launch.Logs: to.Exporter(launch.Logs, launch.HTTP), launch.Traces: to.Exporter(launch.Traces, launch.HTTP)})
}

func (u *user) write(name, text string) {
	require.NoError(u.t, os.WriteFile(u.path(name), []byte(text), 0o640))
}

func (u *user) run(code int, args ...string) string {
	u.t.Helper()
	command := exec.CommandContext(u.t.Context(), u.program, args...)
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
	assert.Contains(t, u.setup(0, "--dry-run"), u.receiver().GRPC+`", headers = { otelcol-codex-secret = "…" }`)
	assert.NoDirExists(t, u.path(".local"))
	assert.NoFileExists(t, u.path(unitFile))
	require.Equal(t, ownConfig, u.read(configFile))

	u.setup(0)
	edited := u.read("dotfile")
	assert.Equal(t, ownConfig, u.read(configFile+backupSuffix))
	assert.Regexp(t, `(?s)running at `+u.receiver().HTTP+`.*service +starts at login.*logs +go to the collector.*traces +go to the collector.*never`, u.run(0, "status"))
	assert.Equal(t, os.FileMode(0o600), u.mode(configFile), "others could read the secret")
	run, client := capture.Load(t, "0.177.4/nested-v2"), collectortest.Client{URL: u.receiver().HTTP}
	// With no body, which the refusal could cut off before the answer is read.
	require.ErrorIs(t, client.Post(t.Context(), capture.OfLogs(plog.NewLogs())), collectortest.StatusError(http.StatusUnauthorized))
	client.Header = http.Header{local.SecretHeader: {u.read(secretFile)}}
	client.Send(t, run.Requests...)
	assert.Regexp(t, `Last heard +\d{4}-.*s ago`, u.run(0, "status"))

	u.env = append(u.env, "HTTP_PROXY=http://127.0.0.1:1")
	u.run(0, "status")

	assert.NotContains(t, u.run(0, "setup"), configFile, "a second run keeps the port")
	assert.Equal(t, edited, u.read(configFile))
	u.port = freePorts(t)
	u.setup(0)
	assert.Contains(t, u.run(0, "status"), u.receiver().HTTP)

	u.run(0, "setup", "--undo")
	assert.Equal(t, ownConfig, u.read("dotfile"))
	assert.Equal(t, os.FileMode(0o640), u.mode(configFile))
	assert.NoFileExists(t, u.path(secretFile))
	assert.NoFileExists(t, u.path(configFile+backupSuffix))
	assert.NoFileExists(t, u.path(unitFile))
	assert.Regexp(t, `(?s)not running\n.*ago`, u.run(1, "status"))
	assert.Contains(t, u.run(0, "setup", "--undo"), "nothing to change")
}

func TestAConfigThatSetupCreatedGoesAgain(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Remove(u.path(".codex")))
	assert.Contains(t, u.setup(0, "--no-service"), "Start it with:\n\n  otelcol-codex\n")
	assert.Contains(t, u.read(configFile), u.receiver().GRPC)
	assert.NoFileExists(t, u.path(unitFile))
	assert.Contains(t, u.run(0, "setup", "--no-service"), "nothing to change")
	u.run(0, "setup", "--undo")
	assert.NoFileExists(t, u.path(configFile))
}

func TestAnEarlierSetupAndPastedLinesMoveToGRPC(t *testing.T) {
	for name, test := range map[string]struct{ comment, backup string }{
		"an earlier setup":            {" # added by otelcol-codex setup", "model = 'x'\n"},
		"whose comments a tool drops": {"", "model = 'x'\n"},
		"pasted":                      {},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			earlier := "model = 'x'\n\n" + strings.ReplaceAll(overHTTP(u.receiver().HTTP), "\n", test.comment+"\n")
			u.write(configFile, earlier)
			if test.backup == "" {
				assert.Contains(t, u.run(0, "setup", "--undo"), "nothing to change")
				u.setup(0)
				assert.Equal(t, earlier, u.read(configFile+backupSuffix))
			} else {
				u.write(configFile+backupSuffix, test.backup)
				assert.Contains(t, u.run(0, "setup", "--undo", "--dry-run"), "/v1/traces")
				u.run(0, "setup")
			}
			assert.NotContains(t, u.read(configFile), "otlp-http")
			assert.Contains(t, u.run(0, "status"), u.receiver().HTTP)

			u.write(configFile, regexp.MustCompile(" #.*").ReplaceAllString(u.read(configFile), ""))
			u.run(0, "setup", "--undo")
			assert.Equal(t, "model = 'x'\n", u.read(configFile))
		})
	}
}

func TestAfterAnUndoTheUsersExportersAreTheirOwn(t *testing.T) {
	u := newUser(t)
	u.write(configFile, ownConfig)
	u.setup(0, "--no-service")
	u.write(configFile, strings.Replace(u.read(configFile), "\n", "\n# edited\n", 1))
	assert.Contains(t, u.run(0, "setup", "--undo"), keptSuffix)
	assert.Equal(t, ownConfig, u.read(configFile+keptSuffix))

	u.write(configFile, overHTTP("http://127.0.0.1:9999"))
	assert.Contains(t, u.run(0, "setup", "--undo"), "nothing to change")
	assert.Contains(t, u.setup(1), "is already set by")
}

func TestStatusIsRedWhenARunWouldNotBeRecorded(t *testing.T) {
	for message, test := range map[string]struct {
		arrange      func(*user)
		advisesSetup bool
	}{
		"COMPRESSION is set":  {arrange: func(u *user) { u.env = append(u.env, "OTEL_EXPORTER_OTLP_COMPRESSION=gzip") }},
		"your team's gateway": {arrange: func(u *user) { u.write(configFile, overHTTP("https://gateway.example")) }},
		"is already set by":   {arrange: func(u *user) { u.write(configFile, "otel.exporter = 'none'") }},
		"does not take them":  {func(u *user) { u.write(secretFile, "another") }, true},
		"out of reach":        {arrange: func(u *user) { u.env = append(u.env, "CODEX_SANDBOX_NETWORK_DISABLED=1") }},
		"does not answer": {func(u *user) {
			require.NotZero(u.t, u.pid(collectorRole))
			require.NoError(u.t, syscall.Kill(u.pid(collectorRole), syscall.SIGSTOP))
		}, true},
	} {
		t.Run(message, func(t *testing.T) {
			u := newUser(t)
			u.setup(0)
			test.arrange(u)
			output := u.run(1, "status")
			assert.Contains(t, output, message)
			assert.Equal(t, test.advisesSetup, strings.Contains(output, "`otelcol-codex setup`"), output)
		})
	}
}

func TestAProfileThatComesLaterIsMendedByAnotherSetup(t *testing.T) {
	u := newUser(t)
	u.setup(0)
	u.write(".codex/work.config.toml", overHTTP("https://gateway.example"))
	assert.Contains(t, u.run(0, "status"), "The profile work cannot be used")
	u.run(0, "setup")
	assert.NotContains(t, u.read(configFile), "otlp-grpc")
	assert.Contains(t, u.run(0, "status"), "Runs with the profile work are not recorded")
}

func TestSetupThatCannotBeDoneChangesNothing(t *testing.T) {
	for message, arrange := range map[string]func(*user){
		"sends logs to https://gateway.example/v1/logs.": func(u *user) { u.write(configFile, overHTTP("https://me:secret@gateway.example")) },
		"is already set by":       func(u *user) { u.write(configFile, "otel.trace_exporter = 'none'") },
		"written inline":          func(u *user) { u.write(configFile, "otel = {}") },
		"is not valid TOML":       func(u *user) { u.write(configFile, "[otel") },
		"this system has neither": func(u *user) { u.env = append(u.env, "PATH=") },
		"the proxy that http_proxy in": func(u *user) {
			u.write(".codex/work.config.toml", overHTTP("https://gateway.example"))
			u.write(".codex/.env", "http_proxy=http://127.0.0.1:1")
			u.env = append(u.env, "NO_PROXY=127.0.0.1") // A Codex that the desktop starts lacks it.
		},
		"two kinds meet": func(u *user) {
			u.write(".codex/work.config.toml", overHTTP("https://gateway.example"))
			u.write(".codex/home.config.toml", "otel.exporter.otlp-grpc = {}")
		},
		"Codex would not start: no gRPC": func(u *user) { u.installCodex("codex-without-grpc") },
		"Or install root certificates": func(u *user) {
			u.installCodex("codex-without-roots")
			u.write(".codex/.env", "http_proxy=http://127.0.0.1:1")
		},
		"your systemd cannot be reached": func(u *user) { u.write("no-bus", "") },
		"did not take the service":       func(u *user) { u.write("refuse-restart", "") },
		"Choose another": func(u *user) {
			other, err := new(net.ListenConfig).Listen(u.t.Context(), "tcp", u.address().HTTP.String())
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
			assert.Equal(t, os.FileMode(0o640), u.mode(configFile))
			for _, file := range []string{unitFile, secretFile, addressFile, configFile + backupSuffix} {
				assert.NoFileExists(t, u.path(file))
			}
		})
	}
}

func TestLastHeardIsRelativeForADay(t *testing.T) {
	heard := time.Date(2026, 1, 2, 3, 4, 5, 0, time.Local)
	assert.Regexp(t, `^2026-01-02 03:04:05 \S+, 1m30s ago$`, describeLastHeard(heard, heard.Add(90*time.Second)))
	assert.NotContains(t, describeLastHeard(heard, heard.AddDate(0, 0, 2)), "ago")
}

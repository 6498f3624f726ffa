package setup

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const (
	guardUnitFile = ".config/systemd/user/otelcol-codex-guard.service"
	addressFile   = ".local/state/otelcol-codex/collector.address"
)

// files returns the text of all that setup writes, and of the marks of enabled services.
func (u *user) files() map[string]string {
	texts := map[string]string{}
	for _, name := range []string{
		configFile, configFile + backupSuffix, configFile + keptSuffix, unitFile, guardUnitFile, secretFile, addressFile,
		"otelcol-codex.service.enabled", "otelcol-codex-guard.service.enabled",
	} {
		if text, err := os.ReadFile(u.path(name)); err == nil {
			texts[name] = string(text)
		}
	}
	return texts
}

func (u *user) awaitCollector() {
	home := local.Home(u.path(".local/state/otelcol-codex"))
	require.Eventually(u.t, func() bool {
		receiver, _ := home.Running()
		return receiver == u.receiver() && takesConnections(u.t.Context(), u.address().HTTP)
	}, collectortest.Patience, 20*time.Millisecond)
}

// startByHand runs the collector with no flags.
func (u *user) startByHand() {
	ctx, cancel := context.WithCancel(context.WithoutCancel(u.t.Context()))
	command := exec.CommandContext(ctx, u.program)
	command.Env = u.env
	require.NoError(u.t, command.Start())
	u.t.Cleanup(func() {
		cancel()
		_ = command.Wait()
	})
	u.awaitCollector()
}

func TestASetupThatFailsLeavesWorkingServicesAsTheyWere(t *testing.T) {
	for name, test := range map[string]struct{ fault, flag, message string }{
		"no bus":         {"no-bus", "", "Failed to connect to bus"},
		"no bus to undo": {"no-bus", "--undo", "the collector cannot be stopped"},
		"no restart":     {"refuse-restart", "", "Failed to restart"},
		"no stop":        {"refuse-stop", "--undo", "Failed to stop"},
		"no disabling":   {"refuse-disable", "--undo", "Failed to disable"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			u.write(configFile, ownConfig)
			u.setup(0)
			before := u.files()
			if test.flag == "" {
				test.flag = fmt.Sprint("--port=", freePorts(t))
			}

			u.write(test.fault, "")
			output := u.run(1, "setup", test.flag)

			assert.Contains(t, output, test.message)
			assert.Contains(t, output, "Nothing was changed")
			assert.Equal(t, before, u.files())
			u.awaitCollector()
			u.run(0, "status")
		})
	}
}

func TestUndoStopsAServiceWhoseFileIsGone(t *testing.T) {
	u := newUser(t)
	u.setup(0)
	require.NoError(t, os.Remove(u.path(unitFile)))
	u.run(0, "setup", "--undo")
	assert.Contains(t, u.run(1, "status"), "not running")
}

func TestStatusNoticesAFlawInEitherServiceAndItsAdviceMendsIt(t *testing.T) {
	flaws := map[string]func(*user, role){
		"is disabled": func(u *user, r role) { require.NoError(u.t, os.Remove(u.path(r.name+".service.enabled"))) },
		"has been moved": func(u *user, _ role) {
			require.NoError(u.t, os.Rename(u.program, u.path("moved")))
			u.program = u.path("moved")
		},
		"has been replaced": func(u *user, _ role) {
			require.NoError(u.t, os.Remove(u.program))
			require.NoError(u.t, exec.CommandContext(u.t.Context(), "cp", collectortest.Binary(u.t), u.program).Run())
		},
		"not running": func(u *user, r role) {
			stop := exec.CommandContext(u.t.Context(), "testdata/systemctl", "--user", "stop", r.name+".service")
			stop.Env = u.env
			require.NoError(u.t, stop.Run())
		},
	}
	for r, command := range map[role]string{collectorRole: "setup", guardRole: "setup guard --max-cost 5"} {
		for message, arrange := range flaws {
			t.Run(r.name+" "+message, func(t *testing.T) {
				u := newUser(t)
				if r == collectorRole {
					u.setup(0)
				} else {
					u.run(0, strings.Fields(command)...)
				}

				arrange(u, r)

				output := u.run(1, "status")
				assert.Contains(t, output, message)
				assert.Contains(t, output, "run `otelcol-codex "+command+"`")
				u.run(0, strings.Fields(command)...)
				u.run(0, "status")
			})
		}
	}
}

// runFromCache gives the user a release in a folder that is not on their PATH, as npx does.
func (u *user) runFromCache(release string) {
	u.program = filepath.Join(u.t.TempDir(), "otelcol-codex")
	// Another process writes it. A parallel test's child could inherit our open file, which then could not be run.
	const script = `cp "$0" "$1" && printf %s "$2" >>"$1"`
	require.NoError(u.t, exec.CommandContext(u.t.Context(), "sh", "-c", script, collectortest.Binary(u.t), u.program, release).Run())
}

func (u *user) copiesOfProgram() []string {
	copies, err := filepath.Glob(u.path(".local/state/otelcol-codex/programs/*/*"))
	require.NoError(u.t, err)
	return copies
}

func TestServicesOutliveAnInstallationThatIsNotOnThePath(t *testing.T) {
	u := newUser(t)
	u.runFromCache("first")
	u.setup(0, "--dry-run")
	assert.Empty(t, u.copiesOfProgram())
	u.setup(0)
	u.run(0, "setup", "guard", "--max-cost", "5")
	first := u.copiesOfProgram()
	require.Len(t, first, 1)

	require.NoError(t, os.Remove(u.program))
	login := exec.CommandContext(t.Context(), "testdata/systemctl", "--user", "restart", collectorRole.name+".service")
	login.Env = u.env
	require.NoError(t, login.Run())
	u.awaitCollector()
	u.runFromCache("first")
	u.run(0, "status")

	u.runFromCache("second")
	assert.Contains(t, u.run(1, "status"), "another copy than this one")
	u.write("refuse-restart", "")
	u.setup(1)
	assert.Equal(t, first, u.copiesOfProgram(), "a setup that fails leaves no copy")
	u.awaitCollector()
	u.setup(0)
	assert.Len(t, u.copiesOfProgram(), 2, "the guard still runs the first")
	u.run(0, "setup", "guard", "--max-cost", "5")
	assert.NoFileExists(t, first[0])
	u.run(0, "status")

	usersOwn := u.path(".local/state/otelcol-codex/programs/mine/otelcol-codex")
	require.NoError(t, os.CopyFS(filepath.Dir(usersOwn), fstest.MapFS{"otelcol-codex": {}}))
	u.run(0, "setup", "--undo")
	assert.Equal(t, []string{usersOwn}, u.copiesOfProgram())
}

func TestStatusKnowsTheServicesBinaryAlsoUnderAShorterPath(t *testing.T) {
	u := newUser(t)
	u.setup(0)
	u.env = append(u.env, "PATH="+testdata(t)+":/usr/bin:/bin")
	u.run(0, "status")
}

func TestACollectorThatIsStartedByHandHasTheUsersAddress(t *testing.T) {
	u := newUser(t)
	u.setup(0, "--no-service")
	output := u.run(1, "status")
	assert.Contains(t, output, "start the collector: run `otelcol-codex`")
	assert.NotContains(t, output, "otelcol-codex setup")

	u.startByHand()
	u.run(0, "status")

	secret := u.read(secretFile)
	u.port = freePorts(t)
	u.setup(0, "--no-service")
	assert.Contains(t, u.run(0, "status"), u.receiver().HTTP, "it moves with no restart")
	assert.NotEqual(t, secret, u.read(secretFile), "the old address may be another program's now")
	assert.Contains(t, u.run(0, "setup", "--undo"), "still running")
}

func TestStatusSendsNothingToAnotherProgramOnTheUsersPort(t *testing.T) {
	u := newUser(t)
	u.setup(0, "--no-service")
	other, err := net.ListenTCP("tcp", net.TCPAddrFromAddrPort(u.address().GRPC))
	require.NoError(t, err)
	defer other.Close() //nolint:errcheck // It has accepted nothing.

	assert.Contains(t, u.run(1, "status"), "go to another program")

	require.NoError(t, other.SetDeadline(time.Now().Add(100*time.Millisecond)))
	_, err = other.Accept()
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestTheGuardHasAServiceOfItsOwnAndLeavesCodexAlone(t *testing.T) {
	u := newUser(t)
	teams := overHTTP("https://gateway.example")
	u.write(configFile, teams)
	assert.Contains(t, u.run(1, "setup", "guard"), "give a limit")
	assert.Contains(t, u.run(1, "setup", "guard", "--max-cost", "0"), "above 0")
	u.run(0, "setup", "guard", "--max-cost", "5", "--dry-run")
	assert.NoFileExists(t, u.path(guardUnitFile))

	assert.Contains(t, u.run(0, "setup", "guard", "--max-cost", "5"), "desktop app or of the IDE extension")
	assert.Contains(t, u.read(guardUnitFile), `"CODEX_HOME=`+u.path(".codex")+`"`)
	assert.Equal(t, teams, u.read(configFile))
	assert.Len(t, u.files(), 3, "the config, the unit and its mark")
	first := u.pid(guardRole)

	u.run(0, "setup", "guard", "--max-cost", "2.50", "--max-plan", "80")
	assert.NotEqual(t, first, u.pid(guardRole))
	output := u.run(0, "status")
	assert.Contains(t, output, "runs `guard --max-cost 2.5 --max-plan 80`")
	assert.NotRegexp(t, `(?i)collector|telemetry|heard`, output)

	before := u.files()
	u.write("crash", "")
	assert.Contains(t, u.run(1, "setup", "guard", "--max-cost", "1"), "the guard has not started")
	assert.Equal(t, before, u.files())
	require.NoError(t, syscall.Kill(u.pid(guardRole), 0), "the earlier guard is back")

	u.run(0, "setup", "guard", "--undo")
	assert.Equal(t, map[string]string{configFile: teams}, u.files())
	assert.Zero(t, u.pid(guardRole))
	assert.Contains(t, u.run(0, "setup", "guard", "--undo"), "nothing to change")
}

func TestUndoRemovesBothServicesAndTheGuardsOnlyItsOwn(t *testing.T) {
	u := newUser(t)
	u.setup(0)
	collectorAlone := u.files()
	u.run(0, "setup", "guard", "--max-plan", "90")
	assert.Regexp(t, `(?s)Guard service +runs.*Collector +running`, u.run(0, "status"))
	u.run(0, "setup", "guard", "--undo")
	assert.Equal(t, collectorAlone, u.files())

	u.run(0, "setup", "guard", "--max-plan", "90")
	u.run(0, "setup", "--undo")
	assert.Empty(t, u.files())
	assert.Zero(t, u.pid(guardRole)+u.pid(collectorRole))
}

func TestTheGuardTrimsTheLogThatLaunchdKeepsForIt(t *testing.T) {
	u := newUser(t)
	log := filepath.Join(filepath.Dir(secretFile), guardRole.name+".err.log")
	require.NoError(t, os.MkdirAll(filepath.Dir(u.path(log)), 0o700))
	u.write(log, strings.Repeat("x", 2<<20))
	assert.Contains(t, u.run(2, "guard"), "give a limit")
	assert.Empty(t, u.read(log))
}

func TestWithNoServiceManagerTheGuardIsStartedByHand(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "PATH=")
	assert.Contains(t, u.run(1, "setup", "guard", "--max-cost", "5"), "yourself: otelcol-codex guard --max-cost 5")
}

func TestWithNoRootCertificatesCodexGetsHTTP(t *testing.T) {
	u := newUser(t)
	u.setup(0)
	u.installCodex("codex-without-roots")
	assert.Regexp(t, "(?s)TUI +does not start.*root certificates.*run `otelcol-codex setup`", u.run(1, "status"))

	u.run(0, "setup")

	assert.NotContains(t, u.read(configFile), launch.GRPC)
	u.run(0, "status")
}

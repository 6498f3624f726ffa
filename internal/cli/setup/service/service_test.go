package service

import (
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const odd = `/a <b> & {{c}} "d" 100% \n $HOME`

var oddJob = Job{Description: "A job", Command: []string{odd, "--flag", "1"}, Environment: map[string]string{"A": odd, "B": "b"}}

func TestADefinitionGivesItsCommandBack(t *testing.T) {
	for _, m := range []manager{systemd{name: "job"}, launchd{name: "job"}} {
		assert.Equal(t, oddJob.Command, m.command(m.define(oddJob)))
		assert.Nil(t, m.command("damaged"))
	}
	const releasedAndEdited = `ExecStart="/\x7ba}/otelcol-codex" --set=a=b` + "\n"
	assert.Equal(t, []string{"/{a}/otelcol-codex", "--set=a=b"}, systemd{}.command(releasedAndEdited))
}

func TestTheLaunchAgentKeepsPathsAsText(t *testing.T) {
	var list struct {
		Values    []string `xml:"dict>string"`
		Variables []string `xml:"dict>dict>string"`
	}
	require.NoError(t, xml.Unmarshal([]byte(launchd{name: "job", logFolder: odd}.define(oddJob)), &list))
	assert.Equal(t, []string{"job", filepath.Join(odd, "job.err.log"), "Interactive"}, list.Values)
	assert.Equal(t, []string{odd, "b"}, list.Variables)
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	if _, err := exec.LookPath("systemd-analyze"); err != nil {
		t.Skip("systemd is not installed")
	}
	t.Setenv("XDG_RUNTIME_DIR", t.TempDir())
	job := oddJob
	job.Command = []string{filepath.Join(t.TempDir(), `100% {{odd}} $HOME`)}
	require.NoError(t, os.Symlink("/bin/sh", job.Command[0]))
	file := filepath.Join(t.TempDir(), "odd-job.service")
	require.NoError(t, os.WriteFile(file, []byte(systemd{}.define(job)), 0o600))

	// It fails if the program is not found, and prints what it would ignore.
	output, err := exec.CommandContext(t.Context(), "systemd-analyze", "--user", "verify", file).CombinedOutput()
	require.NoError(t, err, "%s", output)
	assert.NotContains(t, string(output), "odd-job")
}

func TestLaunchdIsLeftInTheWantedState(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the stand-in is a shell script")
	}
	bin, err := filepath.Abs("testdata")
	require.NoError(t, err)
	t.Setenv("PATH", strings.Join([]string{bin, "/usr/bin", "/bin"}, ":"))
	t.Setenv("HOME", t.TempDir())
	s := Service{launchd{name: "job", userHome: os.Getenv("HOME")}}
	definition := s.Running(oddJob).Definition

	for _, want := range []State{
		{Definition: definition, Enabled: true, Started: true, PID: 42},
		{Definition: definition, Enabled: false, Started: true, PID: 42},
		{Definition: definition, Enabled: false},
		{Definition: definition, Enabled: true, Started: true, PID: 42},
		{Enabled: true},
	} {
		require.NoError(t, s.Become(t.Context(), want))
		state, err := s.State(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, state)
	}
}

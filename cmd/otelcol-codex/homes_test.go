package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/local"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/checkout"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

// account is a home of the case two-accounts, with its one session.
type account struct {
	capture.Home
	session, percent string
}

func twoAccounts(t *testing.T) (first, second account) {
	t.Helper()
	load := func(name, percent string) account {
		a := account{Home: capture.Home{Dir: codexhome.Resolve(t.TempDir())}, percent: percent}
		require.NoError(t, os.CopyFS(a.Dir, os.DirFS(filepath.Join(checkout.Root(), "testdata", "cases", "two-accounts", name))))
		a.session = string(codexhome.Transcript(a.Files(t)[0]).Thread())
		// Windows that have reset are not shown, so these last until the year 2096.
		a.rewrite(t, `:1900000000`, ":4000000000")
		title := `{"id":"` + a.session + `","thread_name":"Title at ` + percent + `"}`
		require.NoError(t, os.WriteFile(filepath.Join(a.Dir, "session_index.jsonl"), []byte(title), 0o600))
		return a
	}
	return load("codex-home", "10%"), load("codex-home-2", "80%")
}

func (a account) rewrite(t *testing.T, pattern, with string) {
	t.Helper()
	text, err := os.ReadFile(a.Files(t)[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(a.Files(t)[0], regexp.MustCompile(pattern).ReplaceAll(text, []byte(with)), 0o600))
}

// attempt returns all that a command prints, and its exit code.
func attempt(t *testing.T, home local.Home, args ...string) (printed string, code int) {
	t.Helper()
	command := exec.CommandContext(t.Context(), collectortest.Binary(t), args...)
	command.Env = append(os.Environ(), local.HomeVariable+"="+string(home), "PATH=")
	text, _ := command.CombinedOutput() // The code tells.
	return string(text), command.ProcessState.ExitCode()
}

func TestTwoAccountsEachHaveTheirOwnSpendingAndPlan(t *testing.T) {
	first, second := twoAccounts(t)
	home := local.Home(t.TempDir())
	check := func(own, other account, flags ...string) {
		ask := func(args ...string) string {
			printed, _ := attempt(t, home, append(args, flags...)...)
			return printed
		}
		for _, args := range [][]string{{"usage", "--by", "session"}, {"tree"}, {"tree", "--json"}, {"show", "/root"}} {
			printed := ask(args...)
			assert.Contains(t, printed, own.session, args)
			assert.NotContains(t, printed, other.session, args)
		}
		for _, command := range []string{"usage", "status", "tree"} {
			printed := ask(command)
			assert.Contains(t, printed, own.percent, command)
			assert.NotContains(t, printed, other.percent, command)
		}
		assert.Equal(t, "OK: 1 root, 0 linked subagents\n", ask("verify"))
		assert.Contains(t, ask("show", other.session), "no agent is named")
	}
	first.Use(t)
	check(first, second)
	second.Use(t)
	check(second, first)
	check(first, second, "--codex-home", first.Dir)

	t.Chdir(first.Dir)
	check(first, second, "--codex-home", ".", "--codex-home", filepath.Join("..", filepath.Base(first.Dir))+string(filepath.Separator))

	both := []string{"usage", "--codex-home", first.Dir, "--codex-home", second.Dir}
	assert.Regexp(t, `(?s)Total +2 .*Plan in .*: 10% .*Plan in .*: 80% `, string(output(t, home, both...)))
	var report struct {
		Plan []struct {
			Home    string  `json:"codex_home"`
			Minutes int     `json:"window_minutes"`
			Used    float64 `json:"used_percent"`
		}
	}
	require.NoError(t, json.Unmarshal(output(t, home, append(both, "--json")...), &report))
	used := map[string]float64{}
	for _, window := range report.Plan {
		if window.Minutes == 300 {
			used[window.Home] = window.Used
		}
	}
	assert.Equal(t, map[string]float64{first.Dir: 10, second.Dir: 80}, used)
}

func TestWatchFollowsOnlyItsOwnHome(t *testing.T) {
	first, second := twoAccounts(t)
	home := local.Home(t.TempDir())
	for _, a := range []account{first, second} {
		a.rewrite(t, `"timestamp":"[^"]*"`, `"timestamp":"`+time.Now().UTC().Format(time.RFC3339)+`"`)
		a.rewrite(t, `(?m)^.*"task_complete".*\n`, "")
		a.Use(t)
		output(t, home, "usage")
	}
	ctx, stop := context.WithTimeout(t.Context(), collectortest.Patience)
	defer stop()
	command := exec.CommandContext(ctx, collectortest.Binary(t), "tree", "--watch", "--codex-home", first.Dir)
	command.Env = append(os.Environ(), local.HomeVariable+"="+string(home))
	stdout, err := command.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, command.Start())
	// The other home's session is the later one, and would come first.
	var printed string
	for lines := bufio.NewScanner(stdout); !strings.Contains(printed, "/root") && lines.Scan(); {
		printed += lines.Text() + "\n"
	}
	stop()
	require.Error(t, command.Wait())
	assert.Contains(t, printed, first.session[len(first.session)-8:])
	assert.NotContains(t, printed, second.session[len(second.session)-8:])
}

func TestAWrongHomeIsNamed(t *testing.T) {
	first, second := twoAccounts(t)
	first.Use(t)
	used := local.Home(t.TempDir())
	output(t, used, "usage", "--codex-home", first.Dir, "--codex-home", second.Dir)
	for dir, want := range map[string]string{
		"":                                   "name a folder",
		first.Dir + "-typo":                  "--codex-home " + first.Dir + "-typo: ",
		first.Files(t)[0]:                    "it is not a folder",
		filepath.Join(first.Dir, "sessions"): "the folder above it",
	} {
		for _, home := range []local.Home{used, local.Home(t.TempDir())} {
			printed, code := attempt(t, home, "usage", "--codex-home", first.Dir, "--codex-home", dir)
			assert.Contains(t, printed, want)
			assert.Equal(t, 2, code, printed)
		}
	}
	printed, _ := attempt(t, used, "tree", "--codex-home", first.Dir, second.Dir)
	assert.Contains(t, printed, "not for a FILE")
	printed, _ = attempt(t, used, "tree", "--codex-home", t.TempDir())
	assert.Contains(t, printed, first.Dir, "an empty home points to the others")

	require.NoError(t, os.RemoveAll(second.Dir))
	assert.Contains(t, string(output(t, used, "tree", "--codex-home", second.Dir)), second.session)
}

func TestShowReadsFilesAsItDoesAHomeAndStoresNothing(t *testing.T) {
	for _, name := range []string{"0.177.4/service-kept-v2", "0.144.5/app-fork-v2"} {
		codex, unused := capture.LoadHome(t, name), local.Home(filepath.Join(t.TempDir(), "unused"))
		var joined, pretty bytes.Buffer
		files := codex.Files(t)
		for _, path := range files {
			stored, err := os.ReadFile(path)
			require.NoError(t, err)
			decoded, err := jsonlines.Decode(bytes.NewReader(stored))
			require.NoError(t, err)
			text, err := io.ReadAll(decoded)
			require.NoError(t, err)
			joined.Write(text)
			for line := range bytes.Lines(text) {
				require.NoError(t, json.Indent(&pretty, line, "", "  "))
			}
		}
		saved := filepath.Join(t.TempDir(), "saved.json")
		require.NoError(t, os.WriteFile(saved, pretty.Bytes(), 0o600))

		home := local.Home(t.TempDir())
		wanted := []string{"/root"}
		for _, path := range files {
			wanted = append(wanted, string(codexhome.Transcript(path).Thread()))
		}
		for _, agent := range wanted {
			codex.Use(t)
			want := string(output(t, home, "show", "--all", agent))
			require.Contains(t, want, "CANARY")
			t.Setenv("CODEX_HOME", t.TempDir())
			for _, paths := range [][]string{files, {codex.Dir}, {saved}, {"-"}} {
				command := exec.CommandContext(t.Context(), collectortest.Binary(t), append([]string{"show", "--all", agent}, paths...)...)
				command.Env = append(os.Environ(), local.HomeVariable+"="+string(unused))
				command.Stdin = bytes.NewReader(joined.Bytes())
				got, err := command.Output()
				require.NoError(t, err)
				assert.Equal(t, want, string(got), "%s from %s", agent, paths)
			}
		}
		assert.NoDirExists(t, string(unused))
	}
	assert.Contains(t, string(output(t, "", "show", "/root", capture.CasePath("default-model"))), "Its transcript is not among the files.")
}

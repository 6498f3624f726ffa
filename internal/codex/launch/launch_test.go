//go:build unix

package launch

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	logsOverGRPC   = `otel.exporter={otlp-grpc={endpoint='http://127.0.0.1:4317'}}`
	tracesOverHTTP = `otel.trace_exporter={otlp-http={endpoint='http://127.0.0.1:4318/v1/traces',protocol='binary'}}`
)

// onPath makes shell scripts the only programs there are, and their folder Codex's.
func onPath(t *testing.T, scripts map[string]string) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("PATH", dir)
	t.Setenv("CODEX_HOME", dir)
	for name, script := range scripts {
		require.NoError(t, os.WriteFile(name, []byte("#!/bin/sh\n"+script), 0o700))
	}
}

func launched(t *testing.T, line string) string {
	t.Helper()
	command := Parse(strings.Fields(line))
	var exporters Exporters
	if command.RunsAgents() {
		exporters = Exporters{Logs: receiver.Exporter(Logs, GRPC), Traces: receiver.Exporter(Traces, HTTP)}
	}
	return strings.Join(command.Argv(t.Context(), exporters), " ")
}

func TestLaunchPlacesItsFlags(t *testing.T) {
	onPath(t, map[string]string{"nightly.sh": `exec "$CODEX" "$@"`, "job.sh": "codex exec hi", "app.sh": `node app.js "$@"`, "codex-1.2": "", "codex": ""})
	require.NoError(t, os.Symlink(".", "a=b"))
	require.NoError(t, os.Symlink("codex-1.2", "agent"))
	// In each line, @ marks the overrides and + marks an added --no-daemon.
	for _, marked := range []string{
		"codex @ exec hi",
		"codex @ app-server",
		"codex -c a=1 @ exec hi",
		"codex exec -c a=1 --config b=2 @ hi",
		"codex -c a=1 exec resume --last -cb=2 @ hi",
		"codex exec --config=a=1 @ -- -c prompt",
		"codex @ exec -c",
		"codex @ -C sandbox exec hi",
		"codex @ exec codex",
		"./my-codex.sh @ exec codex",
		"./agent @ exec hi",
		"npx -y @openai/codex@0.177.4 @ exec hi",
		"ionice -c 3 /opt/bin/codex @ exec hi",
		"env CODEX_HOME=/tmp/codex-home codex @ exec hi",
		"sudo --chdir=/src/codex codex @ exec hi",
		"./a=b/codex + @",
		"./nightly.sh @",
		"./run-codex.sh @ hi",
		"codex + @",
		"codex + @ -p review hi",
		"codex + @ -- exec",
		"codex + resume -c a=1 @ --last",
		"codex @ --no-daemon",
		"codex @ resume --no-daemon",
		"node app.js",
		"python3 -m app -c settings.ini",
		"npm exec app",
		"./job.sh",
		"./app.sh exec",
		"codex login",
		"codex app",
		"codex --version",
		"codex exec --help",
		"codex --remote=ws://server",
		"codex app-server daemon restart",
		"codex mcp add tool sh -c serve",
	} {
		var line, want []string
		for word := range strings.FieldsSeq(marked) {
			switch word {
			case "@":
				want = append(want, "-c", logsOverGRPC, "-c", tracesOverHTTP)
			case "+":
				want = append(want, "--no-daemon")
			default:
				line, want = append(line, word), append(want, word)
			}
		}
		assert.Equal(t, strings.Join(want, " "), launched(t, strings.Join(line, " ")))
	}
}

func TestLaunchLeavesOutAFlagThatTheReleaseLacks(t *testing.T) {
	onPath(t, map[string]string{"npx": `test "$*" != "codex --no-daemon --version"`})
	assert.NotContains(t, launched(t, "npx codex hi"), "--no-daemon")
}

func TestResumeKeepsTheFlagsAndNotThePrompt(t *testing.T) {
	for line, want := range map[string]string{
		"codex hi": "codex resume ID",
		"codex -p work -i a.png --worktree -- hi":              "codex -p work resume ID",
		"npx codex resume --last -s read-only":                 "npx codex -s read-only resume ID",
		"codex -c a=1 e -o out.txt --json --image=a.png hi":    "codex -c a=1 exec -o out.txt --json resume ID Continue.",
		"codex exec --skip-git-repo-check resume OLD -m gpt -": "codex exec --skip-git-repo-check -m gpt resume ID Continue.",
		"codex exec -ia.png -mgpt --new=1 --newer --json hi":   "codex exec -mgpt --new=1 --newer --json resume ID Continue.",
		"codex exec --unheard-of word":                         "",
		"codex exec --ephemeral hi":                            "",
		"codex review --base main":                             "",
		"codex app-server":                                     "",
	} {
		assert.Equal(t, want, strings.Join(Parse(strings.Fields(line)).Resume("ID"), " "), line)
	}
}

func TestResumeKeepsTheValuesOfFlagsThatOnlyCodexKnows(t *testing.T) {
	onPath(t, map[string]string{"codex": `echo "Options:
  -e, --effort <EFFORT>
          How hard to think, as with
          --brief <SO>

      --brief
      --files <FILE>...
      --maybe [<VALUE>]"`})
	for line, want := range map[string]string{
		"codex exec --effort high hi":   "codex exec --effort high resume ID Continue.",
		"codex exec --effort high":      "codex exec --effort high resume ID Continue.",
		"codex -e high exec --brief hi": "codex -e high exec --brief resume ID Continue.",
		"codex --effort review hi":      "codex --effort review resume ID",
		"codex exec --files a b -- hi":  "",
		"codex exec --maybe hi":         "",
	} {
		assert.Equal(t, want, strings.Join(Parse(strings.Fields(line)).LearnFlags(t.Context()).Resume("ID"), " "), line)
	}
}

func TestAFlagThatSetsAnExporterIsFound(t *testing.T) {
	for line, want := range map[string]bool{
		"codex -c otel.exporter={otlp-http={}}": true, "codex --config=otel.exporter.otlp-http.endpoint=x": true,
		"codex -c otel.exporter=none": false, "codex -c otel.trace_exporter={}": false,
	} {
		assert.Equal(t, want, Parse(strings.Fields(line)).SetsExporter(Logs), line)
	}
}

func TestABatchFileNeverGetsAPromptToMangle(t *testing.T) {
	const prompt = "say \"100%\"\n& exit"
	onPath(t, map[string]string{
		"node":      "",
		"codex.cmd": `endLocal & goto #_undefined_# 2>NUL || title %COMSPEC% & "%_prog%"  "%dp0%\node_modules\@openai\codex\bin\codex.js" %*`,
		"npx.CMD":   `SET "NPM_PREFIX_JS=%~dp0\npm-prefix.js"` + "\r\n" + `SET "NPX_CLI_JS=%~dp0\npx-cli.js"`,
		"mine.bat":  "codex.exe %*",
	})
	dir := os.Getenv("PATH")
	for program, script := range map[string]string{"codex.cmd": "node_modules/@openai/codex/bin/codex.js", "npx.CMD": "npx-cli.js"} {
		assert.Equal(t, []string{filepath.Join(dir, "node"), filepath.Join(dir, script), "exec", prompt}, Cmd(t.Context(), []string{program, "exec", prompt}).Args)
	}
	require.ErrorContains(t, Cmd(t.Context(), []string{"mine.bat", "exec", prompt}).Err, "is a batch file")
	require.NoError(t, Cmd(t.Context(), []string{"mine.bat", "-c", logsOverGRPC, "exec", "plain words"}).Err)
}

//go:build e2e

package e2e

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// transcripts is the user's history with Codex's own folder.
func (u *user) transcripts() source {
	from := u.history()
	from.readsTranscripts = true
	return from
}

func TestWithNoExporterTheTranscriptsGiveTheExactTree(t *testing.T) {
	for _, dialect := range []scripted.Dialect{scripted.V1, scripted.V2} {
		s := scenario{dialect: dialect, websocket: true, agents: 4, script: scripted.Script{
			"root": {spawns("a", "b"), scripted.After("a", "b")}, "a": {spawns("a1"), scripted.After("a1")}, "b": {shell}, "a1": {shell},
		}}
		forEachCase(t, s, map[string]func(*testing.T, *user){string(dialect): func(t *testing.T, u *user) {
			t.Helper()
			u.play()
			checkTree(t, u.truth(), u.transcripts())
			assert.Equal(t, "OK: 1 root, 3 linked subagents\n", u.expect(0, "otelcol-codex verify"))
		}})
	}
}

func TestAnExecThatFailsAfterSetupShowsItsCause(t *testing.T) {
	s := oneCommand
	s.script = scripted.Script{"root": {shell, {Fail: &scripted.Failure{Status: http.StatusBadRequest, Message: "no"}}}}
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		u.startCollector()
		u.expect(0, "otelcol-codex setup --no-service")
		u.execExpecting(1)
		assert.Regexp(t, `(?s)/root .* failed.*bad request, HTTP 400`, u.expect(0, "otelcol-codex tree"))
		checkTree(t, u.truth(), u.transcripts())
	}})
}

func TestARunWithNoHistoryStaysOutThoughItHasATranscript(t *testing.T) {
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		u.expect(0, "otelcol-codex wrap --no-history -- codex exec '"+scripted.Prompt("root")+"'")
		u.expect(0, "codex exec '"+scripted.Prompt("other")+"'")
		agents := tree(t, u.transcripts())
		assert.Len(t, agents, 1)
		assert.Contains(t, agents, u.model.Truth().Agent("other").ID)
	}})
}

func TestMaxPlanStopsARun(t *testing.T) {
	forEachCase(t, runaway, map[string]func(*testing.T, *user){
		"on a plan": func(t *testing.T, u *user) {
			t.Helper()
			u.model.PlanPercent = 5
			u.wrapped("--max-plan", "40")
			assert.Regexp(t, `stopped Codex: the plan is used to [45][05]% of 5 hours, and --max-plan is 40`, u.execExpecting(124))
			assert.Regexp(t, `Plan \(just now\): \d+% of 5 hours, resets .* of the week`, u.expect(0, "otelcol-codex usage"))
			assert.Contains(t, u.expect(1, "otelcol-codex status"), "% of 5 hours")
		},
		"with no plan": func(t *testing.T, u *user) {
			t.Helper()
			u.wrapped("--max-plan", "40")
			assert.Contains(t, u.execExpecting(124), "no reading of a ChatGPT plan")
		},
	})
}

func TestShowTellsWhatAnAgentOfABadRunDid(t *testing.T) {
	const patch = "*** Begin Patch\n*** Delete File: a.txt\n*** End Patch"
	s := scenario{dialect: scripted.V2, agents: 3, script: scripted.Script{
		"root": {spawns("a", "b"), scripted.After("a", "b")},
		"a": {
			scripted.Do(scripted.Shell("echo no tests; exit 3")),
			scripted.Do(scripted.Code(fmt.Sprintf(`await tools.exec_command({cmd: "echo in a script; exit 4"}); await tools.apply_patch(%q)`, patch))),
		},
		"b": {{Fail: &scripted.Failure{Status: http.StatusBadRequest, Message: "no such thing"}}},
	}}
	forEachCase(t, s, map[string]func(*testing.T, *user){"in CI": func(t *testing.T, u *user) {
		t.Helper()
		u.write("summary.md", "earlier\n")
		u.wrapped("--fail-on-agent-failure", "--summary", u.path("summary.md"))
		assert.Regexp(t, `(?s)What went wrong in /root/b: otelcol-codex show \w{8}\n.*the last turn failed in /root/b\n`, u.execExpecting(123))
		assert.Regexp(t, "(?s)^earlier\n### .*/root/a .* 2 calls .*```\n\n$", u.read("summary.md"))
		assert.NotContains(t, u.read("summary.md"), scripted.Canary)
		assert.Regexp(t, `(?s)Task from /root\n.*task for a\n.*exit 3\n  \$ echo no tests; exit 3\n  no tests\n.*exit 4\n.*\n  in a script\n.*answer of a\n.*delete \S*a.txt\n`,
			u.expect(0, "otelcol-codex show a"))
		assert.Regexp(t, `Failure\n.*no such thing`, u.expect(0, "otelcol-codex show b"))
	}})
}

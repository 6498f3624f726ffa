//go:build e2e

package e2e

import (
	"fmt"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// onSmallDisk gives each of the user's commands a disk of its own, with a copy of the folder. fill leaves no room on it.
func (u *user) onSmallDisk(folder string) (fill string) {
	require.NoError(u.t, os.MkdirAll(u.path(folder), 0o700))
	// The working directory still leads to what the mount hides.
	const mount = `cd "$0" && mount -t tmpfs -o size=64m small "$0" && cp -R . "$0" && cd "$HOME/project" && exec env "$@"`
	u.machine = []string{"unshare", "--mount", "sh", "-c", mount, u.path(folder)}
	if output, err := u.command("true").CombinedOutput(); err != nil && os.Getenv("CI") == "" {
		u.t.Skipf("this system allows no mount namespace: %s", output)
	}
	return fmt.Sprintf("cat /dev/zero >>%s/filler 2>/dev/null", u.path(folder))
}

// spends is an agent that works for a long time, after some first steps.
func spends(first ...scripted.Step) scripted.Script {
	return scripted.Script{"root": slices.Concat(first, runaway.script["a"])}
}

// logIn gives the user a ChatGPT login, about whose plan Codex asks the scripted model.
func (u *user) logIn() {
	service := httptest.NewServer(u.model)
	u.t.Cleanup(service.Close)
	u.configure("chatgpt_base_url = " + strconv.Quote(service.URL))
	u.write(".codex/auth.json", scripted.Login())
}

func (u *user) modelCalls() (calls int) {
	for _, agent := range u.model.Truth().Agents {
		calls += len(agent.Calls)
	}
	return calls
}

func TestALimitHoldsOnAFullDisk(t *testing.T) {
	fillsUp := func(u *user, folder string) {
		fill := scripted.Do(scripted.Shell(u.onSmallDisk(folder)))
		u.model.Replace(spends(shell, fill, fill, fill))
	}
	forEachCase(t, scenario{dialect: scripted.V2, websocket: true, agents: 1}, map[string]func(*testing.T, *user){
		"the temporary folder and the history, from the start": func(t *testing.T, u *user) {
			t.Helper()
			u.model.Replace(spends())
			fill := u.onSmallDisk("full")
			u.env = append(u.env, "TMPDIR="+u.path("full"), "XDG_STATE_HOME="+u.path("full"))
			printed := u.expect(124, fill+"; otelcol-codex wrap --max-cost 0.25 -- codex exec '"+scripted.Prompt("root")+"'")
			assert.Regexp(t, `(?s)\n/root .*stopped Codex: it had cost \$\d.*The history cannot be written`, printed)
		},
		"the temporary folder, during the run": func(t *testing.T, u *user) {
			t.Helper()
			fillsUp(u, "full")
			u.env = append(u.env, "TMPDIR="+u.path("full"))
			u.wrapped("--max-cost", "0.5")
			assert.Contains(t, u.execExpecting(124), "stopped Codex: it had cost")
		},
		"Codex's home, under --max-cost": func(t *testing.T, u *user) {
			t.Helper()
			fillsUp(u, ".codex")
			u.wrapped("--max-cost", "1")
			assert.Regexp(t, `(?s)No space left on device.*stopped Codex: it had cost`, u.execExpecting(124))
		},
		"Codex's home, under --max-plan": func(t *testing.T, u *user) {
			t.Helper()
			fillsUp(u, ".codex")
			u.logIn()
			u.model.PlanPercent = 2
			u.wrapped("--max-plan", "40")
			assert.Regexp(t, `(?s)No space left on device.*stopped Codex: the plan is used to`, u.execExpecting(124))
		},
	})
}

// Over HTTP, Codex writes only the last of the limits that the service reports.
func TestMaxPlanWithASecondLimit(t *testing.T) {
	const otherModel = "GPT-5.3-Codex-Spark"
	s := scenario{dialect: scripted.V2, agents: 1, script: scripted.Script{"root": {shell, shell, shell, shell}}}
	onPlan := func(u *user, used, perAnswer float64, second scripted.ModelLimit) {
		u.model.UsePlan(used)
		u.model.PlanPercent = perAnswer
		u.model.SecondLimit = &second
		u.wrapped("--max-plan", "80")
	}
	forEachCase(t, s, map[string]func(*testing.T, *user){
		"the plan's own stops a run": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			u.model.Replace(spends())
			onPlan(u, 70, 5, scripted.ModelLimit{Model: otherModel, UsedPercent: 1})
			assert.Contains(t, u.execExpecting(124), "stopped Codex: the plan is used to")
		},
		"the plan's own fails a run of one call": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			u.model.Replace(scripted.Script{})
			onPlan(u, 75, 20, scripted.ModelLimit{Model: otherModel, UsedPercent: 1})
			assert.Contains(t, u.execExpecting(124), "ended by itself, but over its limit: the plan is used to 95%")
		},
		"another model's stops none": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			onPlan(u, 10, 1, scripted.ModelLimit{Model: otherModel, UsedPercent: 95})
			u.execExpecting(0)
			assert.Equal(t, 5, u.modelCalls())
		},
		"that of the model at work does": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			u.model.Replace(spends())
			name := strings.ToUpper(s.modelName())
			onPlan(u, 10, 0, scripted.ModelLimit{Model: name, UsedPercent: 95})
			assert.Contains(t, u.execExpecting(124), "stopped Codex: the plan's limit for "+name+" is used to 95%")
		},
		"with no login to ask, the plan's own is unknown": func(t *testing.T, u *user) {
			t.Helper()
			u.model.Replace(spends())
			onPlan(u, 95, 0, scripted.ModelLimit{Model: otherModel, UsedPercent: 1})
			assert.Contains(t, u.execExpecting(124), "stopped Codex: Codex tells only of the limit for "+otherModel)
		},
	})
}

func TestARunWhosePlanIsKnownToBePastTheLimitDoesNotStart(t *testing.T) {
	const refusal = "did not start Codex: the plan is used to 95% of 5 hours, and --max-plan is 80"
	forEachCase(t, oneCommand, map[string]func(*testing.T, *user){
		"by the service": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			u.model.UsePlan(95)
			u.wrapped("--max-plan", "80")
			assert.Contains(t, u.execExpecting(124), refusal)
			assert.Zero(t, u.modelCalls())
		},
		"by the last transcript": func(t *testing.T, u *user) {
			t.Helper()
			u.model.UsePlan(95)
			u.execExpecting(0)
			before := u.modelCalls()
			u.wrapped("--max-plan", "80")
			assert.Contains(t, u.execExpecting(124), refusal)
			assert.Equal(t, before, u.modelCalls())
		},
		"but the service has the last word": func(t *testing.T, u *user) {
			t.Helper()
			u.logIn()
			u.model.UsePlan(95)
			u.execExpecting(0)
			u.model.UsePlan(-90)
			u.wrapped("--max-plan", "80")
			u.execExpecting(0)
		},
	})
}

func TestThePrintedCommandResumesAStoppedRun(t *testing.T) {
	s := scenario{dialect: scripted.V2, websocket: true, agents: 1, script: spends()}
	forEachCase(t, s, map[string]func(*testing.T, *user){"exec": func(t *testing.T, u *user) {
		t.Helper()
		printed := u.expect(124, `otelcol-codex wrap --max-cost 0.5 -- codex exec --json -c 'model="gpt-5.5"' '`+scripted.Prompt("root")+"'")
		_, line, found := strings.Cut(printed, "counted anew:\n")
		require.True(t, found, printed)
		u.model.Replace(scripted.Script{})
		assert.Contains(t, u.expect(0, line), `"type":"turn.completed"`)
		root := u.model.Truth().Agent("root")
		assert.Len(t, root.Turns, 2)
		assert.Equal(t, "gpt-5.5", root.Calls[len(root.Calls)-1].Model)
	}})
}

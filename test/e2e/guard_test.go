//go:build e2e

package e2e

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/shirou/gopsutil/v4/process"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
	"github.com/spawnlink/otelcol-codex/internal/testkit/scripted"
)

// endless spends some cents in each step, for longer than any test lasts.
var endless = slices.Repeat([]scripted.Step{delayed(shell, 200*time.Millisecond)}, 1000)

// runawayTree has a root that only waits, and a grandchild that spends. The root answers its next prompt.
func runawayTree() scenario {
	return scenario{
		dialect: scripted.V2, websocket: true,
		script: scripted.Script{"root": {spawns("a"), {Hang: true}}, "a": {spawns("a1"), {Hang: true}}, "a1": endless},
	}
}

// startGuard returns what waits until the guard's log has some text.
func (u *user) startGuard(flags ...string) (awaitLog func(text string)) {
	log, err := os.Create(u.path("guard.log"))
	require.NoError(u.t, err)
	guard := u.command(append([]string{"otelcol-codex", "guard"}, flags...)...)
	guard.Stderr = log
	require.NoError(u.t, guard.Start())
	u.t.Cleanup(func() {
		_ = guard.Wait() // The test's end has killed it.
		assert.NoError(u.t, log.Close())
		assert.NotContains(u.t, u.read("guard.log"), scripted.Canary)
		if u.t.Failed() {
			u.t.Log(u.read("guard.log"))
		}
	})
	return func(text string) {
		u.t.Helper()
		poll(u.t, func() bool { return strings.Contains(u.read("guard.log"), text) })
	}
}

// sharedServer is an App Server that several clients can reach, with a token.
type sharedServer struct {
	user    *user
	url     string
	process *exec.Cmd
}

const serverToken = "a-token-for-this-test"

// startGuardedServer returns once the guard is the server's only client.
func (u *user) startGuardedServer(limits ...string) (server *sharedServer, awaitLog func(string)) {
	u.write("token", serverToken+"\n")
	server = &sharedServer{user: u, url: "ws://" + collectortest.FreeAddress(u.t)}
	awaitLog = u.startGuard(append(limits, "--app-server", server.url, "--token-file", u.path("token"))...)
	awaitLog("NOT ON GUARD")
	server.start()
	awaitLog("On guard")
	return server, awaitLog
}

func (s *sharedServer) start() {
	s.process = s.user.codexCommand("app-server", "--listen", s.url, "--ws-auth", "capability-token", "--ws-token-file", s.user.path("token"))
	require.NoError(s.user.t, s.process.Start())
}

func (s *sharedServer) connect() *appClient {
	t := s.user.t
	ctx, cancel := context.WithTimeout(t.Context(), collectortest.Patience)
	t.Cleanup(cancel)
	options := &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + serverToken}}}
	var socket *websocket.Conn
	poll(t, func() bool {
		var err error
		socket, _, err = websocket.Dial(ctx, s.url, options) //nolint:bodyclose // Dial closes it.
		return err == nil
	})
	stream := websocket.NetConn(ctx, socket, websocket.MessageText)
	return s.user.newAppClient(stream, stream)
}

// awaitStopped waits until `tree` gives the guard as the cause of each agent's end.
func (u *user) awaitStopped(cause string, labels ...string) {
	u.t.Helper()
	poll(u.t, func() bool {
		agents := tree(u.t, u.transcripts())
		return !slices.ContainsFunc(labels, func(label string) bool {
			agent := agents[u.model.Truth().Agent(label).ID]
			return agent.Outcome != "interrupted" || agent.Cause.Type != cause
		})
	})
}

// killBackgroundServer also ends its updater, which `daemon stop` leaves. Both run from a copy of Codex in the user's home.
func (u *user) killBackgroundServer() {
	all, err := process.Processes()
	require.NoError(u.t, err)
	for _, each := range all {
		if program, _ := each.Exe(); strings.HasPrefix(program, u.path(".codex")+"/") {
			_ = each.Kill() // It may have ended since.
		}
	}
}

func spent(agents ...capture.Agent) (usd float64) {
	for _, agent := range agents {
		cost, _ := agent.Cost()
		usd += cost
	}
	return usd
}

func TestGuardStopsATreeInTheTUIAndTheNextPromptWorks(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		u := newUser(t, codex, runawayTree())
		if u.codexCommand("--no-daemon", "--version").Run() != nil {
			t.Skip("this release's TUI has no background server")
		}
		t.Cleanup(u.killBackgroundServer)
		awaitLog := u.startGuard("--max-cost", "0.5")
		awaitLog("Waiting for the TUI's background server")

		assert.Contains(t, u.expect(0, "otelcol-codex status"), "Waiting for the TUI's background server")

		tui := u.openTUI()
		tui.await("interrupted")
		truth := u.model.Truth()
		awaitLog("in session " + truth.Agent("root").ID + ": it had cost $")
		u.awaitStopped("max_cost", "root", "a", "a1")
		truth = u.model.Truth()
		assert.GreaterOrEqual(t, spent(truth.Agent("root"), truth.Agent("a"), truth.Agent("a1")), 0.5)

		tui.tmux("send-keys", "-l", "Go on.")
		tui.await("Go on.")
		// The TUI takes an Enter that comes with other keys for a part of pasted text.
		poll(t, func() bool {
			tui.tmux("send-keys", "Enter")
			return len(u.model.Truth().Agent("root").Turns) > 1
		})
		tui.awaitAnswer()
		assert.Contains(t, u.expect(0, "otelcol-codex tree"), "The guard interrupted 3 turns")
		assert.NotContains(t, u.read("guard.log"), "WARNING")
		assert.Contains(t, u.expect(0, "otelcol-codex status"), "On guard at the TUI's background server, with --max-cost 0.5.")
	})
}

func TestGuardStopsAGoalUntilTheUserResumesIt(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		// Each turn is one answer of some cents, so only all of them together can pass the limit.
		answers := slices.Repeat([]scripted.Step{{Delay: 600 * time.Millisecond}}, 1000)
		u := newUser(t, codex, scenario{dialect: scripted.V2, script: scripted.Script{"root": answers}})
		server, awaitLog := u.startGuardedServer("--max-cost", "0.2")
		client := server.connect()
		thread := client.startThread(u.path("project"))
		goalIsPaused := func() bool {
			return client.call("thread/goal/get", object{"threadId": thread}, traceContext{}).Result.Goal.Status == "paused"
		}
		require.Equal(t, "completed", client.awaitEnd(client.startTurn(thread, turnRequest{label: "root"})))
		before := spent(u.model.Truth().Agent("root"))

		for _, change := range []object{{"objective": scripted.Canary + "-goal"}, {"status": "active"}} {
			change["threadId"] = thread
			client.call("thread/goal/set", change, traceContext{})
			poll(t, goalIsPaused)
			poll(t, func() bool { return tree(t, u.transcripts())[thread].Outcome != "incomplete" })
			after := spent(u.model.Truth().Agent("root"))
			assert.GreaterOrEqual(t, after-before, 0.2, change)
			before = after
		}
		awaitLog("paused the goal")
	})
}

// The server knows such a turn by another ID than the transcript does.
func TestGuardStopsAReview(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		u := newUser(t, codex, scenario{dialect: scripted.V2, script: scripted.Script{scripted.InternalPrefix + "review": endless}})
		server, awaitLog := u.startGuardedServer("--max-cost", "0.2")
		client := server.connect()
		review := object{"threadId": client.startThread(u.path("project")), "target": object{"type": "uncommittedChanges"}}
		assert.Equal(t, "interrupted", client.awaitEnd(client.call("review/start", review, traceContext{}).Result.Turn.ID))
		awaitLog("Interrupted 1 turn.")
	})
}

func TestGuardLeavesOtherClientsAsTheyAreAndOutlastsTheServer(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		s := runawayTree()
		s.decisions = []string{"accept"}
		s.script["other"] = []scripted.Step{spawns("asking"), scripted.After("asking")}
		s.script["asking"] = []scripted.Step{scripted.Do(scripted.Escalated("touch approved"))}
		u := newUser(t, codex, s)
		server, _ := u.startGuardedServer("--max-cost", "0.5")
		require.NoError(t, server.process.Cancel())
		require.Error(t, server.process.Wait())
		poll(t, func() bool { return strings.Count(u.read("guard.log"), "NOT ON GUARD") > 1 })
		assert.Contains(t, u.expect(1, "otelcol-codex status"), "NOT ON GUARD")
		server.start()
		poll(t, func() bool { return strings.Count(u.read("guard.log"), "On guard") == 2 })

		client := server.connect()
		dear := client.startTurn(client.startThread(u.path("project")), turnRequest{label: "root"})
		other := client.startTurn(client.startThread(u.path("project")), turnRequest{label: "other"})
		assert.Equal(t, "interrupted", client.awaitEnd(dear))
		assert.Equal(t, "completed", client.awaitEnd(other))
		u.awaitStopped("max_cost", "root", "a", "a1")
		assert.Empty(t, client.decisions, "the approval was left to the application")
		assert.FileExists(t, u.path("project/approved"))

		files, err := filepath.Glob(u.path(".codex/sessions/*/*/*/*.jsonl"))
		require.NoError(t, err)
		require.Len(t, files, 5)
		for _, file := range files {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			isOwners := strings.Contains(string(text), `"originator":"example_host"`)
			assert.True(t, isOwners, "the guard came first, and has named %s", file)
		}
	})
}

// Over HTTP, Codex writes only the second limit, so the guard must ask.
func TestGuardKnowsThePlanBesideASecondLimit(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		u := newUser(t, codex, scenario{dialect: scripted.V2, script: scripted.Script{"root": endless}})
		u.logIn()
		u.model.UsePlan(95)
		u.model.SecondLimit = &scripted.ModelLimit{Model: "GPT-5.3-Codex-Spark", UsedPercent: 1}
		server, awaitLog := u.startGuardedServer("--max-plan", "80")
		client := server.connect()
		assert.Equal(t, "interrupted", client.awaitEnd(client.startTurn(client.startThread(u.path("project")), turnRequest{label: "root"})))
		awaitLog("the plan is used to 95% of 5 hours")
	})
}

func TestGuardStopsWorkAtThePlansLimit(t *testing.T) {
	forEachRelease(t, func(t *testing.T, codex release) {
		t.Helper()
		t.Parallel()
		u := newUser(t, codex, runawayTree())
		u.model.PlanPercent = 5
		server, awaitLog := u.startGuardedServer("--max-plan", "40")
		client := server.connect()
		assert.Equal(t, "interrupted", client.awaitEnd(client.startTurn(client.startThread(u.path("project")), turnRequest{label: "root"})))
		u.awaitStopped("max_plan", "root", "a", "a1")
		awaitLog("of 5 hours, and --max-plan is 40")
	})
}

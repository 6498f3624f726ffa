package guard

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
	"github.com/spawnlink/otelcol-codex/internal/price"
	"github.com/spawnlink/otelcol-codex/internal/testkit/appservertest"
)

const open event.Outcome = ""

var listPrices = sync.OnceValue(func() limit.Prices { return limit.NewPrices(price.Table{}) })

// watched is a server under a watch that looks only when it is told to.
type watched struct {
	*appservertest.Server
	t      *testing.T
	client *appserver.Client
	watch  watch
	now    time.Time

	mu     sync.Mutex
	logged []string
}

func newWatched(t *testing.T, limits limit.Limits) *watched {
	t.Helper()
	w := &watched{Server: appservertest.Start(t, ""), t: t, now: time.Now()}
	w.watch = watch{limits: limits, noteStop: func(event.TurnID, event.Cause) error { return nil }, log: w.log}
	w.connect()
	return w
}

// connect begins with no memory, as after a restart.
func (w *watched) connect() {
	address, err := appserver.ParseAddress(w.URL, "")
	require.NoError(w.t, err)
	w.client, err = appserver.Connect(w.t.Context(), address, "")
	require.NoError(w.t, err)
	w.watch.server = w.client
	w.watch.sessions = newSessions(w.Home)
}

func (w *watched) log(line string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.logged = append(w.logged, line)
}

// check looks a second after the last time, and returns the gaps.
func (w *watched) check() []string {
	// Notifications and answers come in order, so the client knows all once it has an answer.
	_, _ = w.client.RateLimits()
	w.now = w.now.Add(listInterval)
	return w.watch.check(listPrices(), w.now)
}

func outcomes(threads ...*appservertest.Thread) (all []event.Outcome) {
	for _, thread := range threads {
		all = append(all, thread.Outcome())
	}
	return all
}

func TestOnlyTheTreeThatPassesTheLimitIsStopped(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 2})
	root, other := w.NewRoot(), w.NewRoot()
	root.Prompt()
	other.Prompt()
	child := root.Spawn()
	grandchild := child.Spawn()
	other.Spend(1)
	other.Spend(0.5)
	root.Spend(1)
	child.Spend(0.5)
	grandchild.Spend(0.25)
	assert.Empty(t, w.check())
	require.Equal(t, []event.Outcome{open, open, open, open}, outcomes(root, child, grandchild, other))

	grandchild.Spend(0.25)
	assert.Empty(t, w.check())
	assert.Equal(t, []event.Outcome{event.Interrupted, event.Interrupted, event.Interrupted, open}, outcomes(root, child, grandchild, other))
	assert.Equal(t, []string{
		"Stopped a prompt's work in session " + string(root.ID) + ": it had cost $2.00, and --max-cost is 2. Interrupted 3 turns.",
	}, w.logged)
}

func TestATurnThatTheStoppedWorkStartsLaterIsStoppedToo(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(1)
	w.check()
	late := root.Spawn()
	w.check()
	assert.Equal(t, event.Interrupted, late.Outcome())
	require.Len(t, w.logged, 2)
	assert.Contains(t, w.logged[1], "Stopped more of")
}

func TestEachPromptHasAnAllowanceOfItsOwn(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	outliving, reused := root.Spawn(), root.Spawn()
	reused.Spend(0.75)
	reused.Complete()
	root.Complete()
	root.Prompt()
	root.FollowUp(reused)
	reused.Spend(0.75)
	w.check()
	require.Equal(t, []event.Outcome{open, open, open}, outcomes(root, reused, outliving))

	outliving.Spend(0.25)
	w.check()
	assert.Equal(t, []event.Outcome{open, open, event.Interrupted}, outcomes(root, reused, outliving))
}

func TestAGoalsContinuationsShareAnAllowanceUntilTheUserResumesIt(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.SetGoal()
	for range 3 {
		root.ContinueGoal()
		root.Spend(0.25)
		w.check()
		root.Complete()
	}
	root.ContinueGoal()
	child := root.Spawn()
	child.Spend(0.25)
	w.check()
	require.Equal(t, []event.Outcome{event.Interrupted, event.Interrupted}, outcomes(root, child))
	assert.Equal(t, "paused", root.Goal())
	assert.Contains(t, w.logged[0], "Interrupted 2 turns, and paused the goal.")

	root.SetGoal()
	root.ContinueGoal()
	root.Spend(0.75)
	w.check()
	assert.Equal(t, open, root.Outcome())
}

func TestWhatIsTypedIntoAGoalsTurnBeginsNoAllowance(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(0.5)
	root.Complete()
	root.ContinueGoal()
	root.Steer()
	root.Spend(0.5)
	w.check()
	assert.Equal(t, event.Interrupted, root.Outcome())
}

// Codex names each such turn as its own root.
func TestASubagentsGoalStaysOnTheAllowanceOfItsLastTask(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	child := root.Spawn()
	child.Spend(0.75)
	root.Complete()
	child.Complete()
	root.Prompt()
	root.FollowUp(child)
	for range 3 {
		child.Spend(0.25)
		assert.Empty(t, w.check())
		require.Equal(t, open, child.Outcome())
		child.Complete()
		child.ContinueGoal()
	}
	child.Spend(0.25)
	w.check()
	assert.Equal(t, []event.Outcome{event.Interrupted, event.Interrupted}, outcomes(root, child))
}

// Codex 0.153.4 names no root in the children of a goal's turn.
func TestASpawnPlacesAChildsFirstTurnAndNoOther(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	child := root.NewChild()
	child.BeginUnasked()
	child.Spend(0.75)
	child.Complete()
	w.check()
	root.ReportSpawn(child)
	child.BeginUnasked()
	child.Spend(0.5)
	gaps := w.check()
	require.Equal(t, []event.Outcome{open, open}, outcomes(root, child))
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0], "does not say for which prompt a subagent works")

	root.Spend(0.25)
	w.check()
	assert.Equal(t, []event.Outcome{event.Interrupted, open}, outcomes(root, child))
}

func TestAReviewThatRunsAwayIsStopped(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(0.75)
	root.Complete()
	reviewer := root.Review()
	reviewer.Spend(0.75)
	w.check()
	require.Equal(t, open, root.Outcome())
	reviewer.Spend(0.25)
	assert.Empty(t, w.check())
	assert.Equal(t, event.Interrupted, root.Outcome())
}

func TestARunawayThatTheServerDoesNotKnowByItsIDIsAGap(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(1)
	root.Path = ""
	root.BeginUnasked()
	for range maxRefusals {
		require.Empty(t, w.check())
	}
	assert.Contains(t, strings.Join(w.check(), ""), "has passed --max-cost, and is not stopped")
}

func TestATranscriptThatComesBackToAnEarlierDayIsFound(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	archived, other := w.NewRoot(), w.NewRoot()
	archive := filepath.Join(t.TempDir(), "archived")
	require.NoError(t, os.Rename(archived.Path, archive))
	w.now = w.now.Add(7 * 24 * time.Hour)
	other.Prompt()
	w.check()

	require.NoError(t, os.Rename(archive, archived.Path))
	archived.Prompt()
	archived.Spend(1)
	w.check()
	w.check()
	assert.Equal(t, event.Interrupted, archived.Outcome())
}

func TestATranscriptThatIsRemovedInATurnIsAGap(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	child := root.Spawn()
	child.Complete()
	w.check()
	require.NoError(t, os.Remove(child.Path))
	require.Empty(t, w.check(), "a thread that is not at work may be archived")
	require.NoError(t, os.Remove(root.Path))
	assert.Equal(t, []string{"thread " + string(root.ID) + " is at work, and its transcript has been removed"}, w.check())
}

func TestManyShortTurnsWithNoTranscriptAreAGap(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	ephemeral := w.NewEphemeral()
	ephemeral.Prompt()
	require.Empty(t, w.check())
	first := w.client.Threads()[ephemeral.ID].Since
	ephemeral.Complete()
	ephemeral.Prompt()
	require.Empty(t, w.check())
	assert.Len(t, w.watch.check(listPrices(), first.Add(unwrittenLimit+time.Nanosecond)), 1)
}

func TestATurnWithNoPromptIsStoppedOnlyOnceItWorks(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(1)
	w.check()
	root.BeginUnasked()
	w.check()
	require.Equal(t, open, root.Outcome(), "its prompt may be the next line")
	root.Spend(0.01)
	w.check()
	assert.Equal(t, event.Interrupted, root.Outcome())
}

func TestWorkFromBeforeTheConnectionCounts(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	ended, working := root.Spawn(), root.Spawn()
	ended.Spend(1)
	ended.Complete()
	root.Complete()
	w.connect()
	w.check()
	assert.Equal(t, event.Interrupted, working.Outcome())
}

func TestAModelWithNoPriceCountsAsTheDearest(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Model = "unheard-of"
	root.Prompt()
	root.Spend(0.5)
	w.check()
	assert.Equal(t, event.Interrupted, root.Outcome())
	assert.Contains(t, w.logged[0], "it may have cost")
}

func TestThePlansLimitStopsOnlyWorkThatIsOnThePlan(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxPlan: 80})
	onPlan, withKey := w.NewRoot(), w.NewRoot()
	onPlan.Prompt()
	withKey.Prompt()
	for range limit.BlindCalls {
		onPlan.Spend(0.5)
		withKey.Spend(0.5)
	}
	onPlan.ReadPlan("", 79)
	gaps := w.check()
	require.Equal(t, []event.Outcome{open, open}, outcomes(onPlan, withKey))
	require.Len(t, gaps, 1)
	assert.Contains(t, gaps[0], string(withKey.ID)+", Codex gives no reading of a ChatGPT plan")

	onPlan.ReadPlan("", 80)
	w.check()
	assert.Equal(t, []event.Outcome{event.Interrupted, open}, outcomes(onPlan, withKey))
	assert.Contains(t, w.logged[0], "the plan is used to 80% of 5 hours, and --max-plan is 80. It had cost $1.50.")

	onPlan.Prompt()
	w.check()
	assert.Equal(t, open, onPlan.Outcome(), "the user may have changed the account")
}

func TestBesideASecondLimitTheServerIsAskedAboutThePlan(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxPlan: 80})
	root := w.NewRoot()
	root.Prompt()
	for range limit.BlindCalls {
		root.Spend(0.5)
	}
	root.ReadPlan("another-model", 99)
	await(t, func() bool {
		return strings.Contains(strings.Join(w.check(), ""), "tells only of the limit for another-model")
	})
	require.Equal(t, open, root.Outcome())

	w.SetPlan(`{"rateLimits": {"limitId": "codex", "primary": {"usedPercent": 95, "windowDurationMins": 300}}}`)
	await(t, func() bool {
		w.check()
		return root.Outcome() == event.Interrupted
	})
	assert.Contains(t, w.logged[0], "the plan is used to 95% of 5 hours")
}

func TestWorkThatCannotBeCountedIsAGap(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	ephemeral, silent := w.NewEphemeral(), w.NewRoot()
	ephemeral.Prompt()
	silent.Prompt()
	assert.Empty(t, w.check(), "a title is made up in a short turn with no transcript")

	for range limit.BlindCalls {
		silent.Spend(0)
	}
	w.now = time.Now().Add(unwrittenLimit)
	gaps := strings.Join(w.check(), "\n")
	assert.Contains(t, gaps, "thread "+string(ephemeral.ID)+" is at work, and no transcript")
	assert.Contains(t, gaps, `the provider of the model "gpt-5.5" reports no usage`)
	assert.Equal(t, []event.Outcome{open, open}, outcomes(ephemeral, silent))
}

func TestATranscriptThatIsWrittenAnewIsNotCountedTwice(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	root := w.NewRoot()
	root.Prompt()
	root.Spend(0.5)
	shorter, err := os.ReadFile(root.Path)
	require.NoError(t, err)
	root.Output = strings.Repeat("x", 10_000)
	root.Spend(0.25)
	w.check()
	require.NoError(t, os.WriteFile(root.Path, shorter, 0o600))
	root.Output = ""
	root.Spend(0.25)
	w.check()
	w.check()
	require.Equal(t, open, root.Outcome())
	root.Spend(0.25)
	w.check()
	assert.Equal(t, event.Interrupted, root.Outcome())
}

func TestAStopDoesNotDependOnOurDisk(t *testing.T) {
	w := newWatched(t, limit.Limits{MaxCost: 1})
	w.watch.noteStop = func(event.TurnID, event.Cause) error { return errors.New("no space left on device") }
	root := w.NewRoot()
	root.Prompt()
	root.Spend(1)
	w.check()
	assert.Equal(t, event.Interrupted, root.Outcome())
	assert.Contains(t, w.logged[0], "no space left on device")
}

package wrap

import (
	"context"
	"os"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

const (
	// askInterval is the least time between two questions about the plan, each of which is a request to the service.
	askInterval = 10 * time.Second
	// recentTranscripts is how many are searched for the plan's last reading before a run.
	recentTranscripts = 8
)

// planWatch finds the readings for --max-plan.
//
// The run's transcripts have one for each answer, at no cost. They lack the plan's own limit where the service
// reports a second one, and have nothing with --ephemeral or on a full disk. Codex is then asked, for as long as the run works.
type planWatch struct {
	// account is nil if there is no --max-plan, or if Codex cannot be asked.
	account *launch.Account
	// asked is from the last question that got an answer, and askedAt the time of the last question.
	asked   rollout.Plans
	askedAt time.Time
	// pending is nil unless a question is under way.
	pending chan rollout.Plans
	open    context.Context
	cancel  context.CancelFunc
}

func newPlanWatch(ctx context.Context, command launch.Command, limits limit.Limits) *planWatch {
	p := new(planWatch)
	p.open, p.cancel = context.WithCancel(ctx)
	if limits.MaxPlan > 0 {
		p.account = command.Account()
	}
	return p
}

// before returns what is known of the plan before the run starts.
func (p *planWatch) before(ctx context.Context, home string) rollout.Plans {
	p.ask()
	p.await()
	if len(p.asked) > 0 {
		return p.asked
	}
	return lastWritten(ctx, home)
}

// during never waits. isAsking means that newer readings are on their way.
func (p *planWatch) during(tree *agenttree.Tree, work limit.Work) (readings rollout.Plans, isAsking bool) {
	hasWorkedSince := work.Answered.After(p.askedAt)
	isDue := hasWorkedSince && time.Since(p.askedAt) >= askInterval && areTranscriptsBehind(tree, work)
	switch {
	case len(p.pending) > 0:
		// The next question waits for the next check. If each took its whole time, a reading would otherwise always be on its way.
		p.await()
	case isDue:
		p.ask()
	}
	return p.readings(tree), p.pending != nil
}

// atEnd waits for readings that cover the whole run.
func (p *planWatch) atEnd(tree *agenttree.Tree, work limit.Work) rollout.Plans {
	p.await()
	if areTranscriptsBehind(tree, work) {
		p.ask()
		p.await()
	}
	return p.readings(tree)
}

func areTranscriptsBehind(tree *agenttree.Tree, work limit.Work) bool {
	return work.MostAnswers > 0 && !limit.HasGeneralSince(tree.Plans(), work.Answered)
}

func (p *planWatch) readings(tree *agenttree.Tree) rollout.Plans {
	written := tree.Plans()
	if len(written) == 0 && hasWrittenAnswers(tree) {
		// The service told the run of no limit at all, so it is not the login's plan that pays.
		return nil
	}
	return slices.Concat(written, p.asked)
}

func hasWrittenAnswers(tree *agenttree.Tree) bool {
	for agent := range tree.Agents() {
		if agent.Transcribed && agent.OwnCost.Calls() >= limit.BlindCalls {
			return true
		}
	}
	return false
}

// ask starts a question, unless one is under way.
func (p *planWatch) ask() {
	if p.account == nil || p.pending != nil {
		return
	}
	at := time.Now()
	answer := make(chan rollout.Plans, 1)
	p.askedAt = at
	p.pending = answer
	go func() {
		result, _ := p.account.RateLimits(p.open) // With no answer the readings grow old, which stops the run.
		answer <- rollout.ServerPlans(result, at)
	}()
}

// await takes the answer to the question that is under way, if one is.
func (p *planWatch) await() {
	if p.pending == nil {
		return
	}
	if plans := <-p.pending; len(plans) > 0 {
		p.asked = plans
	}
	p.pending = nil
}

func (p *planWatch) close() {
	p.cancel()
	p.await()
	if p.account != nil {
		p.account.Close()
	}
}

// lastWritten returns the readings in a home's latest transcripts. It leaves out those from before
// the last login, which may be another account's. If they cannot be read, the run's own will tell.
func lastWritten(ctx context.Context, home string) rollout.Plans {
	memory, err := history.NewMemory(ctx, func(string) {})
	if err != nil {
		return nil
	}
	defer memory.Close() //nolint:errcheck // It keeps nothing.
	threads := latestThreads(home)
	isLatest := func(thread lineage.AgentID) bool { return slices.Contains(threads, thread) }
	if memory.Transcripts(history.TranscriptOptions{Homes: []string{home}, Threads: isLatest}).Read(ctx, nil) != nil {
		return nil
	}
	tree, err := memory.WholeTree(ctx, history.TreeOptions{})
	if err != nil {
		return nil
	}
	login := codexhome.LoginChanged(home)
	return slices.DeleteFunc(tree.Plans(), func(reading rollout.Plan) bool {
		return reading.At.Local().Before(login) || reading.IsAhead(time.Now())
	})
}

// latestThreads returns those whose transcripts were written last.
func latestThreads(home string) (threads []lineage.AgentID) {
	files, _ := codexhome.Transcripts(home) // What cannot be listed is not known.
	written := map[codexhome.Transcript]time.Time{}
	for _, file := range files {
		if info, err := os.Stat(string(file)); err == nil {
			written[file] = info.ModTime()
		}
	}
	slices.SortFunc(files, func(a, b codexhome.Transcript) int { return written[b].Compare(written[a]) })
	for _, file := range files[:min(len(files), recentTranscripts)] {
		threads = append(threads, file.Thread())
	}
	return threads
}

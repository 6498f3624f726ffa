package page

import (
	"fmt"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/breakdown"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Session is all that the page shows of one session.
type Session struct {
	Summary Summary `json:"summary"`
	// Parts add up to its cost, with that of any calls in the background.
	Parts Parts `json:"parts"`
	// Notes explain its cost.
	Notes []string `json:"notes,omitzero"`
	// Agents is a flat list, each before its descendants, so that no script recurses into a deep tree.
	Agents []agent `json:"agents"`
}

type agent struct {
	Interval
	figures         // its own
	Total   figures `json:"total"`

	ID          string    `json:"id"`
	Label       string    `json:"label"`
	Level       int       `json:"level"`
	Role        string    `json:"role,omitzero"`
	IsSide      bool      `json:"is_side,omitzero"`
	Model       string    `json:"model,omitzero"`
	Effort      string    `json:"effort,omitzero"`
	Tier        string    `json:"tier,omitzero"`
	State       string    `json:"state,omitzero"`
	Doing       string    `json:"doing,omitzero"`
	Cause       string    `json:"cause,omitzero"`
	SpawnCallID string    `json:"spawn_call_id,omitzero"`
	Evidence    string    `json:"evidence,omitzero"`
	Problems    []problem `json:"problems"`
	// Explanation says why it has no edge, and what would give it one.
	Explanation string `json:"explanation,omitzero"`

	WorkingMS      int64    `json:"working_ms"`
	ApprovalWaitMS int64    `json:"approval_wait_ms,omitzero"`
	TimedOutWaits  int      `json:"timed_out_waits,omitzero"`
	ReportedUSD    *float64 `json:"reported_usd,omitzero"`
	WarmupTokens   int64    `json:"warmup_tokens,omitzero"`
	Steps          []step   `json:"steps"`
}

type figures struct {
	ActiveMS int64 `json:"active_ms"`
	// Usage is absent when it is unknown.
	Usage *usage `json:"usage,omitzero"`
	Cost  Cost   `json:"cost"`
}

type usage struct {
	Input      int64 `json:"input"`
	Cached     int64 `json:"cached"`
	CacheWrite int64 `json:"cache_write"`
	Output     int64 `json:"output"`
	Reasoning  int64 `json:"reasoning"`
}

func newUsage(tokens event.Tokens, known bool) *usage {
	if !known {
		return nil
	}
	return new(usage(tokens))
}

// describer has what is worked out once for all the agents of a session.
type describer struct {
	calls    callIndex
	works    agenttree.Works
	splitter *breakdown.Splitter
	split    *breakdown.Session
	// Where no agent has usage, as with hooks alone, none is known to have used nothing.
	hasUsage bool
}

// NewSession describes a session whose figures have been derived.
func NewSession(from *agenttree.Session) Session {
	splitter := breakdown.NewSplitter(from.Prices)
	d := describer{
		calls:    newCallIndex(from),
		works:    from.Works(),
		splitter: splitter,
		split:    splitter.Session(from, nil),
		hasUsage: from.Cost.Calls() > 0,
	}
	session := Session{Summary: NewSummary(from.Summary()), Parts: NewParts(&d.split.Parts), Notes: costNotes(from)}
	for node := range view.Walk(view.Nodes(from)) {
		if node.Level == 0 || !node.Unused() {
			session.Agents = append(session.Agents, d.agent(node))
		}
	}
	return session
}

func costNotes(session *agenttree.Session) []string {
	tree := agenttree.Tree{Sessions: []*agenttree.Session{session}}
	notes := view.WhyInexact(tree.UnpricedModels(), session.Cost)
	if session.Partial {
		notes = append(notes, view.PartlyKnown)
	}
	if folded := session.Folded(); folded > 0 {
		notes = append(notes, fmt.Sprintf("While this long session is at work, its earliest %d steps are counted and not shown, "+
			"and what they cost or left in the context is unexplained. `otelcol-codex tree --html` has them all.", folded))
	}
	var background agenttree.Cost
	for agent := range session.Agents() {
		background = background.Plus(agent.BackgroundCost)
	}
	if background.Calls() > 0 {
		cost := view.FormatCost(background)
		notes = append(notes, "Calls that summarised old sessions ("+cost+") are in the parts, and in no other figure.")
	}
	return notes
}

func (d describer) agent(node *view.Node) agent {
	known := d.hasUsage && !node.UsageUnknown
	reason, cure := view.Explain(node.Gap)
	var doing string
	if node.State == agenttree.StateRunning || node.Silent {
		doing, _ = view.Doing(node.Agent)
	}
	return agent{
		Interval: NewInterval(node.Start, node.End),
		figures:  figures{node.Active.Milliseconds(), newUsage(node.Own, known), Cost(node.OwnCost)},
		Total:    figures{node.TotalActive.Milliseconds(), newUsage(node.Total, known || node.TotalCost.Calls() > 0), Cost(node.TotalCost)},

		ID:          node.ID,
		Label:       view.Label(node.Agent),
		Level:       node.Level,
		Role:        node.Role,
		IsSide:      node.Side != "",
		Model:       node.Model,
		Effort:      node.Effort,
		Tier:        node.Tier,
		State:       node.State,
		Doing:       doing,
		Cause:       node.Cause.Describe(),
		SpawnCallID: node.SpawnCallID,
		Evidence:    node.Evidence,
		Problems:    newProblems(node.Problems()),
		Explanation: strings.TrimSpace(reason + " " + cure),

		WorkingMS:      node.Working.Milliseconds(),
		ApprovalWaitMS: node.ApprovalWait.Milliseconds(),
		TimedOutWaits:  node.TimedOutWaits,
		ReportedUSD:    node.ReportedUSD,
		WarmupTokens:   node.Warmup.Input + node.Warmup.Output,
		Steps:          d.steps(node.Agent),
	}
}

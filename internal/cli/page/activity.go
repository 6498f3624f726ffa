package page

import (
	"context"
	"slices"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/activity"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
)

// Activity is content, which only a live page asks for.
type Activity struct {
	Entries []entry  `json:"entries"`
	Changes []string `json:"changes"`
	Notes   []string `json:"notes"`
	// IsCut means that there is more.
	IsCut bool `json:"is_cut"`
}

type entry struct {
	Kind      rollout.EntryKind `json:"kind"`
	Heading   string            `json:"heading"`
	WentWrong bool              `json:"went_wrong,omitzero"`
	Text      string            `json:"text,omitzero"`
	Output    string            `json:"output,omitzero"`
	Skipped   int               `json:"skipped,omitzero"`
}

// longest is as much as a browser draws at ease.
var longest = activity.Extent{Entries: 1000, Lines: 2000}

// ReadActivity reads what an agent did in the step with an ID, or in all its steps if that is empty.
// A model call stands for its turn, as a transcript does not say which one wrote what.
func ReadActivity(ctx context.Context, agent *agenttree.Agent, source activity.Source, stepID string, all bool) Activity {
	did, extent := activity.Read(ctx, agent, source), activity.Short
	if i := slices.Index(stepIDs(agent), stepID); stepID != "" {
		did = did.Only(func(e *rollout.Entry) bool { return i >= 0 && isOf(&agent.Steps[i], e) })
		if i >= 0 && sharesID(did.Entries, agent.Steps[i].CallID) {
			did.Notes = append(did.Notes, "Several calls of this turn have this ID, so all of them are shown.")
		}
	}
	if all {
		extent = longest
	}
	shown := Activity{Entries: []entry{}, Changes: []string{}, Notes: append([]string{}, did.Notes...)}
	for _, e := range did.Shorten(extent).Entries {
		if e.Encrypted {
			e.Text = activity.Ciphertext
		}
		if e.TextCut {
			e.Text += " …"
		}
		if e.OutputStartCut {
			e.Output = "…\n" + e.Output
		}
		if e.OutputEndCut {
			e.Output += "\n…"
		}
		shown.Entries = append(shown.Entries, entry{e.Kind, e.Heading(), e.WentWrong(), e.Text, e.Context + e.Output, e.Skipped})
		shown.IsCut = shown.IsCut || e.IsCut()
	}
	for _, change := range did.Changes {
		shown.Changes = append(shown.Changes, change.Action+" "+change.Path)
	}
	return shown
}

// sharesID reports whether several entries are of calls with one ID. Those of a script's calls each have their own.
func sharesID(entries []activity.Entry, call string) bool {
	count := 0
	for _, e := range entries {
		if call != "" && string(e.Call) == call {
			count++
		}
	}
	return count > 1
}

func isOf(step *agenttree.Step, e *rollout.Entry) bool {
	inTurn := agenttree.WrittenTurn(e.Turn, e.TurnStart) == step.Turn()
	if step.CallID == "" {
		return inTurn
	}
	if slices.Contains(e.Related, lineage.CallID(step.CallID)) {
		return true // a command can be polled in a later turn
	}
	return string(e.Call) == step.CallID && (inTurn || step.TurnID == "" || e.Turn == "")
}

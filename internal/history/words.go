package history

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Found has the keys of sessions.
type Found struct {
	// Named have the word in a name, a role, a model, an outcome, a cause or a problem, and Identified in an ID.
	Named, Identified []string
}

// Find looks for a part of a word, in any case.
func (s *Store) Find(ctx context.Context, word string) (found Found, err error) {
	err = s.query(ctx, func(t *transaction) {
		inScope := string(t.seenIn(s.scope(t)))
		in := func(kind string) []string {
			return column[string](t, `
				SELECT key FROM session
				WHERE id IN (SELECT session FROM words JOIN agent ON agent.id = words.agent WHERE instr(`+kind+`, ?)) AND `+inScope+`
				ORDER BY ended DESC`, strings.ToLower(word))
		}
		found = Found{Named: in("names"), Identified: in("ids")}
	})
	return found, err
}

// words is a row of that table.
type words struct{ names, ids string }

// wordsOfAgent has those of the agent itself, and of the steps that it still has.
func wordsOfAgent(agent *agenttree.Agent) words {
	names := []string{agent.Name, agent.Role, agent.Model, string(agent.Side), agent.Outcome, agent.Cause.Describe()}
	for _, problem := range agent.Problems() {
		names = append(names, problem.Text)
	}
	all := wordsOfSteps(agent.Steps, names...)
	all.ids += strings.ToLower(agent.ID)
	return all
}

// wordsOfSteps has each name once, and ends each ID with a line end.
func wordsOfSteps(steps []agenttree.Step, moreNames ...string) words {
	names := map[string]bool{}
	addNames := func(more ...string) {
		for _, name := range more {
			if name != "" {
				names[name] = true
			}
		}
	}
	var ids strings.Builder
	addID := func(id string) {
		if id != "" {
			ids.WriteString(id)
			ids.WriteByte('\n')
		}
	}
	addNames(moreNames...)
	for i := range steps {
		step := &steps[i]
		addNames(step.Name, step.Effort, step.Tier, step.Outcome, step.Cause.Describe(), step.Remark(), string(step.Approval.Decision))
		addID(step.CallID)
		if i == 0 || step.TurnID != steps[i-1].TurnID {
			addID(step.TurnID)
		}
	}
	return words{
		names: strings.ToLower(strings.Join(slices.Sorted(maps.Keys(names)), "\n")),
		ids:   strings.ToLower(ids.String()),
	}
}

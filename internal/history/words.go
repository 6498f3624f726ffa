package history

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
)

// Found has the keys of the sessions in which Find has found a word.
type Found struct {
	// Named have the word in a name, a role, a model, an outcome, a cause or a problem.
	Named []string
	// Identified have the word in an ID.
	Identified []string
}

// Find looks for a part of a word, in any case.
func (s *Store) Find(ctx context.Context, word string) (found Found, err error) {
	err = s.query(ctx, func(t *transaction) {
		inScope := string(t.visibleIn(s.scope(t)))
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

// words is a row of the table `words`. Both texts are in lower case, with one entry to a line.
type words struct{ names, ids string }

// wordsOfAgent returns the words of the agent itself, and of the steps that it still has.
func wordsOfAgent(agent *agenttree.Agent) words {
	names := []string{agent.Name, agent.Role, agent.Model, string(agent.Side), agent.Outcome, agent.Cause.Describe()}
	for _, problem := range agent.Problems() {
		names = append(names, problem.Text)
	}
	all := wordsOfSteps(agent.Steps, names...)
	all.ids += strings.ToLower(agent.ID)
	return all
}

// wordsOfSteps lists each name once, and puts a line end after each ID.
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
		beginsTurn := i == 0 || step.TurnID != steps[i-1].TurnID
		if beginsTurn {
			addID(step.TurnID)
		}
	}
	return words{
		names: strings.ToLower(strings.Join(slices.Sorted(maps.Keys(names)), "\n")),
		ids:   strings.ToLower(ids.String()),
	}
}

// writeWords adds the words of the agent's steps that have become final, and replaces the others.
func (w *rowWriter) writeWords(agent int64, existing existingAgent, encoded encodedAgent, p *agentProgress) {
	open := encoded.open.words
	if !p.hasWrittenWords(open) {
		if existing.exists() {
			alsoFinal := !p.begun
			w.t.exec(`DELETE FROM words WHERE agent = ? AND final <= ?`, agent, alsoFinal)
		}
		w.t.exec(`INSERT INTO words VALUES (?, false, ?, ?)`, agent, open.names, open.ids)
	}
	if encoded.final != nil {
		final := encoded.final.words
		w.t.exec(`INSERT INTO words VALUES (?, true, ?, ?)`, agent, final.names, final.ids)
	}
}

package wrap

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/codex/launch"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// resumeLine returns the command that continues the session that was last at work, with the same limit, or "".
func resumeLine(tree *agenttree.Tree, command launch.Command, o options) string {
	sessions := slices.DeleteFunc(slices.Clone(tree.Sessions), (*agenttree.Session).IsSide)
	if len(sessions) == 0 {
		return ""
	}
	codex := command.Resume(slices.MaxFunc(sessions, func(a, b *agenttree.Session) int { return a.End.Compare(b.End) }).Key())
	if codex == nil {
		return ""
	}
	words := slices.Concat([]string{"otelcol-codex", "wrap"}, o.given, []string{"--"}, codex)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// plainWord matches what a shell leaves as it is.
var plainWord = regexp.MustCompile(`\A[\w@%+=:,./-]+\z`)

// tree returns the run's own work. For a session that it resumed, the user's history says who spawned whom.
func (c *collector) tree(ctx context.Context, threads *ownThreads) (*agenttree.Tree, error) {
	tree, err := threads.finish(ctx)
	if err != nil || c.recordIn == "" {
		return tree, err
	}
	store := c.recordIn.NewStore(&c.log)
	defer store.Close() //nolint:errcheck // All that it wrote is committed.
	// The collector has complained of a history that cannot be written, and a later command reads what is left.
	_ = threads.record(ctx, store, c.recordIn.Unrecorded())
	earlier := map[string]*agenttree.Agent{}
	for _, session := range tree.Sessions {
		if earlier[session.Key()] != nil || session.IsSide() || (session.ID != "" && !session.Partial && session.Summary().Unlinked == 0) {
			continue
		}
		// The run is shown all the same if that history cannot be read.
		keys, _ := store.Keys(ctx, history.Filter{ID: session.Key()})
		_ = store.EachTree(ctx, keys, history.TreeOptions{}, func(whole *agenttree.Tree) error {
			for agent := range whole.Agents() {
				if agent.SessionID != "" {
					earlier[agent.ID] = agent
				}
			}
			return nil
		})
	}
	if len(earlier) == 0 {
		return tree, nil
	}
	return c.run.WholeTree(ctx, history.TreeOptions{Earlier: earlier})
}

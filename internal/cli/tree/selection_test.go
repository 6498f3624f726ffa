package tree

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/cli/view/viewtest"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

func threeSessions() *agenttree.Tree {
	newest, older := viewtest.Root("new-1"), viewtest.Root("old-2")
	newest.End = newest.End.Add(time.Hour)
	viewtest.Fail(viewtest.Spawn(older, "cheap"), event.Cause{Type: "rate_limited"})
	viewtest.Spawn(viewtest.Spawn(older, "dear"), "helper")
	timeless := &agenttree.Agent{ID: "hooks-3", SessionID: "hooks-3"}
	return viewtest.Tree(viewtest.Session(newest), viewtest.Session(older), viewtest.Session(timeless))
}

func TestSelection(t *testing.T) {
	older := []string{"old-2", "cheap", "dear", "helper"}
	atStart := moment.Bound{Moment: moment.Moment{Time: viewtest.Origin}}
	between := moment.Bound{Moment: moment.Moment{Time: viewtest.Origin.Add(time.Minute)}}
	for name, test := range map[string]struct {
		selection selection
		want      []string
	}{
		"all":            {selection{}, []string{"new-1", "old-2", "cheap", "dear", "helper", "hooks-3"}},
		"start of an ID": {selection{session: "new"}, []string{"new-1"}},
		"end of an ID":   {selection{session: "-2"}, older},
		"a child's ID":   {selection{session: "helper"}, older},
		"since":          {selection{period: moment.Period{Since: between}}, []string{"new-1", "hooks-3"}},
		"until":          {selection{period: moment.Period{Until: atStart}}, []string{"hooks-3"}},
		"failed":         {selection{failed: true}, older},
		"by tokens":      {selection{order: byTokens}, []string{"old-2", "dear", "helper", "cheap", "new-1", "hooks-3"}},
	} {
		tree := threeSessions()
		test.selection.apply(tree)
		var ids []string
		for _, session := range tree.Sessions {
			for node := range view.Walk(view.Nodes(session)) {
				ids = append(ids, node.ID)
			}
		}
		assert.Equal(t, test.want, ids, name)
	}
}

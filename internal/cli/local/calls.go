package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/spawnlink/otelcol-codex/internal/agenttree"
	"github.com/spawnlink/otelcol-codex/internal/cli/moment"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/history"
)

// Calls is the flags that choose model calls: --since, --until, --project and --session.
type Calls struct {
	moment.Period
	Project Project
	// Session is the start or the end of an ID.
	Session string
}

// Register adds the flags to a command.
func (c *Calls) Register(command *cobra.Command) {
	set := command.Flags()
	set.Var(&c.Since, "since", "count the calls from a `time` on: "+moment.BoundExamples)
	set.Var(&c.Until, "until", "count the calls before a `time`")
	set.Var(&c.Project, "project", "count only the project with this `name`, or in this folder")
	set.StringVar(&c.Session, "session", "", "count only the sessions with an agent whose `ID` starts or ends like this")
}

// IsSet reports whether any was given.
func (c *Calls) IsSet() bool { return c.Period.IsSet() || c.Project.Key != "" || c.Session != "" }

// Query asks a history for those calls. It fails if no session has the ID.
func (c *Calls) Query(ctx context.Context, store *history.Store) (history.UsageQuery, error) {
	if err := ResolvePeriod(ctx, &c.Period, store); err != nil {
		return history.UsageQuery{}, err
	}
	query := history.UsageQuery{Since: c.Since.Time, Until: c.Until.Time, Project: c.Project.Key}
	if c.Session == "" {
		return query, nil
	}
	var err error
	query.Sessions, err = store.Keys(ctx, history.Filter{ID: c.Session})
	if err == nil && len(query.Sessions) == 0 {
		err = ErrNoSuchID(c.Session)
	}
	return query, err
}

// ResolvePeriod takes the plan from a history.
func ResolvePeriod(ctx context.Context, period *moment.Period, store *history.Store) error {
	return period.Resolve(func() ([]rollout.Plan, error) { return store.Plans(ctx) })
}

// ResolvePeriodIn takes the plan from a tree of some files.
func ResolvePeriodIn(period *moment.Period, tree *agenttree.Tree) error {
	return period.Resolve(func() ([]rollout.Plan, error) { return tree.Plans(), nil })
}

// ErrHomesWithFiles refuses --codex-home beside a FILE.
var ErrHomesWithFiles = errors.New("--codex-home is for the history, and not for a FILE. Give it again for each further home")

// ErrNoSuchID is an error where other filters only match nothing, as an ID is likely mistyped.
func ErrNoSuchID(id string) error {
	return fmt.Errorf("no session or agent has an ID that starts or ends with %q. To list sessions: otelcol-codex usage --by session", id)
}

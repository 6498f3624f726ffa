package guard

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/limit"
	"github.com/spawnlink/otelcol-codex/internal/codex/appserver"
	"github.com/spawnlink/otelcol-codex/internal/history"
	"github.com/spawnlink/otelcol-codex/internal/price"
)

const (
	// checkInterval is the longest that work goes on past its limit, beyond the calls that are under way.
	checkInterval = 250 * time.Millisecond
	retryInterval = time.Second
)

// guard keeps a watch on its target for as long as it runs, and tells of each change in what it can guard.
type guard struct {
	limits limit.Limits
	target target
	prices *price.Follower
	stops  history.Stops
	log    func(line string)
	// board is nil if the private folder cannot be written.
	board *board
	// reported is the latest Report. It is zero before the first.
	reported Report
}

func (g *guard) run(ctx context.Context) {
	for {
		err := g.watchOnce(ctx)
		if ctx.Err() != nil {
			return
		}
		g.report(Report{Unreached: err.Error(), AwaitsTUI: g.target.isBackground && errors.Is(err, appserver.ErrNotRunning)})
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryInterval):
		}
	}
}

// watchOnce lasts as long as one connection, and says why that has ended.
func (g *guard) watchOnce(ctx context.Context) error {
	client, home, err := g.target.connect(ctx)
	if err != nil {
		return err
	}
	defer client.Close()
	g.report(Report{})
	w := watch{limits: g.limits, server: client, sessions: newSessions(home), noteStop: g.stops.Add, log: g.log}
	listed, edition := g.prices.Edition()
	prices := limit.NewPrices(listed)
	for {
		if listed, latest := g.prices.Edition(); latest != edition {
			prices = limit.NewPrices(listed)
			edition = latest
		}
		g.report(Report{Gaps: w.check(prices, time.Now())})
		select {
		case <-client.Done():
			return client.Err()
		case <-time.After(checkInterval):
		}
	}
}

// report logs and posts what is new in it.
func (g *guard) report(report Report) {
	report.Server = g.target.String()
	report.Limits = g.limits
	if reflect.DeepEqual(report, g.reported) {
		return
	}
	if isFirst := g.reported.Server == ""; isFirst || report.Unreached != g.reported.Unreached {
		g.log(report.Headline())
	}
	for _, gap := range report.Gaps {
		if !slices.Contains(g.reported.Gaps, gap) {
			g.log("WARNING, not guarded: " + gap + ".")
		}
	}
	g.reported = report
	if g.board == nil {
		return
	}
	if err := g.board.post(report); err != nil {
		g.warnOfBoard(err)
	}
}

func (g *guard) warnOfBoard(err error) {
	g.log(fmt.Sprintf("Warning: `status` will not know of this guard: %v", err))
}

package ui

import (
	"context"
	"strings"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/cli/page"
	"github.com/spawnlink/otelcol-codex/internal/cli/view"
	"github.com/spawnlink/otelcol-codex/internal/codex/codexhome"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
)

const behind = "The latest records may be missing: the history cannot be written, or some transcripts cannot be read. " +
	"`otelcol-codex ui` has printed why."

// state reads what is new. session is the key of the one that is open, if any.
func (r *reader) state(ctx context.Context, session string) (page.State, error) {
	if err := r.poller.Poll(ctx); err != nil {
		return page.State{}, err
	}
	plans, err := r.store.Plans(ctx)
	if err != nil {
		return page.State{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.updateCatalog(ctx); err != nil {
		return page.State{}, err
	}

	now := time.Now()
	state := page.State{Version: r.catalog.version, Today: page.DayOf(now), Plan: planLimits(plans, now), ReadsTranscripts: r.poller != nil}
	state.HasPlanWindow = len(state.Plan) > 0 && hasPlanWindow(plans)
	if open := r.catalog.entries[session]; open != nil {
		state.SessionVersion = open.version
	}
	if r.catalog.lacksRecords {
		state.Behind = behind
	}
	if len(r.catalog.entries) == 0 {
		state.WhyEmpty = r.whyEmpty()
	}
	return state, nil
}

func (r *reader) whyEmpty() string {
	if r.poller == nil {
		return "No session yet. Codex's transcripts are not read, as " + codexhome.TranscriptsVariable + " is off. " +
			"To record a run: `otelcol-codex wrap -- codex`."
	}
	return "No session yet in " + strings.Join(r.homes, " or ") + ". Run Codex, and it appears here. " +
		"If Codex has another home, start `otelcol-codex ui --codex-home DIR`."
}

// planLimits leaves out those that have reset since they were read.
func planLimits(plans []rollout.Plan, now time.Time) (limits []page.PlanLimit) {
	for _, plan := range plans {
		windows := plan.Current(now)
		if len(windows) == 0 {
			continue
		}
		limit := page.PlanLimit{Text: strings.Join(view.PlanLines([]rollout.Plan{plan}, now), " ")}
		for _, window := range windows {
			limit.UsedPercent = max(limit.UsedPercent, window.UsedPercent)
		}
		limits = append(limits, limit)
	}
	return limits
}

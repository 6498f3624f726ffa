package rollout

import (
	"slices"
	"sort"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// This file follows the tier in a thread's settings. A change reaches the thread's own
// calls with its next turn, and those of the agents below it at once. Their files do not show it.

// TierState is what it takes to tell the tier of the next model call.
type TierState struct {
	// Chosen is in the settings now, and Running was there when the turn began.
	Chosen, Running TierSetting
	// IsOnlySource means that no client can have given one turn another tier.
	IsOnlySource bool
}

// TierSetting is zero until a line has given it, and again after lines that are lost.
type TierSetting struct {
	// Name is empty for the standard tier.
	Name    string
	IsKnown bool
}

// isCertain doubts only a tier that the user chose. A client that raises a standard turn leaves no sign either,
// but to mark those would mark every cost from an editor or the desktop app.
func (s TierState) isCertain() bool {
	return s.Running.IsKnown && (s.IsOnlySource || s.Running.Name == "")
}

// TierChoice is the tier in a thread's settings from some time on. It is stored, as a Part is.
type TierChoice struct {
	From event.Time `json:"from"`
	Tier string     `json:"tier,omitzero"`
}

// maxTierChoices is how many of them a turn keeps.
const maxTierChoices = 64

func (r *Reader) readSettings(l line) {
	setting := TierSetting{Name: codex.Tier(name[string](l.get("payload.thread_settings.service_tier"))), IsKnown: true}
	isChange := setting != r.Tier.Chosen
	r.Tier.Chosen = setting
	// A thread's first settings are written just after its first turn has begun.
	if !r.Turn.Answered && !r.Signs.Metered {
		r.Tier.Running = setting
	}
	if isChange && r.Turn.Start != 0 && len(r.Turn.Tiers) < maxTierChoices {
		r.Turn.Tiers = append(slices.Clip(r.Turn.Tiers), TierChoice{From: max(l.time(), r.Now), Tier: setting.Name})
		r.changed = true
	}
}

// beginTurnsTier follows the start of a turn.
func (r *Reader) beginTurnsTier() {
	r.Tier.Running = r.Tier.Chosen
	if r.Tier.Chosen.IsKnown {
		r.Turn.Tiers = []TierChoice{{From: r.Now, Tier: r.Tier.Chosen.Name}}
	}
}

// TierAt returns the tier in the thread's settings at a time from the turn's start until the next turn's.
func (t *Turn) TierAt(at event.Time) (tier string, isKnown bool) {
	for _, choice := range slices.Backward(t.Tiers) {
		if choice.From <= at {
			return choice.Tier, true
		}
	}
	return "", false
}

// AsSent returns the call with the tier that Codex sent.
// What is read and stored is the setting, so that a newer catalog reaches stored calls too.
func (c ModelCall) AsSent() ModelCall {
	tier, isCertain := codex.SentTier(c.Model.Name, c.Model.Tier, c.End.Local())
	c.Model.Tier = tier
	c.Estimated = c.Estimated || (c.Tokens.Known() && !isCertain)
	return c
}

// RootTurn is a Turn in the thread of a session's root.
type RootTurn interface {
	Began() event.Time
	TierAt(at event.Time) (tier string, isKnown bool)
}

// Began returns the turn's start.
func (t *Turn) Began() event.Time { return t.Start }

// UnderRoot returns a spawned agent's call as it was sent, as far as the turns of its root, in order, tell the tier in that one's settings.
// Where that changes the tier, the call is an estimate, as its own file says otherwise.
func UnderRoot[T RootTurn](call ModelCall, turns []T) ModelCall {
	begun := sort.Search(len(turns), func(i int) bool { return turns[i].Began() > call.Start })
	if begun == 0 || !codex.ChildrenFollowRootsTier(call.End.Local()) {
		return call
	}
	setting, isKnown := turns[begun-1].TierAt(call.Start)
	if !isKnown {
		return call
	}
	own := call.Model.Tier
	call.Model.Tier = setting
	call = call.AsSent()
	call.Estimated = call.Estimated || (call.Tokens.Known() && call.Model.Tier != own)
	return call
}

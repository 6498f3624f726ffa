package agentspan

import (
	"cmp"
	"slices"
	"time"

	"github.com/spawnlink/otelcol-codex/internal/codex/event"
)

// Some of Codex's spans name a turn and no agent. Their turns and work wait with Assembler.unowned until a record names the agent.

// adopt gives unowned turns and work to their agents, and drops what has waited for a whole timeout.
func (as *Assembler) adopt() {
	u := as.unowned
	u.session.due = time.Time{}
	u.session.examined = as.now
	each(slices.Clone(u.turns), as.adoptTurn)
	u.chats = slices.DeleteFunc(u.chats, func(c *chat) bool {
		if !as.adoptWork(&c.work, c.named) {
			return false
		}
		as.addChat(c)
		return true
	})
	u.calls = slices.DeleteFunc(u.calls, func(c *call) bool {
		if !as.adoptWork(&c.work, cmp.Or(c.named, as.turnAbove(c))) {
			return false
		}
		as.addCall(c)
		as.tracker.update(c)
		return true
	})
	as.dropUnowned(as.now.Add(-as.options.Timeout))
	if len(u.turns)+len(u.chats)+len(u.calls) > 0 {
		as.wakeAt(u.session, as.now.Add(as.options.Timeout))
	}
}

// adoptTurn gives a turn to the agent that its request was for, if that is known.
func (as *Assembler) adoptTurn(t *turn) {
	if t.request == nil {
		return
	}
	addressee, _ := as.child(t.request.Span, event.AddresseeNode)
	if a := as.agents[addressee.details().Agent]; a != nil {
		as.giveTurn(t, a, byRecord)
		as.wakeAt(a.session, as.now)
	}
}

// adoptWork gives work to the agent of a turn, and reports false if that agent is unknown or in doubt.
func (as *Assembler) adoptWork(w *work, name event.TurnID) bool {
	t := as.turns[turnID(name)]
	if t == nil || t.agent == as.unowned {
		return false
	}
	if t.claimedBy(byHook) || t.claimedBy(contested) {
		return false
	}
	w.agent = t.agent
	w.named = name
	w.launch = t.launchOrAgents()
	as.wakeAt(t.agent.session, as.now)
	return true
}

// dropUnowned drops the work that came by a time, and whose agent no record has named.
func (as *Assembler) dropUnowned(by time.Time) {
	u := as.unowned
	as.dropTurns(u, func(t *turn) bool { return !t.arrived.After(by) })
	u.chats = slices.DeleteFunc(u.chats, func(c *chat) bool {
		if !c.arrived.After(by) {
			as.options.Notice(NoAgent, "")
			as.dropChat(c)
		}
		return c.gone
	})
	u.calls = slices.DeleteFunc(u.calls, func(c *call) bool {
		if !c.arrived.After(by) {
			as.dropCall(c)
		}
		return c.gone
	})
}

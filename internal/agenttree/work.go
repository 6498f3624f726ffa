package agenttree

// Work is a turn, together with the turns that it started in other agents.
//
// Each turn of a session has one Work, which is in the Started of at most one other Work, and never below itself.
// So the Costs of the Works that nothing started add up to the cost of all turns.
type Work struct {
	Agent *Agent
	// Turn is among the agent's Steps. Its Cost is that of the turn alone.
	Turn *Step
	// StartedBy is nil unless IDs prove that another turn started this one. It is nil for a user's prompt.
	StartedBy *Work
	// Started has the turns to which this turn gave a task, by a spawn or a follow-up.
	Started []*Work
	// Cost is that of the turn and of all that it started, at any depth.
	Cost Cost
}

// Works has the Work of each turn in a session.
type Works struct {
	// All is in the order of the session's agents, and then of their turns.
	All    []*Work
	byTurn map[agentTurn]*Work
}

type agentTurn struct {
	agent string
	turn  TurnKey
}

// Of returns the Work of an agent's turn, or nil if the turn is not among its Steps.
func (w Works) Of(agent *Agent, turn TurnKey) *Work {
	return w.byTurn[agentTurn{agent: agent.ID, turn: turn}]
}

// Works says which turn started which. It must follow Derive, and leaves out the turns that Builder.Update has folded.
func (s *Session) Works() Works {
	works := Works{byTurn: map[agentTurn]*Work{}}
	for agent := range s.Agents() {
		works.addTurns(agent)
	}
	starters := works.findStarters(s)
	for _, work := range works.All {
		starter := starters.of(work)
		// Only damaged records can make a turn start one of the turns that led to it.
		if starter != nil && !starter.isPartOf(work) {
			work.StartedBy = starter
			starter.Started = append(starter.Started, work)
		}
	}
	for _, work := range works.All {
		if work.StartedBy == nil {
			work.addUpCost()
		}
	}
	return works
}

func (w *Works) addTurns(agent *Agent) {
	for i := range agent.Steps {
		step := &agent.Steps[i]
		if step.Kind != StepTurn {
			continue
		}
		work := &Work{Agent: agent, Turn: step}
		w.All = append(w.All, work)
		w.byTurn[agentTurn{agent: agent.ID, turn: step.Turn()}] = work
	}
}

// starters has the three ways in which IDs lead from a turn to the Work that started it.
type starters struct {
	// byCall has the Work in which each call was made. The value is nil if the agent has used the call's ID in several turns.
	byCall map[Sender]*Work
	// ofFirstTurn has the Work that spawned an agent, by the Work of that agent's first turn.
	ofFirstTurn map[*Work]*Work
	// roots has the turns that others can name as the first in their chain of work, by their IDs.
	roots map[string]*Work
}

func (w Works) findStarters(session *Session) starters {
	found := starters{
		byCall:      map[Sender]*Work{},
		ofFirstTurn: map[*Work]*Work{},
		roots:       w.rootsByTurnID(),
	}
	firstTurns := w.firstTurnsByAgent()
	for agent := range session.Agents() {
		for i := range agent.Steps {
			call := &agent.Steps[i]
			if call.CallID == "" {
				continue
			}
			caller := w.Of(agent, call.Turn())
			found.noteCall(Sender{AgentID: agent.ID, CallID: call.CallID}, caller)
			if first := firstTurns[call.ChildID]; first != nil {
				found.ofFirstTurn[first] = caller
			}
		}
	}
	return found
}

// firstTurnsByAgent leaves out the agents whose true first turn may be folded or lost.
func (w Works) firstTurnsByAgent() map[string]*Work {
	firstTurns := map[string]*Work{}
	for _, work := range w.All {
		agent := work.Agent
		hasFoldedTurn := agent.folded.lastTurn != (TurnKey{})
		hasAllTurns := !hasFoldedTurn && !agent.Lacking
		if hasAllTurns && firstTurns[agent.ID] == nil {
			firstTurns[agent.ID] = work
		}
	}
	return firstTurns
}

func (w Works) rootsByTurnID() map[string]*Work {
	roots := map[string]*Work{}
	for _, work := range w.All {
		if work.Turn.TurnID != "" && !work.hasOtherRoot() {
			roots[work.Turn.TurnID] = work
		}
	}
	return roots
}

func (s starters) noteCall(call Sender, caller *Work) {
	earlier, isRepeated := s.byCall[call]
	if isRepeated && earlier != caller {
		caller = nil
	}
	s.byCall[call] = caller
}

// of returns the Work that started another, or nil. Where no ID leads to the call, it returns the first turn in the chain of work.
func (s starters) of(work *Work) *Work {
	caller := s.ofFirstTurn[work]
	if work.Turn.Sender != (Sender{}) {
		caller = s.byCall[work.Turn.Sender]
	}
	if caller == nil && work.hasOtherRoot() {
		return s.roots[work.Turn.RootTurnID]
	}
	return caller
}

// hasOtherRoot reports whether the turn names another turn as the first in its chain of work.
func (w *Work) hasOtherRoot() bool {
	return w.Turn.RootTurnID != "" && w.Turn.RootTurnID != w.Turn.TurnID
}

// isPartOf reports whether the Work is another Work, or was started by it at any depth.
func (w *Work) isPartOf(whole *Work) bool {
	for work := w; work != nil; work = work.StartedBy {
		if work == whole {
			return true
		}
	}
	return false
}

func (w *Work) addUpCost() {
	w.Cost = w.Turn.Cost
	for _, started := range w.Started {
		started.addUpCost()
		w.Cost = w.Cost.Plus(started.Cost)
	}
}

package agenttree

import "time"

// This file tells whether an agent whose last turn is open is running, is silent, or has stopped.

// StateRunning is the State of an agent that is at work. Any other State is an Outcome.
const StateRunning = "running"

// RunningWindow is how long an open turn counts as running after the last sign of life.
const RunningWindow = 10 * time.Minute

// WaitsForPerson is how long a silent turn may be waiting for a person, as with agent_trace's interactive_timeout.
const WaitsForPerson = 8 * time.Hour

// IsRecent reports whether a sign of life counts at the time now. One from far in the future does not.
func IsRecent(lastSeen, now time.Time) bool {
	return !now.IsZero() && now.Sub(lastSeen).Abs() < RunningWindow
}

// noteOpenTurn sets the state of an agent whose last turn is open. lastSeen is the last activity of the agent or a descendant.
func (s *Session) noteOpenTurn(a *Agent, lastSeen, now time.Time) {
	s.LastSeen = latest(s.LastSeen, lastSeen)
	switch {
	case IsRecent(lastSeen, now):
		a.State = StateRunning
		s.Running = true
	case s.mayWaitForPerson(a, now.Sub(lastSeen)):
		a.Silent = true
		s.Silent = true
	}
}

func (s *Session) mayWaitForPerson(a *Agent, silence time.Duration) bool {
	waitsForModel := !a.AwaitsModelSince.IsZero()
	canAskPerson := a.Side == "" && !s.Tops[0].Unattended
	isWithinLimit := 0 < silence && silence < WaitsForPerson
	return canAskPerson && !waitsForModel && isWithinLimit
}

// NoteExits ends the open turns of the agents whose Codex is known to be gone.
// It asks only about the agents that Derive took to be running or silent.
func (t *Tree) NoteExits(exited func(agent string) bool) {
	for _, session := range t.Sessions {
		if session.Running || session.Silent {
			session.noteExits(exited)
		}
	}
}

func (s *Session) noteExits(exited func(agent string) bool) {
	s.Running = false
	s.Silent = false
	for agent := range s.Agents() {
		seemsAlive := agent.State == StateRunning || agent.Silent
		if seemsAlive && agent.hasExited(exited) {
			agent.State = agent.Outcome
			agent.Silent = false
		}
		s.Running = s.Running || agent.State == StateRunning
		s.Silent = s.Silent || agent.Silent
	}
}

func (a *Agent) hasExited(exited func(agent string) bool) bool {
	if exited(a.ID) {
		return true
	}
	// A reviewer may have no lock of its own by which to tell, and ends with the agent that it serves.
	return a.ServesID != "" && exited(a.ServesID)
}

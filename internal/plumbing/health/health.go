// Package health reports a component's trouble, and its recovery, through componentstatus.
package health

import (
	"errors"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pipeline"
)

// Status is a recoverable error while any of its conditions has one, and OK
// otherwise. The zero Status is ready for use.
type Status struct {
	mu sync.Mutex
	// hosts has one for each instance of the component that runs.
	hosts  map[pipeline.Signal]component.Host
	causes []error
}

// Attach starts reporting for the instance of one signal.
func (s *Status) Attach(signal pipeline.Signal, host component.Host) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.hosts == nil {
		s.hosts = map[pipeline.Signal]component.Host{}
	}
	s.hosts[signal] = host
	if event := s.event(); event.Err() != nil {
		componentstatus.ReportStatus(host, event)
	}
}

// Detach ends reporting for an instance. One that is stopping may not report OK.
func (s *Status) Detach(signal pipeline.Signal) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.hosts, signal)
}

func (s *Status) event() *componentstatus.Event {
	if err := errors.Join(s.causes...); err != nil {
		return componentstatus.NewRecoverableErrorEvent(err)
	}
	return componentstatus.NewEvent(componentstatus.StatusOK)
}

// Condition is one thing that can go wrong in a component.
type Condition struct {
	status *Status
	index  int
}

// NewCondition adds a condition that has no trouble.
func (s *Status) NewCondition() Condition {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.causes = append(s.causes, nil)
	return Condition{s, len(s.causes) - 1}
}

// Set records trouble or, with nil, its end. It reports only a change between
// the two, and returns whether there was one.
func (c Condition) Set(cause error) (changed bool) {
	s := c.status
	s.mu.Lock()
	defer s.mu.Unlock()
	if (cause == nil) == (s.causes[c.index] == nil) {
		return false
	}
	s.causes[c.index] = cause
	for _, host := range s.hosts {
		componentstatus.ReportStatus(host, s.event())
	}
	return true
}

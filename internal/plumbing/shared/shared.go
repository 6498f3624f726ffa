// Package shared gives the instances of one component, one for each signal, a
// single state. The Collector calls a factory once for each, with the same
// config pointer, and starts and stops the instances in any order.
package shared

import (
	"context"
	"fmt"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

// Registry holds the states that are in use. The zero Registry is empty.
type Registry[S component.Component] struct {
	mu      sync.Mutex
	entries map[component.Config]*entry[S]
}

type entry[S component.Component] struct {
	state   S
	health  *health.Status
	signals map[pipeline.Signal]bool
	started bool
}

// Share is one instance's hold on a state. The first Start starts the state,
// and the last Shutdown stops it.
type Share[S component.Component] struct {
	State    S
	registry *Registry[S]
	config   component.Config
	entry    *entry[S]
	signal   pipeline.Signal
}

// Join returns a share in the state of a config, which create makes if there
// is none. What the state reports to its Status, every instance that runs reports.
func (r *Registry[S]) Join(id component.ID, config component.Config, signal pipeline.Signal, create func(*health.Status) (S, error)) (*Share[S], error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[config]
	if e == nil {
		status := new(health.Status)
		state, err := create(status)
		if err != nil {
			return nil, err
		}
		e = &entry[S]{state: state, health: status, signals: map[pipeline.Signal]bool{}}
		if r.entries == nil {
			r.entries = map[component.Config]*entry[S]{}
		}
		r.entries[config] = e
	}
	if e.signals[signal] {
		return nil, fmt.Errorf("%q is in more than one %s pipeline: keep it in one, and fan out after it with the forward connector", id, signal)
	}
	e.signals[signal] = true
	return &Share[S]{State: e.state, registry: r, config: config, entry: e, signal: signal}, nil
}

// Start starts the state unless another share has.
func (s *Share[S]) Start(ctx context.Context, host component.Host) error {
	s.entry.health.Attach(s.signal, host)
	s.registry.mu.Lock()
	first := !s.entry.started
	s.entry.started = true
	s.registry.mu.Unlock()
	if !first {
		return nil
	}
	return s.State.Start(ctx, host)
}

// Stopping ends the reports of an instance that has work to do before it calls Shutdown.
func (s *Share[S]) Stopping() { s.entry.health.Detach(s.signal) }

// Shutdown gives the share up, and stops the state if it was the last.
func (s *Share[S]) Shutdown(ctx context.Context) error {
	s.Stopping()
	s.registry.mu.Lock()
	last := s.entry.signals[s.signal] && len(s.entry.signals) == 1
	delete(s.entry.signals, s.signal)
	if last {
		delete(s.registry.entries, s.config)
	}
	s.registry.mu.Unlock()
	if !last {
		return nil
	}
	return s.State.Shutdown(ctx)
}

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

// Route is the signal that an instance takes and, in a connector that has
// several outputs, the one that it gives.
type Route struct{ Input, Output pipeline.Signal }

type entry[S component.Component] struct {
	state  S
	health *health.Status
	// routes tells, for each instance that is not shut down, whether it has started.
	routes           map[Route]bool
	started, stopped bool
}

// has reports whether any instance that is not shut down passes a test.
func (e *entry[S]) has(test func(route Route, started bool) bool) bool {
	for route, started := range e.routes {
		if test(route, started) {
			return true
		}
	}
	return false
}

// isReady reports whether an instance has started for every output.
func (e *entry[S]) isReady() bool {
	return !e.has(func(route Route, _ bool) bool {
		return !e.has(func(other Route, started bool) bool { return started && other.Output == route.Output })
	})
}

// Share is one instance's hold on a state. The state runs while every output has
// an instance that runs, because only then are all its next consumers sure to.
// With one output, the first Start starts it and the last Shutdown stops it.
type Share[S component.Component] struct {
	State S
	// Primary is set on one share of each input signal. It reports the state's health.
	Primary  bool
	registry *Registry[S]
	config   component.Config
	entry    *entry[S]
	route    Route
}

// Join returns a share in the state of a config, which create makes if there
// is none. What the state reports to its Status, every instance that runs reports.
func (r *Registry[S]) Join(
	id component.ID, config component.Config, signal pipeline.Signal, create func(*health.Status) (S, error),
) (*Share[S], error) {
	return r.JoinRoute(id, config, Route{Input: signal}, create)
}

// JoinRoute is Join for a connector that has several outputs.
func (r *Registry[S]) JoinRoute(
	id component.ID, config component.Config, route Route, create func(*health.Status) (S, error),
) (*Share[S], error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[config]
	if e == nil {
		status := new(health.Status)
		state, err := create(status)
		if err != nil {
			return nil, err
		}
		e = &entry[S]{state: state, health: status, routes: map[Route]bool{}}
		if r.entries == nil {
			r.entries = map[component.Config]*entry[S]{}
		}
		r.entries[config] = e
	}
	if _, taken := e.routes[route]; taken {
		return nil, fmt.Errorf("%q is in more than one %s pipeline: keep it in one, and fan out after it with the forward connector",
			id, route.Input)
	}
	primary := !e.has(func(other Route, _ bool) bool { return other.Input == route.Input })
	e.routes[route] = false
	return &Share[S]{State: e.state, Primary: primary, registry: r, config: config, entry: e, route: route}, nil
}

// Start starts the state if it waited for this share.
func (s *Share[S]) Start(ctx context.Context, host component.Host) error {
	e := s.entry
	if s.Primary {
		e.health.Attach(s.route.Input, host)
	}
	s.registry.mu.Lock()
	e.routes[s.route] = true
	starts := !e.started && e.isReady()
	e.started = e.started || starts
	s.registry.mu.Unlock()
	if !starts {
		return nil
	}
	return s.State.Start(ctx, host)
}

// Stopping ends the reports of an instance that has work to do before it calls Shutdown.
func (s *Share[S]) Stopping() {
	if s.Primary {
		s.entry.health.Detach(s.route.Input)
	}
}

// Shutdown gives the share up, and stops the state if it was the last of its output.
func (s *Share[S]) Shutdown(ctx context.Context) error {
	e := s.entry
	s.Stopping()
	s.registry.mu.Lock()
	delete(e.routes, s.route)
	stops := !e.stopped && !e.has(func(other Route, _ bool) bool { return other.Output == s.route.Output })
	if stops {
		e.stopped = true
		delete(s.registry.entries, s.config)
	}
	s.registry.mu.Unlock()
	if !stops {
		return nil
	}
	return s.State.Shutdown(ctx)
}

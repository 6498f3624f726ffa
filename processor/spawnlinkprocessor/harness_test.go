package spawnlinkprocessor

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/processor"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor/internal/metadatatest"
)

const ttl = 30 * time.Second

var errBusy = errors.New("backend busy")

// rig is the processor in both pipelines. It is used inside a synctest bubble.
type rig struct {
	t         testing.TB
	logs      processor.Logs
	traces    processor.Traces
	backend   *codextest.Backend
	telemetry *componenttest.Telemetry
	logged    *observer.ObservedLogs
	stop      func() error
}

type option func(*Config)

func declaredOnly(c *Config) { c.Evidence = []string{"declared"} }

func toResource(c *Config) { c.WriteTo = TargetResource }

func oneMiB(c *Config) { c.MaxHeldMiB = 1 }

func create(tb testing.TB, options ...option) *rig {
	tb.Helper()
	factory := NewFactory()
	config := factory.CreateDefaultConfig().(*Config)
	for _, apply := range options {
		apply(config)
	}
	require.NoError(tb, config.Validate())
	r := &rig{t: tb, backend: new(codextest.Backend), telemetry: componenttest.NewTelemetry()}
	settings := metadatatest.NewSettings(r.telemetry)
	core, logged := observer.New(zap.WarnLevel)
	settings.Logger, r.logged = zap.New(core), logged
	var err error
	r.logs, err = factory.CreateLogs(tb.Context(), settings, config, r.backend)
	require.NoError(tb, err)
	r.traces, err = factory.CreateTraces(tb.Context(), settings, config, r.backend)
	require.NoError(tb, err)
	ctx := context.WithoutCancel(tb.Context())
	r.stop = sync.OnceValue(func() error { return errors.Join(r.traces.Shutdown(ctx), r.logs.Shutdown(ctx)) })
	tb.Cleanup(func() { _ = r.stop() })
	return r
}

func start(tb testing.TB, options ...option) *rig {
	tb.Helper()
	return startOn(tb, nil, options...)
}

func onDisk(c *Config) { c.Storage = &codextest.DiskID }

func startOn(tb testing.TB, disk *codextest.Disk, options ...option) *rig {
	tb.Helper()
	if disk != nil {
		options = append(slices.Clip(options), onDisk)
	}
	r := create(tb, options...)
	require.NoError(tb, r.logs.Start(tb.Context(), disk))
	require.NoError(tb, r.traces.Start(tb.Context(), disk))
	return r
}

func (r *rig) try(ctx context.Context, requests ...capture.Request) (err error) {
	for _, request := range requests {
		err = cmp.Or(err, codextest.Send(ctx, request.Clone(), r.logs, r.traces))
	}
	return err
}

func (r *rig) sendRequests(requests ...capture.Request) {
	r.t.Helper()
	require.NoError(r.t, r.try(r.t.Context(), requests...))
}

// send sends the records together, and each sends them one by one.
func (r *rig) send(records ...codextest.Record) {
	r.t.Helper()
	r.sendRequests(codextest.Requests(records...)...)
}

func (r *rig) each(records ...codextest.Record) {
	r.t.Helper()
	for _, record := range records {
		r.send(record)
	}
}

// out returns what is exported once the processor is idle.
func (r *rig) out() []codextest.Output {
	synctest.Wait()
	return r.backend.Outputs()
}

// with returns the outputs that have an attribute with a value.
func (r *rig) with(key, value string) []codextest.Output {
	return slices.DeleteFunc(r.out(), func(o codextest.Output) bool { return o.Get(key) != value })
}

// edge is what a record says of its emitter's origin.
type edge struct{ scope, parent, call, depth, reason string }

func edgeOf(o codextest.Output) edge {
	return edge{o.Get(stamp.KeyScope), o.Get(stamp.KeyParent), o.Get(stamp.KeyCall), o.Get(stamp.KeyDepth), o.Get(stamp.KeyReason)}
}

// edges returns the edge on each record of an agent that is exported.
func (r *rig) edges(agent string) (edges []edge) {
	for _, o := range r.with(stamp.KeyAgent, agent) {
		edges = append(edges, edgeOf(o))
	}
	return edges
}

func (r *rig) metric(name string, label ...string) int64 {
	synctest.Wait()
	return codextest.Metric(r.telemetry, "otelcol_processor_spawn_link_"+name, label...)
}

// bubble runs a subtest on a fake clock.
func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

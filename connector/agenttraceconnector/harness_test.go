package agenttraceconnector

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/collector/processor/processortest"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadatatest"
	"github.com/spawnlink/otelcol-codex/internal/stamp"
	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/codextest"
	"github.com/spawnlink/otelcol-codex/processor/spawnlinkprocessor"
)

const (
	settle      = 10 * time.Second
	turnTimeout = 15*time.Minute + tick
)

// setup is how a rig is made.
type setup struct {
	*Config
	// disk and linkDisk are the storage of the connector and of the processor.
	disk, linkDisk *codextest.Disk
	// backend is shared by the rigs of one test of restarts. With nil there is no traces pipeline.
	backend *codextest.Backend
	// metrics is the metrics pipeline, if there is one.
	metrics  consumer.Metrics
	unlinked bool
	writeTo  spawnlinkprocessor.Target
}

type option func(*setup)

func withContent(s *setup) { s.CaptureContent = true }

// rig is spawn_link and agent_trace, with default settings, inside a synctest bubble.
type rig struct {
	t         testing.TB
	connector *traceConnector
	logs      consumer.Logs
	traces    consumer.Traces
	backend   *codextest.Backend
	telemetry *componenttest.Telemetry
	logged    *observer.ObservedLogs
	stop      func() error
}

func start(tb testing.TB, options ...option) *rig {
	tb.Helper()
	factory := NewFactory()
	s := setup{Config: factory.CreateDefaultConfig().(*Config), backend: new(codextest.Backend)}
	for _, apply := range options {
		apply(&s)
	}
	if s.disk != nil {
		s.Storage = &codextest.DiskID
	}
	require.NoError(tb, s.Validate())
	r := &rig{t: tb, backend: s.backend, telemetry: componenttest.NewTelemetry()}
	settings := metadatatest.NewSettings(r.telemetry)
	core, logged := observer.New(zap.DebugLevel)
	settings.Logger, r.logged = zap.New(core), logged

	var started []component.Component
	run := func(host component.Host, c component.Component) {
		require.NoError(tb, c.Start(tb.Context(), host))
		started = append(started, c)
	}
	r.stop = sync.OnceValue(func() (err error) {
		for _, c := range slices.Backward(started) {
			err = errors.Join(err, c.Shutdown(context.WithoutCancel(tb.Context())))
		}
		return err
	})
	tb.Cleanup(func() { _ = r.stop() })

	// As in the Collector, all instances are made before any starts, and each is handed every batch of its signal.
	allLogs, allTraces := map[pipeline.ID]consumer.Logs{}, map[pipeline.ID]consumer.Traces{}
	var instances []component.Component
	if id := pipeline.NewID(pipeline.SignalTraces); s.backend != nil {
		logs, logsErr := factory.CreateLogsToTraces(tb.Context(), settings, s.Config, s.backend)
		traces, tracesErr := factory.CreateTracesToTraces(tb.Context(), settings, s.Config, s.backend)
		require.NoError(tb, errors.Join(logsErr, tracesErr))
		allLogs[id], allTraces[id], instances = logs, traces, append(instances, logs, traces)
	}
	if id := pipeline.NewID(pipeline.SignalMetrics); s.metrics != nil {
		logs, logsErr := factory.CreateLogsToMetrics(tb.Context(), settings, s.Config, s.metrics)
		traces, tracesErr := factory.CreateTracesToMetrics(tb.Context(), settings, s.Config, s.metrics)
		require.NoError(tb, errors.Join(logsErr, tracesErr))
		allLogs[id], allTraces[id], instances = logs, traces, append(instances, logs, traces)
	}
	for _, instance := range instances {
		run(s.disk, instance)
	}
	r.connector = instances[0].(inlet).State
	logs, traces := connector.NewLogsRouter(allLogs), connector.NewTracesRouter(allTraces)
	if r.logs, r.traces = logs, traces; s.unlinked {
		return r
	}

	linker := spawnlinkprocessor.NewFactory()
	config, nop := linker.CreateDefaultConfig().(*spawnlinkprocessor.Config), processortest.NewNopSettings(linker.Type())
	config.MetadataKeys, config.WriteTo = s.MetadataKeys, cmp.Or(s.writeTo, config.WriteTo)
	if s.linkDisk != nil {
		config.Storage = &codextest.DiskID
	}
	linkLogs, logsErr := linker.CreateLogs(tb.Context(), nop, config, logs)
	linkTraces, tracesErr := linker.CreateTraces(tb.Context(), nop, config, traces)
	require.NoError(tb, errors.Join(logsErr, tracesErr))
	run(s.linkDisk, linkLogs)
	run(s.linkDisk, linkTraces)
	r.logs, r.traces = linkLogs, linkTraces
	return r
}

func (r *rig) sendRequests(requests ...capture.Request) {
	r.t.Helper()
	for _, request := range requests {
		require.NoError(r.t, codextest.Send(r.t.Context(), request.Clone(), r.logs, r.traces))
		synctest.Wait()
	}
}

func (r *rig) send(records ...codextest.Record) {
	r.t.Helper()
	r.sendRequests(codextest.Requests(records...)...)
}

// pace sends a capture's requests as they arrived, and calls after for each.
func (r *rig) pace(c capture.Capture, after func(i int)) {
	r.t.Helper()
	began := time.Now()
	for i, request := range c.Requests {
		time.Sleep(time.Until(began.Add(time.Duration(c.Truth.ArrivalSeconds[i] * float64(time.Second)))))
		r.sendRequests(request)
		after(i)
	}
}

// exported is some agent spans.
type exported []codextest.Output

func (r *rig) exported() exported {
	synctest.Wait()
	return r.backend.Outputs()
}

// finish shuts down and returns every span.
func (r *rig) finish() exported {
	r.t.Helper()
	require.NoError(r.t, r.stop())
	return r.exported()
}

func (r *rig) metric(name string, label ...string) int64 {
	synctest.Wait()
	return codextest.Metric(r.telemetry, "otelcol_connector_agent_trace_"+name, label...)
}

func (spans exported) with(key, value string) exported {
	return slices.DeleteFunc(slices.Clone(spans), func(o codextest.Output) bool { return o.Get(key) != value })
}

func (spans exported) of(agent string) exported { return spans.with(stamp.KeyAgent, agent) }

func (spans exported) doing(operation string) exported {
	return spans.with("gen_ai.operation.name", operation)
}

func (spans exported) turn(id string) exported {
	return spans.doing("invoke_agent").with("codex.turn_id", id)
}

func (spans exported) one(tb testing.TB) codextest.Output {
	tb.Helper()
	require.Len(tb, spans.outline(), 1)
	return spans[0]
}

// above returns the parent of a span, in its own trace.
func (spans exported) above(child codextest.Output) exported {
	return slices.DeleteFunc(slices.Clone(spans), func(o codextest.Output) bool {
		return o.Span.TraceID() != child.Span.TraceID() || o.Span.SpanID() != child.Span.ParentSpanID()
	})
}

func (spans exported) sum(key string) (total int64) {
	for _, o := range spans {
		n, _ := strconv.ParseInt(o.Get(key), 10, 64)
		total += n
	}
	return total
}

// outline lists each span's name with those of its ancestors, sorted.
func (spans exported) outline() (paths []string) {
	for _, o := range spans {
		path := o.Span.Name()
		for above, depth := spans.above(o), 0; len(above) == 1 && depth < 64; above, depth = spans.above(above[0]), depth+1 {
			path = above[0].Span.Name() + " > " + path
		}
		paths = append(paths, path)
	}
	slices.Sort(paths)
	return paths
}

// requireSound requires unique IDs, and that every span leads up to the top of
// its trace or to a launcher's span.
func (spans exported) requireSound(tb testing.TB) {
	tb.Helper()
	seen := map[pcommon.SpanID]bool{}
	for _, o := range spans {
		require.False(tb, seen[o.Span.SpanID()], "%s left twice", o.Span.Name())
		seen[o.Span.SpanID()] = true
		require.Positive(tb, o.Span.StartTimestamp())
		require.GreaterOrEqual(tb, o.Span.EndTimestamp(), o.Span.StartTimestamp())
		top := o
		for depth := 0; len(spans.above(top)) == 1; depth++ {
			require.Less(tb, depth, len(spans), "a cycle above %s", o.Span.Name())
			top = spans.above(top)[0]
		}
		require.Equal(tb, "invoke_agent", top.Get("gen_ai.operation.name"), "the parent of %s never left", top.Span.Name())
		parent := top.Span.ParentSpanID()
		require.True(tb, parent.IsEmpty() || slices.Contains(launchers, parent.String()), "the parent of %s never left", top.Span.Name())
	}
}

// launchers are the IDs of all the application spans in captures and tests. Any other missing parent is an orphan's.
var launchers = func() []string {
	ids := []string{"00f067aa0ba902b7", "b7ad6b7169203331", "5d2c81f3a09be647"}
	for _, word := range []string{"app", "request", "resource", "hook", "setting", "environment", "first", "second", "third"} {
		ids = append(ids, codextest.SpanID(word).String())
	}
	return ids
}()

func bubble(t *testing.T, name string, test func(*testing.T)) {
	t.Helper()
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// replay runs a test on all the spans of a capture.
func replay(t *testing.T, name string, test func(*testing.T, capture.Truth, exported), options ...option) {
	t.Helper()
	c := capture.Shared(t, name)
	bubble(t, name, func(t *testing.T) {
		r := start(t, options...)
		r.pace(c, func(int) {})
		test(t, c.Truth, r.finish())
	})
}

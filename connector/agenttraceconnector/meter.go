package agenttraceconnector

import (
	"context"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/agentspan"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

// meter adds agent spans up, and exports the sums as deltas. Any goroutine may
// count, and one at a time may export.
//
// Invariant: a span's figures are in counted, or else in exactly one report. No two reports' periods overlap.
type meter struct {
	settings component.TelemetrySettings
	trouble  health.Condition
	next     consumer.Metrics
	config   *Config

	// mu guards the next three fields. Those after them belong to the goroutine that exports.
	mu          sync.Mutex
	counted     map[lineage.Tenant]tally
	usageSeries seriesSet
	turnSeries  seriesSet

	// unsent stays in order of time, because backends drop a point that comes late.
	unsent []report
	// lastEnd is when the latest report's period ended.
	lastEnd pcommon.Timestamp
}

// report is a tenant's figures for a period. It is offered again unchanged, so
// that a pipeline that has taken it already can tell it by its times.
type report struct {
	tenant     lineage.Tenant
	tally      tally
	start, end pcommon.Timestamp
}

func newMeter(
	settings component.TelemetrySettings,
	status *health.Status,
	next consumer.Metrics,
	config *Config,
	overflowed func(team string, first bool),
) *meter {
	return &meter{
		settings:    settings,
		trouble:     status.NewCondition(),
		next:        next,
		config:      config,
		counted:     map[lineage.Tenant]tally{},
		usageSeries: newSeriesSet(overflowed),
		turnSeries:  newSeriesSet(overflowed),
		lastEnd:     pcommon.NewTimestampFromTime(time.Now()),
	}
}

// count takes spans whose emission is staged in the journal.
func (m *meter) count(who lineage.Tenant, spans []pricedSpan) {
	m.mu.Lock()
	defer m.mu.Unlock()
	from := origins{
		extra:     m.config.MetricLabels,
		fromState: m.config.TraceStateAttributes,
		known:     map[originKey]origin{},
	}
	for _, span := range spans {
		switch {
		case span.isMetered() || span.Unmetered():
			series := m.usageSeries.admit(usageLabels(span, from))
			m.figuresOf(who, series).usage.add(span)
		case isCountedTurn(span):
			series := m.turnSeries.admit(turnLabels(span, from))
			m.figuresOf(who, series).turns.add(span)
		}
	}
}

// isCountedTurn leaves out Codex's own threads. Of the collectors that have parts of a turn, the one that saw it begin counts it.
func isCountedTurn(span pricedSpan) bool {
	return span.Operation == agentspan.InvokeAgent && span.Outcome != "" && span.Traits.Side == "" && !span.Partial
}

func (m *meter) figuresOf(who lineage.Tenant, series labels) *figures {
	if m.counted[who] == nil {
		m.counted[who] = tally{}
	}
	if m.counted[who][series] == nil {
		m.counted[who][series] = new(figures)
	}
	return m.counted[who][series]
}

// export sends what is counted, once flush reports that the journal is stored:
// a crash before that would emit the same spans again.
func (m *meter) export(ctx context.Context, flush func(context.Context) bool) {
	// While reports wait, new counts merge, which bounds the memory.
	if len(m.unsent) == 0 {
		m.endPeriod()
	}
	if len(m.unsent) == 0 {
		return
	}
	isStored := flush(ctx)
	if !isStored {
		return
	}
	err := m.send(ctx)
	changed := m.trouble.Set(err)
	if changed && err != nil {
		m.settings.Logger.Warn("The next consumer refuses metrics. Keeping them and retrying.", zap.Error(err))
	}
}

// shutdown sends all that is left, whatever the state of storage: there is no later chance.
func (m *meter) shutdown(ctx context.Context) error {
	m.endPeriod()
	return m.send(ctx)
}

// endPeriod turns the counts into reports. Each has a period of its own, since tenants can share a series.
func (m *meter) endPeriod() {
	m.mu.Lock()
	defer m.mu.Unlock()
	for who, counts := range m.counted {
		end := max(m.lastEnd+1, pcommon.NewTimestampFromTime(time.Now()))
		m.unsent = append(m.unsent, report{tenant: who, tally: counts, start: m.lastEnd, end: end})
		m.lastEnd = end
	}
	clear(m.counted)
}

// send offers the reports in order, and stops at the first refusal that may pass.
func (m *meter) send(ctx context.Context) error {
	for len(m.unsent) > 0 {
		first := m.unsent[0]
		metrics := toMetrics(first, m.settings.Resource, m.config.MetricLabels)
		err := m.next.ConsumeMetrics(tenant.Context(ctx, first.tenant), metrics)
		if consumererror.IsPermanent(err) {
			m.settings.Logger.Error("Metrics are lost: the next consumer refused them.", zap.Error(err))
		} else if err != nil {
			return fmt.Errorf("the next consumer refuses metrics: %w", err)
		}
		m.unsent = m.unsent[1:]
	}
	return nil
}

//go:build deploy

package deploy_test

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
	"github.com/spawnlink/otelcol-codex/internal/testkit/collectortest"
)

const hosts, sessionsPerHost = 30, 10

// serial numbers a record across the fleet. It travels as the count of dropped
// attributes, which no component reads and no allow-list removes.
type serial uint32

// linkedSpans adds the linked spans to what logs.yaml exports.
const linkedSpans = `yaml:
service:
  pipelines:
    traces: {exporters: [agent_trace, otlp_http/logs]}
`

// fleet is many Codex hosts, each with several sessions at once.
type fleet struct {
	scripts []capture.Capture
	truths  []capture.Truth
	agents  map[string]capture.Agent

	mu           sync.Mutex
	acknowledged []serial
	failures     []error
}

func newFleet(tb testing.TB) *fleet {
	tb.Helper()
	return fleetOf(tb, "0.177.4/nested-v2", "0.177.4/nested-v1", "0.153.4/nested-v2", "0.177.4/repeated-call-id-v2", "0.177.4/slow-v2")
}

// fleetOf returns a fleet whose sessions replay the named captures in turn.
func fleetOf(tb testing.TB, captures ...string) *fleet {
	tb.Helper()
	f := &fleet{agents: map[string]capture.Agent{}}
	for _, name := range captures {
		f.scripts = append(f.scripts, capture.Load(tb, name))
	}
	for session := range hosts * sessionsPerHost {
		truth := collectortest.Fresh(capture.Capture{Truth: f.script(session).Truth, Hooks: plog.NewLogs()}, session).Truth
		f.truths = append(f.truths, truth)
		for _, agent := range truth.Agents {
			f.agents[agent.ID] = agent
		}
	}
	return f
}

func (f *fleet) script(session int) capture.Capture { return f.scripts[session%len(f.scripts)] }

// request makes one export of a session when it is due: all at once would take gigabytes.
// It returns the numbers of the logs that are kept, and of the spans that can be held: turns and tool results.
func (f *fleet) request(session, index int) (request capture.Request, serials []serial) {
	one := capture.Capture{Requests: f.script(session).Requests[index : index+1], Hooks: plog.NewLogs()}
	request = collectortest.Fresh(one, session).Requests[0]
	last := serial(session<<20 | index<<10)
	for record := range collectortest.LogRecords(request.Logs) {
		last++
		record.SetDroppedAttributesCount(uint32(last))
	}
	for record := range collectortest.LogRecords(keptLogs(request)) {
		serials = append(serials, serial(record.DroppedAttributesCount()))
	}
	for span := range collectortest.Spans(request.Traces) {
		if strings.HasPrefix(span.Name(), "session_task.") || bearsToolResult(span) {
			last++
			span.SetDroppedAttributesCount(uint32(last))
			serials = append(serials, last)
		}
	}
	return request, serials
}

func bearsToolResult(span ptrace.Span) bool {
	for _, event := range span.Events().All() {
		if text(event.Attributes(), "event.name") == "codex.tool_result" {
			return true
		}
	}
	return false
}

// connect returns each host's clients, one for each proxy. Most hosts share a
// source address, as behind NAT, and name themselves; every fifth does neither.
func connect(tb testing.TB, g *gateway) (clients [hosts][]collectortest.Client) {
	tb.Helper()
	for host := range hosts {
		source, header := "127.0.0.1", http.Header{"Authorization": {g.credentials[tenants[host%len(tenants)]]}}
		if host%5 == 0 {
			source = fmt.Sprintf("127.0.1.%d", host+1)
		} else {
			header.Set("x-codex-host", fmt.Sprintf("laptop-%d", host))
		}
		for _, proxy := range g.proxies {
			clients[host] = append(clients[host], g.client(tb, proxy, gatewayHost, source, header))
		}
	}
	return clients
}

// send exports a stretch of every session, given in percent. All hosts send at once,
// each going round its sessions and round the proxies, and none tries twice.
func (f *fleet) send(ctx context.Context, clients [hosts][]collectortest.Client, from, to int) {
	var senders sync.WaitGroup
	for host, proxies := range clients {
		senders.Go(func() {
			for step, sent := 0, true; sent; step++ {
				sent = false
				for session := host * sessionsPerHost; session < (host+1)*sessionsPerHost; session++ {
					length := len(f.script(session).Requests)
					if index := length*from/100 + step; index < length*to/100 {
						request, serials := f.request(session, index)
						f.note(serials, proxies[index%len(proxies)].Post(ctx, request))
						sent = true
					}
				}
			}
		})
	}
	senders.Wait()
}

func (f *fleet) note(serials []serial, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err != nil {
		f.failures = append(f.failures, err)
		return
	}
	f.acknowledged = append(f.acknowledged, serials...)
}

func (f *fleet) progress() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return len(f.acknowledged)
}

// lineage is what spawn_link says of one record.
type lineage struct{ agent, session, parent, call, depth, scope, spawned string }

func lineageOf(attributes pcommon.Map) lineage {
	return lineage{
		agent: text(attributes, "codex.agent_id"), session: text(attributes, "codex.session_id"),
		parent: text(attributes, "codex.parent_agent_id"), call: text(attributes, "codex.spawn_tool_use_id"),
		depth: text(attributes, "codex.agent_depth"), scope: text(attributes, "codex.correlation_scope"),
		spawned: text(attributes, "codex.spawned_agent_id"),
	}
}

// awaitRecords waits for every acknowledged record, and returns the lineage of all that came.
func (f *fleet) awaitRecords(tb testing.TB, sink *collectortest.Sink) (arrived map[serial]lineage) {
	tb.Helper()
	eventually(tb, func(c *assert.CollectT) {
		arrived = map[serial]lineage{}
		for _, record := range sink.Logs() {
			arrived[serial(record.DroppedAttributesCount())] = lineageOf(record.Attributes())
		}
		for _, span := range sink.Spans() {
			if number := serial(span.DroppedAttributesCount()); number != 0 {
				arrived[number] = lineageOf(span.Attributes())
			}
		}
		var missing int
		for _, number := range f.acknowledged {
			if _, found := arrived[number]; !found {
				missing++
			}
		}
		assert.Zero(c, missing, "missing of %d acknowledged records", len(f.acknowledged))
	})
	return arrived
}

func (f *fleet) awaitTrees(tb testing.TB, sink *collectortest.Sink) {
	tb.Helper()
	eventually(tb, func(c *assert.CollectT) {
		index := indexSpans(sink.Spans())
		for _, truth := range f.truths {
			index.requireTree(c, truth)
		}
	})
}

// contradicts tells whether a lineage states anything that is not true. It may leave things out.
func (f *fleet) contradicts(l lineage) bool {
	differs := func(stated, truth string) bool { return stated != "" && stated != truth }
	agent := f.agents[l.agent]
	depth := 0
	for above := agent; above.Parent != ""; above = f.agents[above.Parent] {
		depth++
	}
	return differs(l.depth, strconv.Itoa(depth)) || differs(l.session, agent.Session) || differs(l.parent, agent.Parent) || differs(l.call, agent.SpawnCall) ||
		(l.spawned != "" && f.agents[l.spawned].Parent != l.agent)
}

func linkedChildren(arrived map[serial]lineage) int {
	children := map[string]bool{}
	for _, l := range arrived {
		if l.scope == "spawn" {
			children[l.agent] = true
		}
	}
	return len(children)
}

func (f *fleet) children() int { return len(f.agents) - len(f.truths) }

package agenttraceconnector

import (
	"context"
	"errors"
	"slices"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
)

const (
	// maxDeliveryBytes keeps a delivery within gRPC's default 4 MiB.
	maxDeliveryBytes = 2 << 20
	// spanBytes is more than a span takes, its content, trace state and resource aside.
	spanBytes = 2048
)

// delivery is agent spans in the outbox. It holds them encoded, which is small,
// is what storage takes, and gives each attempt a fresh copy.
type delivery struct {
	connector *traceConnector
	tenant    lineage.Tenant
	key       string
	payload   []byte
	spans     int
}

// pack makes deliveries of the sampled spans, and adds them to an edit. The caller holds the lock.
func (c *traceConnector) pack(edit *journal.Edit, who lineage.Tenant, spans []pricedSpan) (deliveries []*delivery) {
	if c.next == nil {
		return nil
	}
	spans = slices.DeleteFunc(slices.Clone(spans), func(span pricedSpan) bool { return span.Unsampled })
	c.countSpans(spans)
	for len(spans) > 0 {
		count := spansPerDelivery(spans)
		d, err := c.newDelivery(who, spans[:count])
		spans = spans[count:]
		if err != nil {
			c.countLoss(count, err)
			continue
		}
		if c.journal != nil {
			edit.Put(d.key, d.payload)
		}
		c.undeliveredBytes += int64(len(d.payload))
		deliveries = append(deliveries, d)
	}
	return deliveries
}

// spansPerDelivery returns how many of the first spans go into one delivery. The last of them may take it over maxDeliveryBytes.
func spansPerDelivery(spans []pricedSpan) int {
	size := 0
	for i, span := range spans {
		size += spanBytes + len(span.Resource) + len(span.TraceState) + len(span.Content.Input) + len(span.Content.Output)
		if size >= maxDeliveryBytes {
			return i + 1
		}
	}
	return len(spans)
}

func (c *traceConnector) newDelivery(who lineage.Tenant, spans []pricedSpan) (*delivery, error) {
	traces := toTraces(spans, c.config.TraceStateAttributes)
	payload, err := new(ptrace.ProtoMarshaler).MarshalTraces(traces)
	if err != nil {
		return nil, err
	}
	c.lastDelivery++
	return &delivery{
		connector: c,
		tenant:    who,
		key:       deliveryKey(who, c.lastDelivery),
		payload:   payload,
		spans:     len(spans),
	}, nil
}

var errWaitsForStorage = errors.New("agent spans wait until storage works, because a restart would export them again")

// Send gives the spans to the next consumer.
func (d *delivery) Send(ctx context.Context) error {
	if d.connector.journal.Repeatable() {
		return errWaitsForStorage
	}
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(d.payload)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	return d.connector.next.ConsumeTraces(tenant.Context(ctx, d.tenant), traces)
}

// Finish frees the spans' room, and their stored copy.
func (d *delivery) Finish(ctx context.Context, refusal error) {
	c := d.connector
	if refusal != nil {
		c.countLoss(d.spans, refusal)
	}
	c.journal.Delete(ctx, d.key)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.undeliveredBytes -= int64(len(d.payload))
}

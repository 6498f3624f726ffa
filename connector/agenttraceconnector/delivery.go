package agenttraceconnector

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

const (
	// maxDeliveryBytes keeps a batch within gRPC's default 4 MiB.
	maxDeliveryBytes = 2 << 20
	// spanBytes is more than a span takes, its content and its resource aside.
	spanBytes = 2048
)

// delivery is agent spans in the outbox. It holds them encoded, which is small,
// is what storage takes, and gives each attempt a fresh copy.
type delivery struct {
	narrator *narrator
	tenant   lineage.Tenant
	key      string
	payload  []byte
	spans    int
}

// pack encodes spans and stages them, under the lock.
func (n *narrator) pack(who lineage.Tenant, spans []story.Span) (deliveries []*delivery) {
	n.countSpans(spans)
	for len(spans) > 0 {
		count := 0
		for size := 0; count < len(spans) && size < maxDeliveryBytes; count++ {
			size += spanBytes + len(spans[count].Resource) + len(spans[count].Content.Input) + len(spans[count].Content.Output)
		}
		if payload, err := new(ptrace.ProtoMarshaler).MarshalTraces(toTraces(spans[:count])); err != nil {
			n.countLoss(count, err)
		} else {
			n.lastDelivery++
			d := &delivery{narrator: n, tenant: who, key: deliveryKey(who, n.lastDelivery), payload: payload, spans: count}
			n.journal.Put(d.key, slices.Clip(payload))
			n.leavingBytes += int64(len(payload))
			deliveries = append(deliveries, d)
		}
		spans = spans[count:]
	}
	return deliveries
}

// Send gives the spans to the next consumer.
func (d *delivery) Send(ctx context.Context) error {
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(d.payload)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	return d.narrator.next.ConsumeTraces(tenant.Context(ctx, d.tenant), traces)
}

// Finish frees the spans' room, and their stored copy.
func (d *delivery) Finish(refusal error) {
	n := d.narrator
	if refusal != nil {
		n.countLoss(d.spans, refusal)
	}
	n.journal.Delete(d.key)
	n.mu.Lock()
	defer n.mu.Unlock()
	n.leavingBytes -= int64(len(d.payload))
}

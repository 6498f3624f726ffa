package agenttraceconnector

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/connector/agenttraceconnector/internal/metadata"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/lineage"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/journal"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/outbox"
	"github.com/spawnlink/otelcol-codex/internal/plumbing/tenant"
	"github.com/spawnlink/otelcol-codex/internal/story"
)

// tick is how often the stories are asked for spans.
const tick = 500 * time.Millisecond

var errFull = errors.New("max_held_mib is reached and the next consumer refuses")

// narrator is the state that the two input signals share.
type narrator struct {
	id       component.ID
	config   *Config
	options  story.Options
	maxBytes int64
	logger   *zap.Logger
	health   *health.Status
	metrics  *metadata.TelemetryBuilder
	next     consumer.Traces
	outbox   *outbox.Outbox[*delivery]
	// journal is nil with no storage.
	journal       *journal.Journal
	stop          context.CancelFunc
	ticker        sync.WaitGroup
	warnUnstamped sync.Once

	mu                       sync.Mutex
	stories                  map[lineage.Tenant]*story.Story
	storyBytes, leavingBytes int64
	lastDelivery             uint64
}

func newNarrator(set connector.Settings, config *Config, status *health.Status, next consumer.Traces) (*narrator, error) {
	metrics, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	n := &narrator{
		id: set.ID, config: config, maxBytes: config.MaxHeldMiB << 20, logger: set.Logger, metrics: metrics,
		health: status, next: next, outbox: outbox.New[*delivery](set.Logger, status), stop: func() {},
		stories: map[lineage.Tenant]*story.Story{},
	}
	n.options = story.Options{
		Settle: config.Settle, Timeout: config.TurnTimeout, Content: config.CaptureContent,
		OmitOnInvalid: config.FailOnError, Stored: config.Storage != nil, Notice: n.notice,
	}
	if parent, valid := story.ParseParent(config.Traceparent); valid {
		n.options.Parent = parent
	} else if config.Traceparent != "" {
		n.notice(story.InvalidParent, config.Traceparent)
	}
	return n, n.observeGauges()
}

// Start restores what is stored, and starts the clock.
func (n *narrator) Start(ctx context.Context, host component.Host) error {
	if err := n.restore(ctx, host); err != nil {
		return err
	}
	n.outbox.Start()
	var running context.Context
	running, n.stop = context.WithCancel(context.Background())
	n.ticker.Go(func() {
		ticker := time.NewTicker(tick)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				n.tellAll(running, (*story.Story).Tell)
			case <-running.Done():
				return
			}
		}
	})
	return nil
}

// Shutdown closes every open turn, unless storage keeps them for the next start.
func (n *narrator) Shutdown(ctx context.Context) error {
	n.stop()
	n.ticker.Wait()
	if n.tellAll(ctx, (*story.Story).Tell); !n.journal.Durable() {
		n.tellAll(ctx, (*story.Story).Finish)
	}
	stored, left := n.journal.Durable(), 0
	n.outbox.Drain(ctx, stored)
	for _, d := range n.outbox.Close() {
		left += d.spans
	}
	var err error
	if left > 0 && !stored {
		err = fmt.Errorf("%d agent spans were still undelivered at shutdown, and no storage keeps them", left)
		n.countLoss(left, err)
	}
	n.metrics.Shutdown()
	return errors.Join(err, n.journal.Close(ctx))
}

func (n *narrator) newEvents() *codex.Events {
	events := &codex.Events{User: n.config.UserID.fromEmail(), KeepResource: marshalResource}
	if n.config.CaptureContent {
		events.MaxContentChars = n.config.MaxContentChars
	}
	return events
}

func (n *narrator) consume(ctx context.Context, events *codex.Events) error {
	if len(events.List) == 0 {
		return nil
	}
	who, err := tenant.Keys(n.config.MetadataKeys).Of(ctx)
	if err != nil {
		return consumererror.NewPermanent(err)
	}
	if events.Unstamped {
		n.warnUnstamped.Do(func() {
			n.logger.Warn("Codex's records arrive with no lineage, so children may not appear under their spawn calls. " +
				"Put the spawn_link processor before agent_trace, in both the logs and the traces pipeline.")
		})
	}
	if err := n.makeRoom(ctx); err != nil {
		return err
	}
	n.mu.Lock()
	deliveries := n.edit(who, func(s *story.Story) []story.Span { return s.Add(time.Now(), events.List...) })
	n.mu.Unlock()
	n.send(ctx, deliveries)
	return nil
}

// edit changes a tenant's story, under the lock, and stages the effect. It
// returns deliveries, which must be committed before they are sent.
func (n *narrator) edit(who lineage.Tenant, change func(*story.Story) []story.Span) []*delivery {
	s := n.story(who)
	n.storyBytes -= s.Bytes()
	// The spans are staged first: a crash in between may repeat them, and never loses them.
	deliveries := n.pack(who, change(s))
	n.save(who, s)
	n.storyBytes += s.Bytes()
	if s.Bytes() == 0 {
		delete(n.stories, who)
	}
	return deliveries
}

func (n *narrator) story(who lineage.Tenant) *story.Story {
	if n.stories[who] == nil {
		n.stories[who] = story.New(n.options)
	}
	return n.stories[who]
}

func (n *narrator) tellAll(ctx context.Context, tell func(*story.Story, time.Time) []story.Span) {
	var deliveries []*delivery
	n.mu.Lock()
	for who := range n.stories {
		deliveries = append(deliveries, n.edit(who, func(s *story.Story) []story.Span { return tell(s, time.Now()) })...)
	}
	n.mu.Unlock()
	n.journal.Flush(ctx)
	n.send(ctx, deliveries)
}

func (n *narrator) send(ctx context.Context, deliveries []*delivery) {
	n.journal.Commit(ctx)
	for _, d := range deliveries {
		n.outbox.Add(d)
	}
}

func (n *narrator) held() (stories, leaving int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.storyBytes, n.leavingBytes
}

// makeRoom brings memory within the bound before a batch is added: by waiting
// for a next consumer that works, and then by closing sessions early.
func (n *narrator) makeRoom(ctx context.Context) error {
	for {
		stories, leaving := n.held()
		switch {
		case stories+leaving <= n.maxBytes:
			return nil
		case n.outbox.Advance(ctx):
		case ctx.Err() != nil:
			return ctx.Err()
		case leaving > n.maxBytes/2 && n.outbox.Failing():
			return errFull
		default:
			n.shed(ctx)
			return nil
		}
	}
}

// shed frees an eighth of the bound, so that it is not needed for every batch.
// The tenant that holds the most gives first.
func (n *narrator) shed(ctx context.Context) {
	var deliveries []*delivery
	n.mu.Lock()
	target := max(n.maxBytes-n.leavingBytes, n.maxBytes/2) - n.maxBytes/8
	for n.storyBytes > target {
		var largest lineage.Tenant
		var most int64
		for who, s := range n.stories {
			if s.Bytes() > most {
				largest, most = who, s.Bytes()
			}
		}
		keep := max(most-(n.storyBytes-target), most/2)
		deliveries = append(deliveries, n.edit(largest, func(s *story.Story) []story.Span { return s.Shed(time.Now(), keep) })...)
		if s := n.stories[largest]; s != nil && s.Bytes() >= most {
			break
		}
	}
	n.mu.Unlock()
	n.metrics.ConnectorAgentTraceOverflows.Add(ctx, 1)
	n.send(ctx, deliveries)
}

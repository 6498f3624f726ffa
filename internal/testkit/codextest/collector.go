package codextest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/testkit/capture"
)

// ErrDiscard is the answer by which a Backend accepts a request and does not keep it.
var ErrDiscard = errors.New("accepted and discarded")

// Backend is a next consumer of logs and traces that can be told to misbehave.
type Backend struct {
	mu       sync.Mutex
	answer   func(context.Context, capture.Request) error
	received []Received
}

// Received is a request that a Backend accepted.
type Received struct {
	capture.Request
	Client client.Info
}

// Answer sets the function that decides on later requests. With nil, all are accepted.
func (b *Backend) Answer(answer func(context.Context, capture.Request) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = answer
}

// Refuse answers later requests with an error, or accepts them if that is nil.
func (b *Backend) Refuse(err error) {
	b.Answer(func(context.Context, capture.Request) error { return err })
}

// Received returns what was accepted so far.
func (b *Backend) Received() []Received {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.received)
}

// Capabilities implements consumer.Logs and consumer.Traces.
func (*Backend) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// ConsumeLogs implements consumer.Logs.
func (b *Backend) ConsumeLogs(ctx context.Context, logs plog.Logs) error {
	return b.consume(ctx, capture.OfLogs(logs))
}

// ConsumeTraces implements consumer.Traces.
func (b *Backend) ConsumeTraces(ctx context.Context, traces ptrace.Traces) error {
	return b.consume(ctx, capture.OfTraces(traces))
}

func (b *Backend) consume(ctx context.Context, request capture.Request) error {
	b.mu.Lock()
	answer := b.answer
	b.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, request); errors.Is(err, ErrDiscard) {
			return nil
		} else if err != nil {
			return err
		}
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.received = append(b.received, Received{request, client.FromContext(ctx)})
	return nil
}

// Send gives a request to the consumer of its signal.
func Send(ctx context.Context, request capture.Request, logs consumer.Logs, traces consumer.Traces) error {
	if request.IsLogs() {
		return logs.ConsumeLogs(ctx, request.Logs)
	}
	return traces.ConsumeTraces(ctx, request.Traces)
}

// DiskID is the ID of a Disk as an extension.
var DiskID = component.MustNewID("disk")

// Disk is a storage extension for one component, its client, and a host that
// offers it. Unlike storagetest's, it can be copied as a crash would leave it,
// made to fail, and asked how often it was written.
type Disk struct {
	component.StartFunc
	component.ShutdownFunc
	mu      sync.Mutex
	entries map[string][]byte
	writes  int
	full    bool
}

// NewDisk returns a Disk with a copy of some entries.
func NewDisk(entries map[string][]byte) *Disk {
	d := &Disk{entries: map[string][]byte{}}
	maps.Copy(d.entries, entries)
	return d
}

// Entries returns a copy of what is stored.
func (d *Disk) Entries() map[string][]byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return maps.Clone(d.entries)
}

// Writes counts the batches that changed something.
func (d *Disk) Writes() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.writes
}

// SetFull makes every batch that sets a value fail, or work again.
func (d *Disk) SetFull(full bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.full = full
}

// GetExtensions implements component.Host.
func (d *Disk) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{DiskID: d}
}

// GetClient implements storage.Extension.
func (d *Disk) GetClient(context.Context, component.Kind, component.ID, string) (storage.Client, error) {
	return d, nil
}

// Get implements storage.Client.
func (d *Disk) Get(ctx context.Context, key string) ([]byte, error) {
	op := storage.GetOperation(key)
	err := d.Batch(ctx, op)
	return op.Value, err
}

// Set implements storage.Client.
func (d *Disk) Set(ctx context.Context, key string, value []byte) error {
	return d.Batch(ctx, storage.SetOperation(key, value))
}

// Delete implements storage.Client.
func (d *Disk) Delete(ctx context.Context, key string) error {
	return d.Batch(ctx, storage.DeleteOperation(key))
}

// Close implements storage.Client.
func (*Disk) Close(context.Context) error { return nil }

// Batch implements storage.Client.
func (d *Disk) Batch(_ context.Context, ops ...*storage.Operation) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.full && slices.ContainsFunc(ops, func(op *storage.Operation) bool { return op.Type == storage.Set }) {
		return storage.ErrStorageFull
	}
	if slices.ContainsFunc(ops, func(op *storage.Operation) bool { return op.Type != storage.Get }) {
		d.writes++
	}
	for _, op := range ops {
		switch op.Type {
		case storage.Get:
			op.Value = d.entries[op.Key]
		case storage.Set:
			d.entries[op.Key] = slices.Clone(op.Value)
		case storage.Delete:
			delete(d.entries, op.Key)
		}
	}
	return nil
}

// Walk implements storage.Walker, in an order that varies.
func (d *Disk) Walk(ctx context.Context, visit storage.WalkFunc) error {
	var all []*storage.Operation
	for key, value := range d.Entries() {
		ops, err := visit(key, value)
		if all = append(all, ops...); errors.Is(err, storage.SkipAll) {
			break
		} else if err != nil {
			return err
		}
	}
	return d.Batch(ctx, all...)
}

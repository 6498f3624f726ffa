package codextest

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/extension/xextension/storage"
)

// DiskID is the ID of a Disk as an extension.
var DiskID = component.MustNewID("disk")

// Disk is a storage extension for one component, its client, and a host that
// offers it. Unlike storagetest's, it can be copied as a crash would leave it,
// made to fail or hang, and asked how often it was written.
type Disk struct {
	component.StartFunc
	component.ShutdownFunc
	StatusLog
	mu      sync.Mutex
	entries map[string][]byte
	writes  int
	full    bool
	// resumed is open while the disk hangs.
	resumed chan struct{}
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

// Hang makes every batch wait until resume is called.
func (d *Disk) Hang() (resume func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	resumed := make(chan struct{})
	d.resumed = resumed
	return sync.OnceFunc(func() { close(resumed) })
}

// GetExtensions implements component.Host.
func (d *Disk) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{DiskID: d}
}

// Report implements componentstatus.Reporter. A nil Disk is a host with no storage.
func (d *Disk) Report(event *componentstatus.Event) {
	if d != nil {
		d.StatusLog.Report(event)
	}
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
	resumed := d.resumed
	d.mu.Unlock()
	if resumed != nil {
		<-resumed
	}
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
		all = append(all, ops...)
		if errors.Is(err, storage.SkipAll) {
			break
		} else if err != nil {
			return err
		}
	}
	return d.Batch(ctx, all...)
}

// StatusLog is a host that keeps the statuses that it is told.
type StatusLog struct {
	mu       sync.Mutex
	statuses []componentstatus.Status
}

// GetExtensions implements component.Host.
func (*StatusLog) GetExtensions() map[component.ID]component.Component { return nil }

// Report implements componentstatus.Reporter.
func (l *StatusLog) Report(event *componentstatus.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.statuses = append(l.statuses, event.Status())
}

// Statuses returns what was reported so far.
func (l *StatusLog) Statuses() []componentstatus.Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.statuses)
}

// TroubleAndRecovery is what an instance reports of one fault that passes.
var TroubleAndRecovery = []componentstatus.Status{componentstatus.StatusRecoverableError, componentstatus.StatusOK}

package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

// Options name a component's storage. The key "version", and keys that begin
// with "~log/", are the journal's own.
type Options struct {
	// Storage is nil when none is configured.
	Storage *component.ID
	Kind    component.Kind
	ID      component.ID
	// Version is that of the component's stored format.
	Version int
	// Upgrade turns all the intact entries of an older version into those of
	// Version, which replace them in one edit. An error stops start-up.
	Upgrade func(from int, entries map[string][]byte) (map[string][]byte, error)
	// MaxStateBytes is the component's bound on its state, all of which may
	// have to wait for a failing disk.
	MaxStateBytes int64
	Logger        *zap.Logger
	Health        *health.Status
	// Count is told of each fault.
	Count func(Fault)
}

// Loader gives the owner one of its stored entries. The value is valid only during the call.
type Loader func(key string, value []byte) error

// Open calls load for each intact entry, in no particular order. An entry that is damaged, or that load rejects,
// is counted and deleted. The Journal is nil if no storage is configured.
//
// Storage that cannot be read is an error: a component that ran without its state would count work twice.
// Storage that cannot be written, such as a full disk, is not.
func Open(ctx context.Context, host component.Host, options Options, load Loader) (*Journal, error) {
	if options.Storage == nil {
		return nil, nil
	}
	extension, ok := host.GetExtensions()[*options.Storage].(storage.Extension)
	if !ok {
		return nil, fmt.Errorf("storage: %q is not a storage extension listed under service::extensions", options.Storage)
	}
	client, err := extension.GetClient(ctx, options.Kind, options.ID, "")
	if err != nil {
		return nil, fmt.Errorf("storage: %q cannot be opened: %w", options.Storage, err)
	}
	j := &Journal{
		options: options,
		client:  client,
		trouble: options.Health.NewCondition(),
		pending: newPending(),
	}
	r := &restorer{Journal: j}
	if err := r.restore(ctx, load); err != nil {
		closeErr := client.Close(ctx)
		return nil, fmt.Errorf("storage: %w", errors.Join(err, closeErr))
	}
	if j.pending.isEmpty() {
		j.warmUp(ctx)
	}
	j.Flush(ctx)
	return j, nil
}

// warmUp writes the version again, so that no request has to wait for the first write, which is slower.
// If that fails, storage still has all of the state.
func (j *Journal) warmUp(ctx context.Context) {
	_ = unlessHung(func() error { return j.client.Set(ctx, versionKey, j.encodedVersion()) })
}

func (j *Journal) encodedVersion() []byte { return []byte(strconv.Itoa(j.options.Version)) }

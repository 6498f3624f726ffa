package journal

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"

	"github.com/spawnlink/otelcol-codex/internal/plumbing/health"
)

// Fault is a kind of trouble with storage.
type Fault string

// The faults.
const (
	Damaged Fault = "damaged_entry"
	Failed  Fault = "io"
	// Unstored is an answer to a request whose edits were not stored yet.
	Unstored Fault = "unstored"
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

// Loader takes back an entry; value is valid only during the call.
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
	j := &Journal{options: options, client: client, trouble: options.Health.NewCondition(), pending: newPending()}
	r := &restorer{Journal: j}
	if err := r.restore(ctx, load); err != nil {
		return nil, fmt.Errorf("storage: %w", errors.Join(err, client.Close(ctx)))
	}
	if len(j.pending.changes) == 0 {
		j.warmUp(ctx)
	}
	j.Flush(ctx)
	return j, nil
}

// warmUp writes the version again, so that the first write, which is slower, is no request's.
// If that fails, storage still has all of the state.
func (j *Journal) warmUp(ctx context.Context) {
	_ = unlessHung(func() error { return j.client.Set(ctx, versionKey, j.version()) })
}

func (j *Journal) version() []byte { return []byte(strconv.Itoa(j.options.Version)) }

// restorer reads a Journal that no other goroutine has yet. It writes nothing,
// so that a full disk can be read, and an error leaves the state intact.
type restorer struct {
	*Journal
	damaged int
}

func (r *restorer) restore(ctx context.Context, load Loader) error {
	if _, ok := r.client.(storage.Walker); !ok {
		return fmt.Errorf("%q cannot list its entries; use file_storage", r.options.Storage)
	}
	stored, err := r.client.Get(ctx, versionKey)
	if err != nil {
		return err
	}
	version, _ := strconv.Atoi(string(stored)) // a missing or damaged version is written anew
	if version > r.options.Version {
		return fmt.Errorf("the state in %q has format version %d, and this release reads up to %d; it was left intact: "+
			"run a newer release, or use another directory", r.options.Storage, version, r.options.Version)
	}
	if err := r.replayLog(ctx); err != nil {
		return err
	}
	if 0 < version && version < r.options.Version {
		if err := r.upgrade(ctx, version); err != nil {
			return err
		}
	}
	if err := r.walk(ctx, load); err != nil {
		return err
	}
	if r.damaged > 0 {
		r.options.Logger.Warn("Skipped damaged entries in storage.", zap.Int("entries", r.damaged))
	}
	if version != r.options.Version {
		r.pending.stage(change{key: versionKey, sealed: r.version()})
	}
	return nil
}

func (r *restorer) replayLog(ctx context.Context) error {
	ops := make([]*storage.Operation, maxLogEntries)
	for n := range ops {
		ops[n] = storage.GetOperation(logKey(n))
	}
	if err := r.client.Batch(ctx, ops...); err != nil {
		return err
	}
	for _, op := range ops {
		if op.Value == nil {
			continue
		}
		r.pending.stage(change{key: op.Key})
		changes, err := parseLogEntry(op.Value)
		if err != nil {
			r.countDamage()
		}
		for _, c := range changes {
			r.pending.stage(c)
		}
	}
	return nil
}

func (r *restorer) upgrade(ctx context.Context, from int) error {
	old := map[string][]byte{}
	err := r.walk(ctx, func(key string, value []byte) error {
		old[key] = slices.Clone(value)
		return nil
	})
	if err != nil {
		return err
	}
	for key := range old {
		r.pending.stage(change{key: key})
	}
	upgraded, err := r.options.Upgrade(from, old)
	if err != nil {
		return fmt.Errorf("the state in %q cannot be upgraded from format version %d, and was left intact: %w",
			r.options.Storage, from, err)
	}
	for key, value := range upgraded {
		r.pending.stage(change{key: key, sealed: Seal(value)})
	}
	return nil
}

// walk passes on the entries as they stand after the pending changes.
func (r *restorer) walk(ctx context.Context, load Loader) error {
	visit := func(key string, sealed []byte) {
		if value, intact := unseal(sealed); !intact || load(key, value) != nil {
			r.countDamage()
			r.pending.stage(change{key: key, cleanup: true})
		}
	}
	for _, c := range r.pending.all() {
		if c.sealed != nil {
			visit(c.key, c.sealed)
		}
	}
	return r.client.(storage.Walker).Walk(ctx, func(key string, sealed []byte) ([]*storage.Operation, error) {
		if _, changed := r.pending.changes[key]; !changed && key != versionKey && !strings.HasPrefix(key, logPrefix) {
			visit(key, sealed)
		}
		return nil, nil
	})
}

func (r *restorer) countDamage() {
	r.damaged++
	r.options.Count(Damaged)
}

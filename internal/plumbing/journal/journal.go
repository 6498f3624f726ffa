// Package journal keeps a component's state in a storage extension.
//
// Changes are staged in memory and written together, so a batch costs one write
// at most. Storage never stops the flow: while it fails, changes stay staged, up
// to a limit, and the component runs from memory. Every method of a nil Journal,
// which is what a component without storage has, does nothing.
package journal

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

const (
	versionKey = "version"
	// pause is how long a failing disk is left alone.
	pause = 5 * time.Second
	// maxStagedBytes bounds what waits for a failing disk.
	maxStagedBytes = 16 << 20
	// stagingOverhead is about what a staged change costs beyond its key and value.
	stagingOverhead = 128
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Fault is a kind of trouble with storage.
type Fault string

// The faults.
const (
	Damaged Fault = "damaged_entry"
	Failed  Fault = "io"
)

// Options name a component's storage.
type Options struct {
	// Storage is nil when none is configured.
	Storage *component.ID
	Kind    component.Kind
	ID      component.ID
	// Version is that of the component's stored format.
	Version int
	Logger  *zap.Logger
	// Count is told of each fault.
	Count func(Fault)
}

// Journal is safe for concurrent use.
type Journal struct {
	options Options
	client  storage.Client
	// writing keeps writes in order, and makes a commit wait for one under way
	// that may hold its changes.
	writing sync.Mutex

	mu sync.Mutex
	// staged has a nil value for a deletion.
	staged      map[string][]byte
	stagedBytes int
	hasPuts     bool
	// retryAt is set while storage fails.
	retryAt time.Time
	// incomplete is set for good once a change has been dropped.
	incomplete bool
}

// Open calls load for each intact entry, in no particular order; value is valid
// only during the call. An entry that is damaged, or that load rejects, is
// counted and deleted. The Journal is nil if there is no usable storage.
func Open(ctx context.Context, host component.Host, options Options, load func(key string, value []byte) error) (*Journal, error) {
	if options.Storage == nil {
		return nil, nil
	}
	extension, ok := host.GetExtensions()[*options.Storage].(storage.Extension)
	if !ok {
		return nil, fmt.Errorf("storage: %q is not a storage extension listed under service::extensions", options.Storage)
	}
	j := &Journal{options: options, staged: map[string][]byte{}}
	var err error
	if j.client, err = extension.GetClient(ctx, options.Kind, options.ID, ""); err == nil {
		if err = j.load(ctx, load); err == nil {
			return j, nil
		}
		err = errors.Join(err, j.client.Close(ctx))
	}
	if _, ok := errors.AsType[refusal](err); ok {
		return nil, fmt.Errorf("storage: %w", err)
	}
	options.Count(Failed)
	options.Logger.Warn("Storage cannot be opened. Running from memory: a restart will lose what is held.", zap.Error(err))
	return nil, nil
}

// refusal is a reason not to start, as opposed to a failing disk.
type refusal struct{ error }

func (j *Journal) load(ctx context.Context, load func(key string, value []byte) error) error {
	walker, ok := j.client.(storage.Walker)
	if !ok {
		return refusal{fmt.Errorf("%q cannot list its entries; use file_storage", j.options.Storage)}
	}
	stored, err := j.client.Get(ctx, versionKey)
	if err != nil {
		return err
	}
	version, _ := strconv.Atoi(string(stored)) // a missing or damaged version is written anew
	if version > j.options.Version {
		return refusal{fmt.Errorf("the state in %q has format version %d, and this release reads up to %d; it was left intact: run a newer release, or use another directory",
			j.options.Storage, version, j.options.Version)}
	}
	damaged := 0
	err = walker.Walk(ctx, func(key string, sealed []byte) ([]*storage.Operation, error) {
		if key == versionKey {
			return nil, nil
		}
		if value, intact := unseal(sealed); !intact || load(key, value) != nil {
			damaged++
			j.options.Count(Damaged)
			j.Delete(key)
		}
		return nil, nil
	})
	if damaged > 0 {
		j.options.Logger.Warn("Skipped damaged entries in storage.", zap.Int("entries", damaged))
	}
	if version != j.options.Version {
		j.stage(versionKey, []byte(strconv.Itoa(j.options.Version)))
		j.Flush(ctx)
	}
	return err
}

// Seal returns a value as it is stored: followed by its CRC-32C, big-endian.
func Seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, crc32.Checksum(value, castagnoli))
}

func unseal(sealed []byte) (value []byte, intact bool) {
	n := len(sealed) - crc32.Size
	if n < 0 {
		return nil, false
	}
	return sealed[:n], binary.BigEndian.Uint32(sealed[n:]) == crc32.Checksum(sealed[:n], castagnoli)
}

// Put stages an entry, and takes value over.
func (j *Journal) Put(key string, value []byte) {
	if j != nil {
		j.stage(key, Seal(value))
	}
}

// Delete stages a deletion, which goes with the next write.
func (j *Journal) Delete(key string) {
	if j != nil && key != "" {
		j.stage(key, nil)
	}
}

func (j *Journal) stage(key string, sealed []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.stageLocked(key, sealed)
}

func (j *Journal) stageLocked(key string, sealed []byte) {
	if old, ok := j.staged[key]; ok {
		j.stagedBytes -= len(key) + len(old) + stagingOverhead
		delete(j.staged, key)
	}
	size := len(key) + len(sealed) + stagingOverhead
	if !j.retryAt.IsZero() && j.stagedBytes+size > maxStagedBytes {
		j.incomplete = true
		return
	}
	j.staged[key] = sealed
	j.stagedBytes += size
	j.hasPuts = j.hasPuts || sealed != nil
}

// Commit returns once every entry put so far is stored, or storage has failed.
func (j *Journal) Commit(ctx context.Context) { j.write(ctx, false) }

// Flush is Commit, and also writes when there are only deletions.
func (j *Journal) Flush(ctx context.Context) { j.write(ctx, true) }

func (j *Journal) write(ctx context.Context, deletionsToo bool) {
	if j == nil {
		return
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	j.mu.Lock()
	if len(j.staged) == 0 || (!j.hasPuts && !deletionsToo) || time.Now().Before(j.retryAt) {
		j.mu.Unlock()
		return
	}
	changes := j.staged
	j.staged, j.stagedBytes, j.hasPuts = map[string][]byte{}, 0, false
	j.mu.Unlock()

	// The changes are other requests' too, so this one's end must not cancel them.
	ctx = context.WithoutCancel(ctx)
	err := j.client.Batch(ctx, operations(changes)...)
	if err != nil {
		// On a full disk, deletions alone may succeed and make room.
		deletions := maps.Clone(changes)
		maps.DeleteFunc(deletions, func(_ string, value []byte) bool { return value != nil })
		if len(deletions) > 0 && j.client.Batch(ctx, operations(deletions)...) == nil {
			maps.DeleteFunc(changes, func(_ string, value []byte) bool { return value == nil })
		}
	}
	j.conclude(changes, err)
}

func operations(changes map[string][]byte) []*storage.Operation {
	ops := make([]*storage.Operation, 0, len(changes))
	for key, value := range changes {
		if value == nil {
			ops = append(ops, storage.DeleteOperation(key))
		} else {
			ops = append(ops, storage.SetOperation(key, value))
		}
	}
	slices.SortFunc(ops, func(a, b *storage.Operation) int { return strings.Compare(a.Key, b.Key) })
	return ops
}

func (j *Journal) conclude(changes map[string][]byte, err error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	wasFailing := !j.retryAt.IsZero()
	if err == nil {
		if wasFailing {
			j.options.Logger.Info("Storage works again.")
		}
		j.retryAt = time.Time{}
		return
	}
	j.options.Count(Failed)
	if !wasFailing {
		j.options.Logger.Warn("Storage fails. Running from memory until it works again: a crash will lose what is held.", zap.Error(err))
	}
	j.retryAt = time.Now().Add(pause)
	for key, value := range changes {
		if _, newer := j.staged[key]; !newer {
			j.stageLocked(key, value)
		}
	}
}

// Durable reports whether all that was committed is on disk.
func (j *Journal) Durable() bool {
	if j == nil {
		return false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.retryAt.IsZero() && !j.incomplete
}

// Get returns the values of keys, staged or stored, with nil for one that is
// missing or damaged. It reports whether storage could be read.
func (j *Journal) Get(ctx context.Context, keys []string) (values [][]byte, ok bool) {
	ops := make([]*storage.Operation, len(keys))
	for i, key := range keys {
		ops[i] = storage.GetOperation(key)
	}
	j.writing.Lock()
	defer j.writing.Unlock()
	if ctx.Err() != nil {
		return nil, false
	}
	if err := j.client.Batch(ctx, ops...); err != nil {
		j.conclude(nil, err)
		return nil, false
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	values = make([][]byte, len(keys))
	for i, op := range ops {
		sealed, staged := j.staged[op.Key]
		if !staged {
			sealed = op.Value
		}
		if value, intact := unseal(sealed); intact {
			values[i] = value
		}
	}
	return values, true
}

// Close writes what is staged and releases the storage.
func (j *Journal) Close(ctx context.Context) error {
	if j == nil {
		return nil
	}
	j.mu.Lock()
	if !j.retryAt.IsZero() {
		j.retryAt = time.Now() // one last try, with no pause
	}
	j.mu.Unlock()
	j.Flush(ctx)
	return j.client.Close(ctx)
}

package journal

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.uber.org/zap"
)

// restorer reads a Journal that no other goroutine has yet, and so takes no lock. It stages changes but writes nothing,
// so that a full disk can be read, and an error leaves the state intact.
type restorer struct {
	*Journal
	damagedEntries int
}

// restore gives load the entries in the owner's present format.
func (r *restorer) restore(ctx context.Context, load Loader) error {
	if _, ok := r.client.(storage.Walker); !ok {
		return fmt.Errorf("%q cannot list its entries; use file_storage", r.options.Storage)
	}
	version, err := r.readVersion(ctx)
	if err != nil {
		return err
	}
	if version > r.options.Version {
		return fmt.Errorf("the state in %q has format version %d, and this release reads up to %d; it was left intact: "+
			"run a newer release, or use another directory", r.options.Storage, version, r.options.Version)
	}
	if err := r.replayOldLog(ctx); err != nil {
		return err
	}
	isOlderFormat := 0 < version && version < r.options.Version
	if isOlderFormat {
		if err := r.upgrade(ctx, version); err != nil {
			return err
		}
	}
	if err := r.loadEntries(ctx, load); err != nil {
		return err
	}
	if r.damagedEntries > 0 {
		r.options.Logger.Warn("Skipped damaged entries in storage.", zap.Int("entries", r.damagedEntries))
	}
	if version != r.options.Version {
		r.pending.stage(change{key: versionKey, stored: r.encodedVersion()})
	}
	return nil
}

// readVersion returns 0 if the version is missing or is no number. The entries are then taken to be of the present format.
func (r *restorer) readVersion(ctx context.Context) (int, error) {
	stored, err := r.client.Get(ctx, versionKey)
	if err != nil {
		return 0, err
	}
	version, _ := strconv.Atoi(string(stored))
	return version, nil
}

// upgrade stages the replacement of every entry by what Options.Upgrade makes of them.
func (r *restorer) upgrade(ctx context.Context, from int) error {
	old := map[string][]byte{}
	err := r.loadEntries(ctx, func(key string, value []byte) error {
		old[key] = slices.Clone(value)
		return nil
	})
	if err != nil {
		return err
	}
	for key := range old {
		r.pending.stage(deletion(key))
	}
	upgraded, err := r.options.Upgrade(from, old)
	if err != nil {
		return fmt.Errorf("the state in %q cannot be upgraded from format version %d, and was left intact: %w",
			r.options.Storage, from, err)
	}
	for key, value := range upgraded {
		r.pending.stage(put(key, value))
	}
	return nil
}

// loadEntries gives load the owner's entries as they stand after the pending changes.
func (r *restorer) loadEntries(ctx context.Context, load Loader) error {
	for _, c := range r.pending.all() {
		if !c.isDeletion() {
			r.loadEntry(c.key, c.stored, load)
		}
	}
	return r.client.(storage.Walker).Walk(ctx, func(key string, sealed []byte) ([]*storage.Operation, error) {
		_, isPending := r.pending.changes[key]
		if !isPending && !isReservedKey(key) {
			r.loadEntry(key, sealed, load)
		}
		return nil, nil
	})
}

// loadEntry stages the deletion of an entry that is damaged, or that load rejects.
func (r *restorer) loadEntry(key string, sealed []byte, load Loader) {
	value, isIntact := unseal(sealed)
	if isIntact && load(key, value) == nil {
		return
	}
	r.countDamage()
	r.pending.stage(cleanup(key))
}

func (r *restorer) countDamage() {
	r.damagedEntries++
	r.options.Count(Damaged)
}

// isReservedKey reports whether a key is the journal's own, and not the owner's.
func isReservedKey(key string) bool {
	return key == versionKey || strings.HasPrefix(key, oldLogPrefix)
}

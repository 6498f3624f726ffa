package history

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// This file decides which process indexes a long bundle.
//
// If the bundle has only transcripts, any process goes on from the checkpoint. What a builder knows of telemetry
// is too large to save. So a process that runs for long, such as the collector, keeps that tail in memory, and
// locks a file to say so. Other processes wait for its rows. The system frees the lock of a process that is killed.
// The lock only spares work: the index is right whoever writes it.

const (
	// keeperPoll is how often a keeper looks for records that another process has filed, and how often that process looks for the rows.
	keeperPoll = 50 * time.Millisecond
	// A keeper that does not answer, as after Ctrl-Z, is waited for about as long as it takes to do without it.
	minKeeperWait       = 2 * time.Second
	keeperWaitPerRecord = 10 * time.Microsecond
	// Some steps wait for details that never come, as after an interrupt. So a tail is updated a few times after its last record.
	lateInterval = 15 * time.Second
	lateTime     = 4 * lateInterval
	// idleTime is the time without a record after which a tail is given up.
	idleTime = 30 * time.Minute
	// maxAttempts is how often a tail's write may be overtaken before the bundle is indexed whole.
	maxAttempts = 3
)

// keeper has the tails that a process keeps in memory. The zero keeper keeps none.
//
// Invariants: kept is empty unless KeepUp is running, and all of its bundles are in the one database. mu guards every field.
type keeper struct {
	mu sync.Mutex
	// wake is nil unless KeepUp is running. It gets a value when a tail is added.
	wake     chan struct{}
	database *database
	kept     map[bundleID]*keptTail
}

type keptTail struct {
	tail
	// lock is nil if the bundle has no telemetry, or another process holds the lock.
	lock *flock.Flock
	// changed is when the bundle was last found to have new records.
	changed time.Time
}

// needsLateUpdate reports whether steps that wait for details may have become final with no new record.
func (k *keptTail) needsLateUpdate() bool {
	if k.reader == nil {
		return false
	}
	changedLately := time.Since(k.changed) < lateTime
	return changedLately && time.Since(k.reader.updated) > lateInterval
}

// KeepUp is for a process that runs for long. Until stop is called, it keeps the index up to date for each
// long session that it has once indexed, so that no other process has to read that session from its start.
func (s *Store) KeepUp(ctx context.Context) (stop func()) {
	k := &s.keeper
	wake := make(chan struct{}, 1)
	k.mu.Lock()
	k.wake = wake
	k.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() { s.keepLoop(ctx, wake) })
	return func() {
		cancel()
		worker.Wait()
		k.mu.Lock()
		defer k.mu.Unlock()
		k.wake = nil
		k.dropAll()
	}
}

// keepLoop polls while any tail is kept, and otherwise sleeps until it is woken.
func (s *Store) keepLoop(ctx context.Context, wake <-chan struct{}) {
	for ctx.Err() == nil {
		var poll <-chan time.Time
		if s.pollKept(ctx) {
			poll = time.After(keeperPoll)
		}
		select {
		case <-ctx.Done():
		case <-wake:
		case <-poll:
		}
	}
}

// pollKept indexes what is new in the kept bundles, and reports whether any is still kept. After a failure none is,
// so that no process waits in vain. The next query or upkeep meets the same failure, and reports it.
func (s *Store) pollKept(ctx context.Context) bool {
	k := &s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.kept) == 0 {
		return false
	}
	if !k.database.isAt(s.path) {
		k.dropAll()
		return false
	}
	if err := k.updateKept(ctx); err != nil {
		k.dropAll()
	}
	return len(k.kept) > 0
}

func (k *keeper) updateKept(ctx context.Context) error {
	staleness, err := k.readStaleness(ctx)
	if err != nil {
		return err
	}
	for bundle, kept := range k.kept {
		isStale, exists := staleness[bundle]
		isIdle := time.Since(kept.changed) > idleTime
		switch {
		case !exists || isIdle:
			k.drop(bundle)
		case kept.lock == nil:
			// No process waits for this tail, so the next query is soon enough.
		case isStale:
			kept.changed = time.Now()
			err = kept.update(ctx, k.database, bundle)
		case kept.needsLateUpdate():
			err = kept.update(ctx, k.database, bundle)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readStaleness tells for each kept bundle that still exists whether it has records that the index lacks.
func (k *keeper) readStaleness(ctx context.Context) (map[bundleID]bool, error) {
	staleness := map[bundleID]bool{}
	err := k.database.read(ctx, func(t *transaction) {
		kept := list(slices.Collect(maps.Keys(k.kept)))
		for scan := range t.rows(`SELECT id, indexed < records FROM bundle WHERE id IN (SELECT value FROM json_each(?))`, kept) {
			var bundle bundleID
			var isStale bool
			scan(&bundle, &isStale)
			staleness[bundle] = isStale
		}
	})
	return staleness, err
}

func (k *keeper) dropAll() {
	for bundle := range k.kept {
		k.drop(bundle)
	}
}

func (k *keeper) drop(bundle bundleID) {
	kept := k.kept[bundle]
	if kept != nil && kept.lock != nil {
		// A file that stays behind is empty, and means nothing without its lock.
		_ = kept.lock.Unlock()
		_ = os.Remove(kept.lock.Path())
	}
	delete(k.kept, bundle)
}

// switchTo gives up the tails of any other database.
func (k *keeper) switchTo(d *database) {
	if k.database == d {
		return
	}
	k.dropAll()
	k.database = d
	k.kept = map[bundleID]*keptTail{}
}

// indexLong indexes the records that a long bundle has now. It reports false if the caller must index the bundle whole.
// With an unhurried pace, it leaves the bundle to another process that keeps it.
func (d *database) indexLong(ctx context.Context, bundle bundleID, p pace) (done bool, err error) {
	k := cmp.Or(d.keeper, new(keeper))
	k.mu.Lock()
	defer k.mu.Unlock()
	k.switchTo(d)

	state, err := d.stateOf(ctx, bundle)
	if err != nil {
		return true, err
	}
	wanted := state.records
	for attempt := 0; !state.hasIndexed(wanted); attempt++ {
		if attempt == 0 && k.isKeptElsewhere(bundle, state) {
			if p != atOnce {
				return true, nil
			}
			state, err = d.awaitKeeper(ctx, bundle, wanted)
			if err != nil {
				return true, err
			}
			continue
		}
		next := k.tailFor(bundle, state)
		if next == nil || attempt > maxAttempts {
			return false, nil
		}
		if err := next.update(ctx, d, bundle); err != nil {
			return true, err
		}
		state, err = d.stateOf(ctx, bundle)
		if err != nil {
			return true, err
		}
	}
	return true, nil
}

// isKeptElsewhere reports whether another process can index the bundle for less than this one can.
func (k *keeper) isKeptElsewhere(bundle bundleID, state bundleState) bool {
	if !state.hasTelemetry {
		return false
	}
	kept := k.kept[bundle]
	isKeptHere := kept != nil && (kept.lock != nil || kept.canContinue(state))
	return !isKeptHere && k.database.isKept(bundle)
}

// tailFor returns the tail that is to index a bundle, or nil if the bundle is better indexed whole.
func (k *keeper) tailFor(bundle bundleID, state bundleState) *tail {
	isRunning := k.wake != nil
	isGrowing := state.indexed > 0 || time.Since(state.ended.time()) < idleTime
	switch {
	case isRunning && isGrowing:
		return k.keep(bundle, state)
	case state.hasTelemetry:
		// Such a tail leaves no checkpoint, so no process could go on with it.
		return nil
	}
	return new(tail)
}

// keep returns the bundle's tail in memory, which it adds if there is none.
func (k *keeper) keep(bundle bundleID, state bundleState) *tail {
	kept := k.kept[bundle]
	if kept == nil {
		kept = new(keptTail)
		k.kept[bundle] = kept
		notify(k.wake)
	}
	if kept.lock == nil && state.hasTelemetry {
		lock := flock.New(k.database.keeperLock(bundle))
		locked, _ := lock.TryLock() // The lock only spares work.
		if locked {
			kept.lock = lock
		}
	}
	kept.changed = time.Now()
	return &kept.tail
}

// isRunning reports whether the process keeps tails. The keeper may be nil.
func (k *keeper) isRunning() bool {
	if k == nil {
		return false
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.wake != nil
}

func (d *database) keeperLock(bundle bundleID) string { return fmt.Sprint(d.path, ".keeper-", bundle) }

// isKept reports whether some process holds the bundle's lock. It makes no file.
func (d *database) isKept(bundle bundleID) bool {
	if d.keeper == nil {
		return false // No other process can write this database.
	}
	lock := flock.New(d.keeperLock(bundle), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock() // Closing the file frees it anyway.
	return err == nil && !free
}

// awaitKeeper waits until the index has so many of the bundle's records, or the keeper is gone or too slow.
func (d *database) awaitKeeper(ctx context.Context, bundle bundleID, records int64) (bundleState, error) {
	deadline := time.Now().Add(minKeeperWait + time.Duration(records)*keeperWaitPerRecord)
	for {
		time.Sleep(keeperPoll)
		state, err := d.stateOf(ctx, bundle)
		if err != nil || state.hasIndexed(records) {
			return state, err
		}
		if !d.isKept(bundle) || time.Now().After(deadline) {
			return state, nil
		}
	}
}

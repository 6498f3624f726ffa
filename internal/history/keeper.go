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
// With transcripts alone any process does, from the checkpoint. What a builder knows of telemetry is too large to
// save, so a process that stays, such as the collector, keeps that tail in memory and holds a file's lock to say so.
// The others wait for it. The system frees the lock of one that is killed. The lock only spares work:
// the index is right whoever writes it.

const (
	// keeperPoll is how often a keeper looks for records that another process has filed, and how often that one looks for the rows.
	keeperPoll = 50 * time.Millisecond
	// A keeper that does not answer, as after Ctrl-Z, is waited for about as long as it takes to do without it.
	leastPatience     = 2 * time.Second
	patiencePerRecord = 10 * time.Microsecond
	// Some steps wait for details that never come, as after an interrupt. So a tail is updated a few times after its last record.
	lateInterval = 15 * time.Second
	lateTime     = 4 * lateInterval
	// restTime is the silence after which a tail is given up.
	restTime = 30 * time.Minute
	// maxAttempts is how often a tail's write may be overtaken before the bundle is indexed whole.
	maxAttempts = 3
)

// keeper has the tails that a process keeps in memory. The zero keeper keeps none.
type keeper struct {
	mu sync.Mutex
	// wake is nil unless the process stays. It gets a value when a tail is kept.
	wake     chan struct{}
	database *database
	kept     map[bundleID]*keptTail
}

type keptTail struct {
	tail
	// lock is nil if the bundle has no telemetry, or another process holds it.
	lock    *flock.Flock
	changed time.Time
}

// KeepUp is for a process that stays. Until stop, it keeps the index of the long sessions that it has once indexed
// up to date, so that no other process has to read those anew.
func (s *Store) KeepUp(ctx context.Context) (stop func()) {
	k := &s.keeper
	wake := make(chan struct{}, 1)
	k.mu.Lock()
	k.wake = wake
	k.mu.Unlock()

	ctx, cancel := context.WithCancel(ctx)
	var worker sync.WaitGroup
	worker.Go(func() {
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
	})
	return func() {
		cancel()
		worker.Wait()
		k.mu.Lock()
		defer k.mu.Unlock()
		k.wake = nil
		k.dropAll()
	}
}

// pollKept indexes what is new in the kept bundles, and reports whether any is left. After a failure none is, so
// that nobody waits in vain. The next query or upkeep meets the failure too, and reports it.
func (s *Store) pollKept(ctx context.Context) bool {
	k := &s.keeper
	k.mu.Lock()
	defer k.mu.Unlock()
	if len(k.kept) > 0 && (!k.database.isAt(s.path) || k.updateKept(ctx) != nil) {
		k.dropAll()
	}
	return len(k.kept) > 0
}

func (k *keeper) updateKept(ctx context.Context) error {
	isDue := map[bundleID]bool{}
	err := k.database.read(ctx, func(t *transaction) {
		kept := list(slices.Collect(maps.Keys(k.kept)))
		for scan := range t.rows(`SELECT id, indexed < records FROM bundle WHERE id IN (SELECT value FROM json_each(?))`, kept) {
			var bundle bundleID
			var due bool
			scan(&bundle, &due)
			isDue[bundle] = due
		}
	})
	for bundle, kept := range k.kept {
		due, exists := isDue[bundle]
		switch {
		case err != nil:
			return err
		case !exists || time.Since(kept.changed) > restTime:
			k.drop(bundle)
		case kept.lock == nil:
			// Nobody waits for it, so the next query is soon enough.
		case due:
			kept.changed = time.Now()
			err = kept.update(ctx, k.database, bundle)
		case kept.reader != nil && time.Since(kept.changed) < lateTime && time.Since(kept.reader.updated) > lateInterval:
			err = kept.update(ctx, k.database, bundle)
		}
	}
	return err
}

func (k *keeper) dropAll() {
	for bundle := range k.kept {
		k.drop(bundle)
	}
}

func (k *keeper) drop(bundle bundleID) {
	if kept := k.kept[bundle]; kept != nil && kept.lock != nil {
		// A file that stays behind is empty, and means nothing without its lock.
		_ = kept.lock.Unlock()
		_ = os.Remove(kept.lock.Path())
	}
	delete(k.kept, bundle)
}

// indexLong indexes the records that a long bundle has now. It reports false if that is to be done whole.
// With an unhurried pace, it leaves the bundle to a process that keeps it.
func (d *database) indexLong(ctx context.Context, bundle bundleID, p pace) (done bool, err error) {
	k := cmp.Or(d.keeper, new(keeper))
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.database != d {
		k.dropAll()
		k.database = d
		k.kept = map[bundleID]*keptTail{}
	}
	state, err := d.stateOf(ctx, bundle)
	wanted := state.records
	for attempt := 0; err == nil && !state.has(wanted); attempt++ {
		kept := k.kept[bundle]
		isOwn := kept != nil && (kept.lock != nil || kept.canGoOn(state))
		if attempt == 0 && state.hasTelemetry && !isOwn && d.isKept(bundle) {
			if p != atOnce {
				return true, nil
			}
			state, err = d.awaitKeeper(ctx, bundle, wanted)
			continue
		}
		next := k.tailFor(bundle, state)
		if next == nil || attempt > maxAttempts {
			return false, nil
		}
		if err = next.update(ctx, d, bundle); err == nil {
			state, err = d.stateOf(ctx, bundle)
		}
	}
	return true, err
}

// tailFor returns nil for a bundle with telemetry whose tail nobody would go on with.
func (k *keeper) tailFor(bundle bundleID, state bundleState) *tail {
	isGrowing := state.indexed > 0 || time.Since(state.ended.time()) < restTime
	if k.wake == nil || !isGrowing {
		if state.hasTelemetry {
			return nil
		}
		return new(tail)
	}
	kept := k.kept[bundle]
	if kept == nil {
		kept = new(keptTail)
		k.kept[bundle] = kept
		notify(k.wake)
	}
	if kept.lock == nil && state.hasTelemetry {
		lock := flock.New(k.database.keeperLock(bundle))
		if locked, _ := lock.TryLock(); locked {
			kept.lock = lock
		}
	}
	kept.changed = time.Now()
	return &kept.tail
}

// stays reports whether the process keeps tails.
func (k *keeper) stays() bool {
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
		return false // no other process can write this one
	}
	lock := flock.New(d.keeperLock(bundle), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Unlock() // Closing the file frees it anyway.
	return err == nil && !free
}

// awaitKeeper waits until the index has so many of the bundle's records, for as long as that can be hoped for.
func (d *database) awaitKeeper(ctx context.Context, bundle bundleID, records int64) (bundleState, error) {
	deadline := time.Now().Add(leastPatience + time.Duration(records)*patiencePerRecord)
	for {
		time.Sleep(keeperPoll)
		state, err := d.stateOf(ctx, bundle)
		if err != nil || state.has(records) || !d.isKept(bundle) || time.Now().After(deadline) {
			return state, err
		}
	}
}

func (d *database) stateOf(ctx context.Context, bundle bundleID) (state bundleState, err error) {
	err = d.read(ctx, func(t *transaction) { state = t.stateOf(bundle) })
	return state, err
}

// has reports whether the index has so many of the bundle's records, or the bundle is gone.
func (s bundleState) has(records int64) bool { return s.indexed >= min(records, s.records) }

// settle has the tails of telemetry that are at rest indexed once more, whole. A tail does not start again
// for a held span that only moves the ends of a turn, nor when a long turn's calls prove to be fuller in its other source.
func (d *database) settle(ctx context.Context) error {
	const atRest = `
		SELECT id FROM tail CROSS JOIN bundle ON id = tail.bundle
		WHERE indexed = records AND indexed_at < ? AND id NOT IN (SELECT bundle FROM checkpoint)`
	before := toMicros(time.Now().Add(-restTime))
	var found bool
	if err := d.read(ctx, func(t *transaction) { found = t.number(atRest, before) != 0 }); err != nil || !found {
		return err
	}
	return d.write(ctx, func(t *transaction) {
		for _, bundle := range column[bundleID](t, atRest, before) {
			t.exec(`UPDATE bundle SET indexed = 0, indexed_at = 0 WHERE id = ?`, bundle)
			_ = os.Remove(d.keeperLock(bundle)) // One that was killed leaves it.
		}
	})
}

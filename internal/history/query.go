package history

import (
	"cmp"
	"context"
)

// Every query first brings the history up to date, and then reads it in one transaction.

// query runs work once the index has all that was stored. It may run work more than once.
func (s *Store) query(ctx context.Context, work func(*transaction)) error {
	return s.queryAfter(ctx, func(d *database) error {
		if err := d.catchUp(ctx); err != nil {
			return err
		}
		if err := d.refresh(ctx, atOnce); err != nil {
			return err
		}
		return s.refreshExcerpts(ctx, d)
	}, work)
}

// queryAfter runs an update and then the work. If the update cannot be written, as on a full disk,
// it warns and lets the work read what there is. It may run both more than once.
func (s *Store) queryAfter(ctx context.Context, update func(*database) error, work func(*transaction)) error {
	return s.use(ctx, func(d *database) error {
		err := update(d)
		needsOtherDatabase := isDamage(err) || s.needsCopy(err)
		if needsOtherDatabase || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		isBehind := err != nil
		wasBehind := s.behind.Swap(isBehind)
		if isBehind && !wasBehind {
			s.warn("The latest records are left out, as the history cannot be written: " + err.Error())
		}
		return d.read(ctx, work)
	})
}

// queryRecords is query for work that does not use the index.
func (s *Store) queryRecords(ctx context.Context, work func(*transaction)) error {
	return s.queryAfter(ctx, func(d *database) error { return d.catchUp(ctx) }, work)
}

// Revision grows whenever the answer to a query may have changed.
type Revision int64

// Revision returns the present one. It is cheap enough to poll.
func (s *Store) Revision(ctx context.Context) (revision Revision, err error) {
	err = s.query(ctx, func(t *transaction) { revision = t.revision() })
	return revision, err
}

func (t *transaction) revision() Revision { return Revision(t.number(`SELECT revision FROM state`)) }

func (t *transaction) nextRevision() Revision {
	return Revision(t.number(`UPDATE state SET revision = revision + 1 RETURNING revision`))
}

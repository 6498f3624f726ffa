package history

import "context"

// Missing is Usage with no calls, and so quick. It has only what the total lacks, and the mark for that.
func (s *Store) Missing(ctx context.Context, query UsageQuery) (usage Usage, err error) {
	err = s.query(ctx, func(t *transaction) {
		usage = Usage{Unread: s.HasUnreadRecords()}
		usage.noteMissing(t, t.choose(query, s.scope(t)))
	})
	return usage, err
}

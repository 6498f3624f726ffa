package history

import (
	"context"
	"time"
)

// The inbox takes each export with one insert, so that its sender is answered soon. Any process files it later.

func (t *transaction) addToInbox(export batch, received time.Time) {
	t.exec(`INSERT INTO inbox VALUES (NULL, ?, ?, ?)`, toMicros(received), export.logs, export.spans)
}

// fileInbox files what is in the inbox now, and not what writers add meanwhile.
func (d *database) fileInbox(ctx context.Context) error {
	var waiting int64
	err := d.read(ctx, func(t *transaction) { waiting = t.number(`SELECT count(*) FROM inbox`) })
	if err != nil {
		return err
	}
	for waiting > 0 {
		var taken int64
		err := d.write(ctx, func(t *transaction) { taken = t.fileOldest() })
		// Nothing is taken if another process has filed the rest.
		if err != nil || taken == 0 {
			return err
		}
		waiting -= taken
	}
	return nil
}

// fileOldest files about a chunk's worth of the oldest exports, and returns their number.
func (t *transaction) fileOldest() (taken int64) {
	var all batch
	var last int64
	var received micros
	for scan := range t.rows(`SELECT id, received, logs, spans FROM inbox ORDER BY id`) {
		var export batch
		scan(&last, &received, &export.logs, &export.spans)
		all.add(export)
		taken++
		if all.size() >= chunkSize {
			break
		}
	}
	t.fileTelemetry(all)
	t.exec(`DELETE FROM inbox WHERE id <= ?`, last)
	t.exec(`UPDATE state SET heard = max(heard, ?), revision = revision + 1`, received)
	return taken
}

package journal

import (
	"context"
	"errors"
	"fmt"

	"github.com/klauspost/compress/snappy"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"google.golang.org/protobuf/encoding/protowire"
)

// Up to its version 3, agent_trace first wrote its changes to a log among its entries. Nothing writes that log today.
// This file reads what a crash of such a release left in it.
//
// The log's entries are under "~log/0000", "~log/0001" and so on, the oldest first. Each is compressed with Snappy and sealed.
// It holds, for each change, the key and the sealed value as strings of Protocol Buffers. A deletion's value is empty.
const (
	oldLogPrefix        = "~log/"
	maxOldLogEntries    = 1024
	maxOldLogEntryBytes = 4 << 20
)

var errDamaged = errors.New("damaged entry")

func oldLogKey(n int) string { return fmt.Sprintf("%s%04x", oldLogPrefix, n) }

// replayOldLog stages the changes in the log, and the deletion of the log itself.
func (r *restorer) replayOldLog(ctx context.Context) error {
	reads := make([]*storage.Operation, maxOldLogEntries)
	for n := range reads {
		reads[n] = storage.GetOperation(oldLogKey(n))
	}
	if err := r.client.Batch(ctx, reads...); err != nil {
		return err
	}
	for _, entry := range reads {
		if entry.Value == nil {
			continue
		}
		r.pending.stage(deletion(entry.Key))
		changes, err := parseOldLogEntry(entry.Value)
		if err != nil {
			r.countDamage()
			continue
		}
		for _, c := range changes {
			r.pending.stage(c)
		}
	}
	return nil
}

func parseOldLogEntry(sealed []byte) ([]change, error) {
	rest, err := decompressOldLogEntry(sealed)
	if err != nil {
		return nil, err
	}
	var changes []change
	for len(rest) > 0 {
		key, keyBytes := protowire.ConsumeString(rest)
		if keyBytes < 0 {
			return nil, protowire.ParseError(keyBytes)
		}
		rest = rest[keyBytes:]

		value, valueBytes := protowire.ConsumeBytes(rest)
		if valueBytes < 0 {
			return nil, protowire.ParseError(valueBytes)
		}
		rest = rest[valueBytes:]

		if len(value) == 0 {
			changes = append(changes, deletion(key))
		} else {
			changes = append(changes, change{key: key, stored: value})
		}
	}
	return changes, nil
}

func decompressOldLogEntry(sealed []byte) ([]byte, error) {
	compressed, isIntact := unseal(sealed)
	if !isIntact {
		return nil, errDamaged
	}
	size, err := snappy.DecodedLen(compressed)
	if err != nil || size > maxOldLogEntryBytes {
		return nil, errDamaged
	}
	return snappy.Decode(nil, compressed)
}

package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"google.golang.org/protobuf/encoding/protowire"
)

// This is version 2 of a log. Sizes are in bytes, and numbers are big-endian.
//
//	          ┌────────────────────────┬────────┬───────┬───────┬─────┬───────┐
//	log       │ "file_storage log 2\n" │ ID (8) │ entry │ entry │ ... │ zeros │
//	          └────────────────────────┴────────┴───────┴───────┴─────┴───────┘
//	          └──────────── header ─────────────┘
//
//	          ┌─────────────────────┬────────────────────────┬────────┬────────┬─────┐
//	entry     │ size of payload (8) │ CRC-32C of payload (4) │ change │ change │ ... │
//	          └─────────────────────┴────────────────────────┴────────┴────────┴─────┘
//	          └─────────────────── frame ────────────────────┴─────── payload ───────┘
//
//	          ┌─────┬───────────────────────────┬───────┐
//	change    │ key │ 1 to set, 0 to delete (1) │ value │
//	          └─────┴───────────────────────────┴───────┘
//
// The key and the value are strings of Protocol Buffers. A deletion's value is empty.
const (
	logMagic     = "file_storage log "
	logVersion   = 2
	version2Line = logMagic + "2\n"

	idBytes          = 8
	payloadSizeBytes = 8
	frameBytes       = payloadSizeBytes + crc32.Size

	deleteMark byte = 0
	setMark    byte = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// logID ties a log to its receipt, since the two cannot be renamed at one moment.
type logID uint64

func marshalHeader(id logID) []byte {
	return binary.BigEndian.AppendUint64([]byte(version2Line), uint64(id))
}

// cutHeader returns a log's ID and what follows its header. It reports whether there is a header of any known version.
func cutHeader(log []byte) (id logID, entries []byte, hasHeader bool) {
	rest, isVersion2 := bytes.CutPrefix(log, []byte(version2Line))
	if !isVersion2 || len(rest) < idBytes {
		return cutVersion1Header(log)
	}
	return logID(binary.BigEndian.Uint64(rest)), rest[idBytes:], true
}

// marshalEntry returns the entry of a batch. It leaves out the reads.
func marshalEntry(ops []*storage.Operation) []byte {
	const maxChangeOverhead = 2*binary.MaxVarintLen32 + 1
	size := frameBytes
	for _, op := range ops {
		size += len(op.Key) + len(op.Value) + maxChangeOverhead
	}
	entry := make([]byte, frameBytes, size)
	for _, op := range ops {
		switch op.Type {
		case storage.Set:
			entry = appendChange(entry, op.Key, setMark, op.Value)
		case storage.Delete:
			entry = appendChange(entry, op.Key, deleteMark, nil)
		}
	}
	payload := entry[frameBytes:]
	binary.BigEndian.PutUint64(entry, uint64(len(payload)))
	binary.BigEndian.PutUint32(entry[payloadSizeBytes:], crc32.Checksum(payload, castagnoli))
	return entry
}

func appendChange(entry []byte, key string, mark byte, value []byte) []byte {
	entry = protowire.AppendString(entry, key)
	entry = append(entry, mark)
	return protowire.AppendBytes(entry, value)
}

// parseEntry returns the payload of the first of some entries, and reports whether that entry is whole.
func parseEntry(entries []byte) (payload []byte, isWhole bool) {
	if len(entries) < frameBytes {
		return nil, false
	}
	size := binary.BigEndian.Uint64(entries)
	checksum := binary.BigEndian.Uint32(entries[payloadSizeBytes:])
	rest := entries[frameBytes:]
	// A size of 0 is the start of the zeros at the end of the log.
	if size == 0 || size > uint64(len(rest)) {
		return nil, false
	}
	payload = rest[:size]
	return payload, checksum == crc32.Checksum(payload, castagnoli)
}

// applyPayload adds the changes of an entry. The values stay parts of payload, which must not change afterwards.
func (c changes) applyPayload(payload []byte) {
	for len(payload) > 0 {
		key, keyBytes := protowire.ConsumeString(payload)
		if keyBytes < 0 || keyBytes == len(payload) {
			return
		}
		mark := payload[keyBytes]
		payload = payload[keyBytes+1:]

		value, valueBytes := protowire.ConsumeBytes(payload)
		if valueBytes < 0 {
			return
		}
		payload = payload[valueBytes:]

		if mark == deleteMark {
			value = nil
		}
		c[key] = value
	}
}

// applyOperations adds the writes of a batch just as a log would have them:
// each value is a copy, and one that is set to nil is empty and not deleted.
func (c changes) applyOperations(ops ...*storage.Operation) {
	entry := marshalEntry(ops)
	c.applyPayload(entry[frameBytes:])
}

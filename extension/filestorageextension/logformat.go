package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"google.golang.org/protobuf/encoding/protowire"
)

// A log is a line with its version, its ID in 8 bytes, its entries, and zeros. Version 1 has no ID.
// An entry is the length of its payload in 8 bytes and the payload's CRC-32C in 4. All of these are big-endian.
// The payload has, for each change, the key as a string of Protocol Buffers,
// the byte 1 or, for a deletion, 0, and the value as such a string.
const (
	logMagic     = "file_storage log "
	logVersion   = 2
	version1Line = logMagic + "1\n"
	version2Line = logMagic + "2\n"
	idBytes      = 8
	frameBytes   = 8 + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// logID ties a log to its receipt, since the two cannot be renamed at one moment.
type logID uint64

func marshalHeader(id logID) []byte {
	return binary.BigEndian.AppendUint64([]byte(version2Line), uint64(id))
}

func cutHeader(log []byte) (id logID, entries []byte, isLog bool) {
	rest, isVersion2 := bytes.CutPrefix(log, []byte(version2Line))
	if isVersion2 && len(rest) >= idBytes {
		return logID(binary.BigEndian.Uint64(rest)), rest[idBytes:], true
	}
	rest, isVersion1 := bytes.CutPrefix(log, []byte(version1Line))
	return 0, rest, isVersion1
}

// parseEntry returns the payload of the first of some entries.
func parseEntry(entries []byte) (payload []byte, isWhole bool) {
	if len(entries) < frameBytes {
		return nil, false
	}
	size := binary.BigEndian.Uint64(entries)
	if size == 0 || size > uint64(len(entries)-frameBytes) {
		return nil, false
	}
	payload = entries[frameBytes:][:size]
	return payload, binary.BigEndian.Uint32(entries[8:]) == crc32.Checksum(payload, castagnoli)
}

// changes has the latest value of each key, which is nil after a deletion.
type changes map[string][]byte

func (c changes) operations() []*storage.Operation {
	ops := make([]*storage.Operation, 0, len(c))
	for _, key := range slices.Sorted(maps.Keys(c)) {
		if c[key] == nil {
			ops = append(ops, storage.DeleteOperation(key))
		} else {
			ops = append(ops, storage.SetOperation(key, c[key]))
		}
	}
	return ops
}

// bytes is the size of the values.
func (c changes) bytes() (sum int) {
	for _, value := range c {
		sum += len(value)
	}
	return sum
}

// marshalEntry leaves out the reads.
func marshalEntry(ops []*storage.Operation) []byte {
	size := frameBytes
	for _, op := range ops {
		size += len(op.Key) + len(op.Value) + 2*binary.MaxVarintLen32 + 1
	}
	entry := make([]byte, frameBytes, size)
	for _, op := range ops {
		switch op.Type {
		case storage.Set:
			entry = protowire.AppendBytes(append(protowire.AppendString(entry, op.Key), 1), op.Value)
		case storage.Delete:
			entry = protowire.AppendBytes(append(protowire.AppendString(entry, op.Key), 0), nil)
		}
	}
	binary.BigEndian.PutUint64(entry, uint64(len(entry)-frameBytes))
	binary.BigEndian.PutUint32(entry[8:], crc32.Checksum(entry[frameBytes:], castagnoli))
	return entry
}

// apply takes what follows an entry's frame, and keeps a hold on it.
func (c changes) apply(payload []byte) {
	for len(payload) > 0 {
		key, n := protowire.ConsumeString(payload)
		if n < 0 || n == len(payload) {
			return
		}
		value, m := protowire.ConsumeBytes(payload[n+1:])
		if m < 0 {
			return
		}
		if payload[n] == 0 {
			value = nil
		}
		c[key] = value
		payload = payload[n+1+m:]
	}
}

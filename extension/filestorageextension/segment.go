package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"slices"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"google.golang.org/protobuf/encoding/protowire"
)

// A log is its header, its entries, and zeros. An entry is the length of its payload in 8 bytes and the payload's
// CRC-32C in 4, both big-endian. The payload has, for each change, the key as a string of Protocol Buffers,
// the byte 1 or, for a deletion, 0, and the value as such a string.
const (
	logMagic   = "file_storage log "
	logHeader  = logMagic + "1\n"
	frameBytes = 8 + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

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
		if c[key] = value; payload[n] == 0 {
			c[key] = nil
		}
		payload = payload[n+1+m:]
	}
}

// replay applies a log up to the first entry that is not whole, which a crash leaves at its end. It reports how many bytes follow that.
func (c changes) replay(path string) (unread int, err error) {
	log, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	log, isKnown := bytes.CutPrefix(log, []byte(logHeader))
	if !isKnown && len(log) >= len(logHeader) && bytes.HasPrefix(log, []byte(logMagic)) {
		return 0, fmt.Errorf("%s was written by a newer release, and is left intact", path)
	}
	for isKnown && len(log) > frameBytes {
		size, rest := binary.BigEndian.Uint64(log), log[frameBytes:]
		if size == 0 || size > uint64(len(rest)) || binary.BigEndian.Uint32(log[8:]) != crc32.Checksum(rest[:size], castagnoli) {
			break
		}
		c.apply(rest[:size])
		log = rest[size:]
	}
	return len(bytes.TrimRight(log, "\x00")), err
}

// segment is a log that is being written, with the changes that it holds.
type segment struct {
	file *os.File
	// size is that of its entries, and room that of the file.
	size, room int64
	changes    changes
}

func createSegment(path string) (*segment, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	s := &segment{file: file, changes: changes{}}
	if err := s.write([]byte(logHeader)); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return s, nil
}

// growthBytes of zeros are written ahead, because a sync is much cheaper if the file has not grown.
const growthBytes = 256 << 10

var zeros [growthBytes]byte

func (s *segment) write(data []byte) error {
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		s.room = s.size
		return errors.Join(err, s.file.Truncate(s.size)) // A part of an entry would end the replay.
	}
	if s.size += int64(len(data)); s.size > s.room {
		n, _ := s.file.WriteAt(zeros[:], s.size) // A disk that is full says so at the next entry.
		s.room = s.size + int64(n)
	}
	return nil
}

func (s *segment) append(entry []byte) error {
	err := s.write(entry)
	if err == nil {
		s.changes.apply(entry[frameBytes:])
	}
	return err
}

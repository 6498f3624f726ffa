package journal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/klauspost/compress/snappy"
	"google.golang.org/protobuf/encoding/protowire"
)

const (
	versionKey = "version"
	logPrefix  = "~log/"
	// The log is folded into the entries' own keys at either limit.
	maxLogEntries = 1024
	maxLogBytes   = 4 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged entry")
)

// Seal returns a value as it is stored: followed by its CRC-32C, big-endian.
func Seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(value, crc32.Checksum(value, castagnoli))
}

func unseal(sealed []byte) (value []byte, intact bool) {
	n := len(sealed) - crc32.Size
	if n < 0 {
		return nil, false
	}
	return sealed[:n], binary.BigEndian.Uint32(sealed[n:]) == crc32.Checksum(sealed[:n], castagnoli)
}

// logExtent is the size of the write-ahead log, whose entries are numbered from 0.
type logExtent struct {
	entries int
	// bytes is the size of the changes in memory, where they stay until they are folded.
	bytes int64
	// mustFold bars the next write from the log.
	mustFold bool
}

func (l logExtent) with(changes []change) logExtent {
	l.entries++
	for _, c := range changes {
		l.bytes += c.size()
	}
	return l
}

func (l logExtent) fits() bool {
	return !l.mustFold && l.entries <= maxLogEntries && l.bytes <= maxLogBytes
}

func logKey(n int) string { return fmt.Sprintf("%s%04x", logPrefix, n) }

// marshalLogEntry writes each key and sealed value after its length. A deletion's value is empty.
func marshalLogEntry(changes []change) []byte {
	var plain []byte
	for _, c := range changes {
		plain = protowire.AppendBytes(protowire.AppendString(plain, c.key), c.sealed)
	}
	return Seal(snappy.Encode(nil, plain))
}

func parseLogEntry(sealed []byte) (changes []change, err error) {
	compressed, intact := unseal(sealed)
	if size, err := snappy.DecodedLen(compressed); !intact || err != nil || size > maxLogBytes {
		return nil, errDamaged
	}
	plain, err := snappy.Decode(nil, compressed)
	if err != nil {
		return nil, err
	}
	for len(plain) > 0 {
		key, n := protowire.ConsumeString(plain)
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		value, m := protowire.ConsumeBytes(plain[n:])
		if m < 0 {
			return nil, protowire.ParseError(m)
		}
		if len(value) == 0 {
			value = nil
		}
		changes, plain = append(changes, change{key: key, sealed: value}), plain[n+m:]
	}
	return changes, nil
}

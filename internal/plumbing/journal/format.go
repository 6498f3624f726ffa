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
	// Up to its version 3, agent_trace first wrote changes to a log of its own, within these limits.
	logPrefix     = "~log/"
	maxLogEntries = 1024
	maxLogBytes   = 4 << 20
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("damaged entry")
)

// Seal returns a copy of a value as it is stored: followed by its CRC-32C, big-endian.
func Seal(value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(value)+crc32.Size), value...), crc32.Checksum(value, castagnoli))
}

func unseal(sealed []byte) (value []byte, intact bool) {
	n := len(sealed) - crc32.Size
	if n < 0 {
		return nil, false
	}
	return sealed[:n], binary.BigEndian.Uint32(sealed[n:]) == crc32.Checksum(sealed[:n], castagnoli)
}

func logKey(n int) string { return fmt.Sprintf("%s%04x", logPrefix, n) }

// parseLogEntry reads each key and sealed value after its length. A deletion's value is empty.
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

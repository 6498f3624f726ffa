package journal

import (
	"encoding/binary"
	"hash/crc32"
)

// versionKey has the version of the owner's format. Its value is the only one that is not sealed.
const versionKey = "version"

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Seal returns a copy of a value as it is stored: followed by its CRC-32C, big-endian.
func Seal(value []byte) []byte {
	sealed := make([]byte, 0, len(value)+crc32.Size)
	sealed = append(sealed, value...)
	return binary.BigEndian.AppendUint32(sealed, crc32.Checksum(value, castagnoli))
}

// unseal returns the part of sealed that is the value, and reports whether the checksum matches.
func unseal(sealed []byte) (value []byte, isIntact bool) {
	size := len(sealed) - crc32.Size
	if size < 0 {
		return nil, false
	}
	value = sealed[:size]
	checksum := binary.BigEndian.Uint32(sealed[size:])
	return value, checksum == crc32.Checksum(value, castagnoli)
}

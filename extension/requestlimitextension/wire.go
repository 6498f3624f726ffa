package requestlimitextension

import (
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// cutField reads the first field of a message. The value is empty unless it has a length. The size is 0 if the field is malformed.
func cutField(data []byte) (number protowire.Number, wire protowire.Type, value []byte, size int) {
	// Nearly every field has a tag of one byte, and then eight or a length of one byte.
	if tag := data[0]; tag >= 1<<3 && tag < 0x80 && len(data) > 1 {
		number, wire = protowire.DecodeTag(uint64(tag))
		switch {
		case wire == protowire.BytesType && data[1] < 0x80 && 2+int(data[1]) <= len(data):
			return number, wire, data[2 : 2+int(data[1])], 2 + int(data[1])
		case wire == protowire.Fixed64Type && len(data) > 8:
			return number, wire, nil, 1 + 8
		}
	}
	number, wire, n := protowire.ConsumeTag(data)
	if n < 0 || wire == protowire.StartGroupType {
		return 0, 0, nil, 0
	}
	if wire == protowire.BytesType {
		value, size = protowire.ConsumeBytes(data[n:])
	} else {
		size = protowire.ConsumeFieldValue(number, wire, data[n:])
	}
	if size < 0 {
		return 0, 0, nil, 0
	}
	return number, wire, value, n + size
}

// fieldsOf stops at one that is malformed.
func fieldsOf(data []byte) iter.Seq2[protowire.Number, []byte] {
	return func(yield func(protowire.Number, []byte) bool) {
		for rest := data; len(rest) > 0; {
			number, _, value, size := cutField(rest)
			rest = rest[size:]
			if size == 0 || !yield(number, value) {
				return
			}
		}
	}
}

// setLength shortens the length after a tag, and keeps its width: a varint may have leading zeros.
func setLength(header []byte, length int) {
	_, _, tag := protowire.ConsumeTag(header)
	for i := tag; i < len(header); i++ {
		header[i] = byte(length) | 0x80
		length >>= 7
	}
	header[len(header)-1] &= 0x7f
}

// plainKey returns the key of an attribute that is valid and has a short text or a number, as nearly all have.
// It returns nil for any other.
func plainKey(pair []byte) []byte {
	const (
		keyTag    = 1<<3 | 2
		valueTag  = 2<<3 | 2
		textTag   = 1<<3 | 2
		intTag    = 3 << 3
		doubleTag = 4<<3 | 1
	)
	if len(pair) < 7 || len(pair) >= 0x80 {
		return nil
	}
	// Encoders differ in which of the two they write first.
	first := 2 + int(pair[1])
	if first+2 > len(pair) || first+2+int(pair[first+1]) != len(pair) {
		return nil
	}
	key := pair[2:first]
	value := pair[first+2:]
	if pair[0] == valueTag && pair[first] == keyTag {
		key, value = value, key
	} else if pair[0] != keyTag || pair[first] != valueTag {
		return nil
	}
	switch {
	case len(value) < 2:
	case value[0] == textTag && int(value[1]) == len(value)-2, value[0] == doubleTag && len(value) == 1+8:
		return key
	case value[0] == intTag:
		if _, n := protowire.ConsumeVarint(value[1:]); n == len(value)-1 {
			return key
		}
	}
	return nil
}

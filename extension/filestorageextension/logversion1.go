package filestorageextension

import (
	"bytes"
	"encoding/binary"
	"errors"
)

// Nothing writes version 1 of a log today. This file has what it takes to read one that a crash of an earlier release left.
// Its entries are those of version 2, but its header is this line alone, with no ID, and it has no receipt.
const version1Line = logMagic + "1\n"

// cutVersion1Header gives every log the ID 0.
func cutVersion1Header(log []byte) (id logID, entries []byte, hasHeader bool) {
	entries, hasHeader = bytes.CutPrefix(log, []byte(version1Line))
	return 0, entries, hasHeader
}

// checkWithoutReceipts returns a damageError if anything follows an entry that is not whole, in that entry's log or in the next.
// A torn write is always the last, and with no receipt nothing else tells it from damage.
func checkWithoutReceipts(log storedLog, followsTornLog bool) error {
	hasEntriesAfterTornLog := followsTornLog && len(log.payloads) > 0
	if hasEntriesAfterTornLog || !fitsInOneEntry(log.tail) {
		return damageError{errors.New("a log goes on after an entry that is not whole")}
	}
	return nil
}

// fitsInOneEntry reports whether the tail of a log is no longer than the entry whose frame it begins with.
func fitsInOneEntry(tail []byte) bool {
	if len(tail) <= frameBytes {
		return true
	}
	payloadSize := binary.BigEndian.Uint64(tail)
	return uint64(len(tail)-frameBytes) <= payloadSize
}

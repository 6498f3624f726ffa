package filestorageextension

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
)

// This is the file of a receipt. Sizes are in bytes, and numbers are big-endian.
//
//	┌───────────────────┬─────────────────────┬─────────────────────┐
//	│ ID of the log (8) │ size of the log (8) │ CRC-32C of both (4) │
//	└───────────────────┴─────────────────────┴─────────────────────┘
const (
	receiptFieldBytes = idBytes + 8
	receiptBytes      = receiptFieldBytes + crc32.Size
)

// receipt says how much of a log is stored for good. The log cannot show that itself: one whose end
// is zeroed or cut off looks like one that ended there. A flaw within the size is damage, and a flaw
// beyond the size is a torn write.
//
// Each log has its receipt in a file beside it, which is never synced and so costs a batch no wait for the disk.
// With fsync, a power cut can leave an earlier receipt or a blank one, which claims too little and never too much.
// Without fsync, a receipt can also claim entries that the disk never got. They are lost, which rightly counts as damage.
type receipt struct {
	log  logID
	size int64
}

func (r receipt) marshal() []byte {
	content := make([]byte, 0, receiptBytes)
	content = binary.BigEndian.AppendUint64(content, uint64(r.log))
	content = binary.BigEndian.AppendUint64(content, uint64(r.size))
	return binary.BigEndian.AppendUint32(content, crc32.Checksum(content, castagnoli))
}

// parseReceipt returns the zero receipt, which claims nothing, for content that is not whole.
func parseReceipt(content []byte) receipt {
	if len(content) != receiptBytes {
		return receipt{}
	}
	fields := content[:receiptFieldBytes]
	checksum := binary.BigEndian.Uint32(content[receiptFieldBytes:])
	if checksum != crc32.Checksum(fields, castagnoli) {
		return receipt{}
	}
	return receipt{
		log:  logID(binary.BigEndian.Uint64(fields)),
		size: int64(binary.BigEndian.Uint64(fields[idBytes:])),
	}
}

// readReceipts returns a receipt for each file of one that a database has.
func readReceipts(databasePath string) ([]receipt, error) {
	var receipts []receipt
	for _, logPath := range logPaths(databasePath) {
		content, err := os.ReadFile(logPath + receiptSuffix)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, err
		}
		receipts = append(receipts, parseReceipt(content))
	}
	return receipts, nil
}

func removeReceipts(databasePath string) error {
	oldErr := remove(databasePath + oldLogSuffix + receiptSuffix)
	currentErr := remove(databasePath + logSuffix + receiptSuffix)
	return errors.Join(oldErr, currentErr)
}

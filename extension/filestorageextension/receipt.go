package filestorageextension

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
)

const (
	receiptSuffix = ".receipt"
	receiptBytes  = 8 + 8 + crc32.Size
)

// receipt says how much of a log is stored for good. The log cannot show that itself: one whose end
// is zeroed or cut off looks like one that ended there. A flaw within that size is damage, and a flaw
// beyond it is a write that a crash cut off.
//
// Each log has its receipt in a file beside it, which is never synced and so costs a batch no wait for the disk.
// With fsync, a power cut can leave an earlier receipt or a blank one, which claims too little and never too much.
// Without fsync it can also claim entries that the disk never got. Those are lost, and that is rightly taken for damage.
// The file has both fields and their CRC-32C, big-endian.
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
	if len(content) != receiptBytes || binary.BigEndian.Uint32(content[16:]) != crc32.Checksum(content[:16], castagnoli) {
		return receipt{}
	}
	return receipt{log: logID(binary.BigEndian.Uint64(content)), size: int64(binary.BigEndian.Uint64(content[8:]))}
}

// readReceipts returns those of a database's logs.
func readReceipts(path string) ([]receipt, error) {
	var receipts []receipt
	for _, log := range logPaths(path) {
		content, err := os.ReadFile(log + receiptSuffix)
		if unlessMissing(err) != nil {
			return nil, err
		}
		if err == nil {
			receipts = append(receipts, parseReceipt(content))
		}
	}
	return receipts, nil
}

func removeReceipts(path string) error {
	return errors.Join(remove(path+oldLogSuffix+receiptSuffix), remove(path+logSuffix+receiptSuffix))
}

package filestorageextension

import (
	"errors"
	"math/rand/v2"
	"os"
)

// growthBytes of zeros are written ahead, because a sync is much cheaper if the file has not grown.
const growthBytes = 256 << 10

var zeros [growthBytes]byte

// segment is a log that is being written, with its receipt and the changes that it holds.
type segment struct {
	id            logID
	file, receipt *os.File
	// size is where its entries end, and room is the size of the file.
	size, room int64
	changes    changes
}

// createSegment returns nil if the files cannot be made.
func createSegment(path string) *segment {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	s := &segment{id: logID(rand.Uint64()), changes: changes{}}
	var receiptErr, fileErr error
	s.receipt, receiptErr = os.OpenFile(path+receiptSuffix, flags, 0o600)
	s.file, fileErr = os.OpenFile(path, flags, 0o600)
	// The first receipt claims nothing. It takes its room on the disk before the log's zeros do.
	if errors.Join(receiptErr, fileErr) != nil || s.vouch(0) != nil || s.write(marshalHeader(s.id)) != nil {
		s.close()
		return nil
	}
	return s
}

func (s *segment) write(data []byte) error {
	if _, err := s.file.WriteAt(data, s.size); err != nil {
		s.room = s.size
		return errors.Join(err, s.file.Truncate(s.size)) // A part of an entry would end the replay.
	}
	s.size += int64(len(data))
	if s.size > s.room {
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

// vouch writes in the receipt that the log is stored for good up to a size. It may run beside the other methods.
func (s *segment) vouch(size int64) error {
	_, err := s.receipt.WriteAt(receipt{s.id, size}.marshal(), 0)
	return err
}

// close has nothing to report: all was written, and a file may be closed already or never have been opened.
func (s *segment) close() {
	_ = s.file.Close()
	_ = s.receipt.Close()
}

// removeLog removes the receipt first, because a receipt without its log means that the log is lost.
func removeLog(path string) error {
	if err := remove(path + receiptSuffix); err != nil {
		return err
	}
	return remove(path)
}

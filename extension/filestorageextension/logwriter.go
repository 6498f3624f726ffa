package filestorageextension

import (
	"errors"
	"math/rand/v2"
	"os"
)

// growthBytes of zeros are written ahead, because a sync is much cheaper if the file has not grown.
const growthBytes = 256 << 10

var zeros [growthBytes]byte

// logWriter is a log that is being written, with its receipt. The lock of its loggedClient guards it.
//
// Invariants:
//   - Up to size, the file has the header and whole entries. From there to fileSize it has zeros.
//   - changes is what those entries come to, with any deletions that loggedClient.makeRoom has added.
//   - The receipt never claims more than size.
type logWriter struct {
	id          logID
	file        *os.File
	receiptFile *os.File
	size        int64
	fileSize    int64
	changes     changes
}

// createLog makes an empty log with its receipt. It returns nil if the files cannot be made.
func createLog(path string) *logWriter {
	w := &logWriter{id: logID(rand.Uint64()), changes: changes{}}
	if err := w.createFiles(path); err != nil {
		w.close()
		return nil
	}
	return w
}

func (w *logWriter) createFiles(path string) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_TRUNC
	var receiptErr, fileErr error
	w.receiptFile, receiptErr = os.OpenFile(path+receiptSuffix, flags, 0o600)
	w.file, fileErr = os.OpenFile(path, flags, 0o600)
	if err := errors.Join(receiptErr, fileErr); err != nil {
		return err
	}
	// The first receipt claims nothing. It takes its room on the disk before the log's zeros do.
	if err := w.writeReceipt(0); err != nil {
		return err
	}
	return w.write(marshalHeader(w.id))
}

// append adds an entry, which must not change afterwards.
func (w *logWriter) append(entry []byte) error {
	if err := w.write(entry); err != nil {
		return err
	}
	w.changes.applyPayload(entry[frameBytes:])
	return nil
}

// write adds all of data to the file, or none of it.
func (w *logWriter) write(data []byte) error {
	if _, err := w.file.WriteAt(data, w.size); err != nil {
		// A part of an entry would end the replay.
		w.fileSize = w.size
		return errors.Join(err, w.file.Truncate(w.size))
	}
	w.size += int64(len(data))
	if w.size > w.fileSize {
		zeroBytes, _ := w.file.WriteAt(zeros[:], w.size) // A disk that is full says so at the next entry.
		w.fileSize = w.size + int64(zeroBytes)
	}
	return nil
}

// writeReceipt claims that the log is stored for good up to a size. Unlike the other methods, it needs no lock.
func (w *logWriter) writeReceipt(size int64) error {
	content := receipt{log: w.id, size: size}.marshal()
	_, err := w.receiptFile.WriteAt(content, 0)
	return err
}

// close has nothing to report: all was written, and a file may be closed already or never have been opened.
func (w *logWriter) close() {
	_ = w.file.Close()
	_ = w.receiptFile.Close()
}

// removeLog removes the receipt first, because a receipt without its log means that the log is lost.
func removeLog(path string) error {
	if err := remove(path + receiptSuffix); err != nil {
		return err
	}
	return remove(path)
}

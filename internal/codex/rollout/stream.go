package rollout

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
)

const (
	// BufferBytes is the size of buffer with which most lines are read in place.
	BufferBytes = 256 << 10
	// pieceBytes is how much is read at a time.
	pieceBytes = 32 << 20
	// maxLineBytes is how much is kept of a line. A longer one loses its middle.
	maxLineBytes = 8 << 20
	// padding is what editors and crashes leave around a line.
	padding = " \t\r\n\x00\ufeff"
)

// recordStart begins every line, and cannot be inside a string.
var recordStart = []byte(`{"timestamp":"`)

// Read takes the next few megabytes of lines, and returns how many bytes that
// was. The error is io.EOF after the last line. One that is still being written is left.
func (r *Reader) Read(text *bufio.Reader) (taken int64, err error) {
	return r.readUpTo(text, pieceBytes)
}

func (r *Reader) readUpTo(text *bufio.Reader, limit int64) (taken int64, err error) {
	for err == nil && taken < limit {
		var next []byte
		next, err = text.ReadSlice('\n')
		size := len(next)
		if errors.Is(err, bufio.ErrBufferFull) {
			for r.long = append(r.long[:0], next...); errors.Is(err, bufio.ErrBufferFull); size += len(next) {
				if len(r.long) >= maxLineBytes {
					r.long = append(r.long[:maxLineBytes-2*len(next)], next...)
				}
				next, err = text.ReadSlice('\n')
				r.long = append(r.long, next...)
			}
			next = r.long
		}
		if next = bytes.Trim(next, padding); err == nil || json.Valid(next) {
			r.readJoined(next)
			taken += int64(size)
		}
	}
	return taken, err
}

// readJoined finds the record that Codex has appended to a torn one. An object within a record is never its end.
func (r *Reader) readJoined(text []byte) {
	if len(text) == 0 {
		return
	}
	if bytes.Contains(text[1:], recordStart) {
		if last := bytes.LastIndex(text, recordStart); json.Valid(text[last:]) {
			r.Line(bytes.Trim(text[:last], padding))
			text = text[last:]
		}
	}
	r.Line(text)
}

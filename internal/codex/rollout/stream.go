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
	// padding is what editors leave around a line.
	padding = " \t\r\n\ufeff"
)

// recordStart begins every line, and cannot be inside a string.
var recordStart = []byte(`{"timestamp":"`)

// Read takes the next few megabytes of lines, and returns how many bytes that
// was. The error is io.EOF after the last line. One that is still being written is left.
func (r *Reader) Read(text *bufio.Reader) (taken int64, err error) {
	return r.readUpTo(text, pieceBytes)
}

func (r *Reader) readUpTo(text *bufio.Reader, limit int64) (taken int64, err error) {
	r.damagedLines = nil
	r.endsInTornLine = false
	for err == nil && taken < limit {
		var next []byte
		var size int64
		next, size, err = r.nextLine(text)
		next = bytes.Trim(next, padding)
		if err != nil && !json.Valid(next) {
			r.endsInTornLine = len(next) > 0
			break
		}
		r.lineIsDamaged = false
		if bytes.IndexByte(next, 0) < 0 {
			r.readJoined(next)
		} else {
			r.readAroundZeros(next)
		}
		if r.lineIsDamaged && len(r.damagedLines) < maxDamagedLines {
			r.damagedLines = append(r.damagedLines, Span{Offset: taken, Length: size})
		}
		taken += size
	}
	return taken, err
}

// nextLine returns a line, which is valid until the next call, and its size in the file.
func (r *Reader) nextLine(text *bufio.Reader) (whole []byte, size int64, err error) {
	next, err := text.ReadSlice('\n')
	size = int64(len(next))
	if !errors.Is(err, bufio.ErrBufferFull) {
		return next, size, err
	}
	r.long = append(r.long[:0], next...)
	hasZeros := false
	for errors.Is(err, bufio.ErrBufferFull) {
		if len(r.long) >= maxLineBytes {
			middle := maxLineBytes - 2*len(next)
			hasZeros = hasZeros || bytes.IndexByte(r.long[middle:], 0) >= 0
			r.long = append(r.long[:middle], next...)
			if hasZeros {
				r.long[middle] = 0 // The middle goes, but not the sign of damage.
			}
		}
		next, err = text.ReadSlice('\n')
		r.long = append(r.long, next...)
		size += int64(len(next))
	}
	return r.long, size, err
}

// readAroundZeros takes the whole records beside a run of zeros. A crash or a bad disk leaves those in place of any number of lines.
func (r *Reader) readAroundZeros(text []byte) {
	before := text[:bytes.IndexByte(text, 0)]
	after := text[bytes.LastIndexByte(text, 0)+1:]
	if json.Valid(before) {
		r.Line(before)
	}
	r.noteLostLines()
	if bytes.HasPrefix(after, recordStart) && json.Valid(after) {
		r.Line(after)
	}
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

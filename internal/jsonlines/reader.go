// Package jsonlines splits a file into JSON documents, as programs write it and
// as users save it: compressed, in UTF-16, joined or pretty-printed. It goes on
// after damage, and what damage means is for its caller to decide.
package jsonlines

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// separators include the byte-order mark, which joining files leaves between documents.
	separators = " \t\r\n\ufeff"
	headBytes  = 512
	// maxZstdWindow is what the zstd command accepts.
	maxZstdWindow = 128 << 20
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	zstdMagic = []byte{0x28, 0xb5, 0x2f, 0xfd}
	newline   = []byte{'\n'}
)

// Document is one JSON value, or a damaged part of one line.
type Document struct {
	// Text stays valid after later reads.
	Text []byte
	// Line is the one on which the text starts.
	Line int
	// Damage says why the text is not JSON. It is ErrCut if only its end is missing.
	Damage error
}

// Checkpoint is the end of a line in the decoded text, with the checksum of all before it.
type Checkpoint struct {
	Offset int64
	CRC    uint32
}

// Reader holds one line in memory, or the lines of one document.
type Reader struct {
	lines *bufio.Scanner
	limit int
	head  []byte
	// pending is read and not yet returned. It starts on line.
	pending []byte
	line    int
	// read follows the last whole line that was read, and returned the last of which nothing is pending.
	read, returned Checkpoint
	// err is why there are no more lines.
	err error
}

// Decode returns the text of a file in UTF-8, unpacked if it is in gzip or zstd.
func Decode(file io.Reader) (text io.Reader, err error) {
	raw := bufio.NewReaderSize(file, 64<<10)
	// The error of a Peek comes again with the next read.
	switch magic, _ := raw.Peek(len(zstdMagic)); {
	case bytes.HasPrefix(magic, gzipMagic):
		text, err = gzip.NewReader(raw)
	case bytes.Equal(magic, zstdMagic):
		text, err = zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
	default:
		text = raw
	}
	if err != nil {
		return nil, fmt.Errorf("damaged gzip data: %w", err)
	}
	return transform.NewReader(text, unicode.BOMOverride(transform.Nop)), nil
}

// NewReader reads what Decode returns. It fails at a line or a document of more than limit bytes.
func NewReader(decoded io.Reader, limit int) *Reader {
	text := bufio.NewReader(decoded)
	head, _ := text.Peek(headBytes)
	r := &Reader{lines: bufio.NewScanner(text), limit: limit, head: bytes.Clone(head), line: 1}
	r.lines.Buffer(nil, limit)
	r.lines.Split(linesWithEnds)
	return r
}

// Head returns the first bytes of the decoded text, by which to name a file that is not JSON.
func (r *Reader) Head() []byte { return r.head }

// Checkpoint returns where a later Reader can resume. A last line with no end lies after it.
func (r *Reader) Checkpoint() Checkpoint { return r.returned }

// Resume skips to a checkpoint. It reports false if the text before it is not what it was.
func (r *Reader) Resume(at Checkpoint) bool {
	for r.read.Offset < at.Offset && r.readLine() {
		r.take(len(r.pending))
	}
	return r.returned == at
}

// Next returns io.EOF after the last document. With any other error, only the Line of the result is set.
func (r *Reader) Next() (Document, error) {
	for r.take(0); len(r.pending) == 0; r.take(0) {
		if !r.readLine() {
			return Document{Line: r.line}, r.err
		}
	}
	document := Document{Line: r.line}
	end, err := r.documentEnd()
	if errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(r.err, io.EOF) && bytes.Contains(r.pending, newline) {
		return document, r.err // the fault is the stream's, and not the document's
	}
	if err != nil {
		end, document.Damage = diagnose(r.pending, r.line, err)
	}
	document.Text = bytes.TrimRight(r.take(end), separators)
	return document, nil
}

// documentEnd reads as many more lines as the first pending document takes.
func (r *Reader) documentEnd() (int, error) {
	// Nearly every line is one document, which is quicker to check than to decode.
	if json.Valid(r.pending) {
		return len(r.pending), nil
	}
	decoder := json.NewDecoder(&lookahead{reader: r})
	err := decoder.Decode(new(json.RawMessage))
	return int(decoder.InputOffset()), err
}

// take returns the first n pending bytes, and drops the separators after them.
func (r *Reader) take(n int) []byte {
	taken := r.pending[:n:n]
	rest := bytes.TrimLeft(r.pending[n:], separators)
	r.line += bytes.Count(r.pending[:len(r.pending)-len(rest)], newline)
	r.pending = rest
	if len(rest) == 0 {
		r.returned = r.read
	}
	return taken
}

// readLine adds a line to what is pending, or sets err.
func (r *Reader) readLine() bool {
	if r.err != nil {
		return false
	}
	more := r.lines.Scan()
	line := r.lines.Bytes()
	switch err := r.lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong), len(r.pending)+len(line) > r.limit:
		r.err = fmt.Errorf("a JSON document is larger than the limit of %d MiB; write one export request on each line", r.limit>>20)
	case more:
		r.pending = append(r.pending, line...)
		if bytes.HasSuffix(line, newline) {
			r.read = Checkpoint{r.read.Offset + int64(len(line)), crc32.Update(r.read.CRC, crc32.IEEETable, line)}
		}
	case errors.Is(err, io.ErrUnexpectedEOF):
		r.err = errors.New("the compressed data is cut off")
	default:
		r.err = cmp.Or(err, io.EOF)
	}
	return r.err == nil
}

func linesWithEnds(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexByte(data, '\n') + 1
	if atEOF {
		end = cmp.Or(end, len(data))
	}
	if end == 0 {
		return 0, nil, nil
	}
	return end, data[:end], nil
}

// lookahead reads the pending text and the lines after it, and leaves all of it pending.
type lookahead struct {
	reader *Reader
	offset int
}

func (l *lookahead) Read(p []byte) (int, error) {
	if l.offset == len(l.reader.pending) && !l.reader.readLine() {
		return 0, io.EOF
	}
	n := copy(p, l.reader.pending[l.offset:])
	l.offset += n
	return n, nil
}

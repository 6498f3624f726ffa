package input

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxDocumentBytes equals the largest request that the built-in collector accepts.
const maxDocumentBytes = 256 << 20

const (
	jsonSpace     = " \t\r\n"
	byteOrderMark = "\ufeff"
)

var (
	gzipMagic = []byte{0x1f, 0x8b}
	newline   = []byte{'\n'}

	errUnfinishedLine = errors.New("the last line is cut off")
	errTooLarge       = errors.New("a JSON document is larger than the limit")
)

// damageError says where a file stops making sense.
type damageError struct {
	line  int
	cause error
	// format is set when the file is recognisably something other than JSON.
	format kind
}

func (e *damageError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }
func (e *damageError) Unwrap() error { return e.cause }

// documents splits a stream into JSON documents, however they are laid out in lines.
type documents struct {
	text    *meter
	decoder *json.Decoder
}

type document struct {
	text json.RawMessage
	// line is the one on which the text starts.
	line int
}

func newDocuments(stream io.Reader, limit int64) (*documents, error) {
	buffered := bufio.NewReaderSize(stream, 64<<10)
	stream = buffered
	// An error here comes again with the next read.
	if magic, _ := buffered.Peek(len(gzipMagic)); bytes.Equal(magic, gzipMagic) {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, fmt.Errorf("damaged gzip data: %w", err)
		}
		stream = unpacked
	}
	text := &meter{reader: transform.NewReader(stream, unicode.BOMOverride(transform.Nop)), limit: limit}
	return &documents{text: text, decoder: json.NewDecoder(text)}, nil
}

// next returns io.EOF after the last document, and otherwise fails with a *damageError.
func (d *documents) next() (document, error) {
	d.text.documentStart = d.decoder.InputOffset()
	var text json.RawMessage
	err := d.decoder.Decode(&text)
	for err != nil && d.skipMarkByte() {
		err = d.decoder.Decode(&text)
	}
	if errors.Is(err, io.EOF) {
		return document{}, err
	} else if err != nil {
		return document{}, d.diagnose(err)
	}
	return document{text: text, line: d.lineOf(d.unread()) - bytes.Count(text, newline)}, nil
}

// skipMarkByte steps over the byte-order mark that joining files leaves between
// documents, a byte at a time because a read may end within it.
func (d *documents) skipMarkByte() bool {
	rest := bytes.TrimLeft(d.unread(), jsonSpace)
	if len(rest) == 0 || strings.IndexByte(byteOrderMark, rest[0]) < 0 {
		return false
	}
	d.text.restartWith(rest[1:])
	d.decoder = json.NewDecoder(d.text)
	return true
}

func (d *documents) unread() []byte {
	rest, _ := io.ReadAll(d.decoder.Buffered()) // reads from memory
	return rest
}

// lineOf returns the line on which the tail of the text read so far starts.
func (d *documents) lineOf(tail []byte) int {
	return 1 + d.text.newlines - bytes.Count(tail, newline)
}

func (d *documents) diagnose(err error) *damageError {
	unread := d.unread()
	broken := bytes.TrimLeft(unread, jsonSpace)
	damage := &damageError{line: d.lineOf(broken)}
	if d.text.documentStart == 0 {
		damage.format = sniffFormat(unread)
	}
	switch {
	case errors.Is(err, errTooLarge):
		damage.cause = fmt.Errorf("%w of %d MiB; write one export request on each line", err, d.text.limit>>20)
	case errors.Is(d.text.failure, io.ErrUnexpectedEOF):
		damage.cause = errors.New("the gzip data is cut off")
	case d.text.failure != nil:
		damage.cause = d.text.failure
	case !errors.Is(err, io.ErrUnexpectedEOF):
		damage.cause = d.syntaxError(broken, err)
	case bytes.Contains(broken, newline):
		damage.cause = errors.New("the JSON document that starts here never ends")
	default:
		damage.cause = errUnfinishedLine
	}
	return damage
}

// syntaxError adds the place of the fault, which may be lines below the
// document's start. The decoder's own offset is not relative to any document.
func (d *documents) syntaxError(broken []byte, err error) error {
	syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(broken, new(json.RawMessage)))
	if !ok || syntax.Offset < 1 {
		return err
	}
	before, fault := broken[:syntax.Offset-1], broken[syntax.Offset-1:]
	switch {
	case bytes.Contains(before, newline):
		return fmt.Errorf("the JSON document that starts here breaks on line %d: %w", d.lineOf(fault), err)
	case fault[0] == '\n' || fault[0] == '\r':
		return errors.New("the line ends in the middle of its JSON")
	default:
		return fmt.Errorf("not valid JSON: %w", err)
	}
}

// meter counts lines, and stops a document that grows past the limit.
type meter struct {
	reader                     io.Reader
	limit, read, documentStart int64
	newlines                   int
	// failure is the reader's own error, which the decoder's can look like.
	failure error
}

// restartWith takes back text that was read, for a decoder that counts from 0.
func (m *meter) restartWith(text []byte) {
	m.reader = io.MultiReader(bytes.NewReader(text), m.reader)
	m.read, m.documentStart = 0, 0
	m.newlines -= bytes.Count(text, newline)
}

func (m *meter) Read(p []byte) (int, error) {
	room := m.documentStart + m.limit - m.read
	if room <= 0 {
		return 0, errTooLarge
	}
	n, err := m.reader.Read(p[:min(int64(len(p)), room)])
	m.read += int64(n)
	m.newlines += bytes.Count(p[:n], newline)
	if err != nil && !errors.Is(err, io.EOF) {
		m.failure = err
	}
	return n, err
}

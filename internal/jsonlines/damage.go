package jsonlines

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
)

// ErrCut is the damage of a last line with no end, or of an OTLP request that
// stops short anywhere. On a full disk the file exporter writes part of a
// request, and later the next one on the same line.
var ErrCut = errors.New("the line is cut off")

var (
	// requestStart cannot match inside a JSON string, where its quotes would be escaped.
	requestStart = regexp.MustCompile(`\{"resource(Logs|Spans)":`)
	requestHint  = []byte(`{"resource`)
)

// diagnose explains why a text, which starts on a line, did not decode. The
// damage ends with that line, or where another request starts on it.
func diagnose(text []byte, line int, err error) (end int, damage error) {
	first, _, ended := bytes.Cut(text, newline)
	isRequest := bytes.HasPrefix(first, requestHint)
	if !isRequest && !ended && errors.Is(err, io.ErrUnexpectedEOF) {
		return len(first), ErrCut
	}
	if next := requestStart.FindIndex(first[1:]); next != nil {
		first = first[:1+next[0]]
	}
	syntax, isSyntax := errors.AsType[*json.SyntaxError](err)
	switch {
	case isRequest && lacksOnlyItsEnd(bytes.TrimRight(first, "\r")):
		return len(first), ErrCut
	case !isSyntax:
		return len(first), errors.New("the JSON document that starts here never ends")
	}
	switch before, fault := text[:syntax.Offset-1], text[syntax.Offset-1]; {
	case bytes.Contains(before, newline):
		return len(first), fmt.Errorf("the JSON document that starts here breaks on line %d: %w", line+bytes.Count(before, newline), err)
	case fault == '\n' || fault == '\r':
		return len(first), errors.New("the line ends in the middle of its JSON")
	default:
		return len(first), fmt.Errorf("not valid JSON: %w", err)
	}
}

func lacksOnlyItsEnd(text []byte) bool {
	return errors.Is(json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage)), io.ErrUnexpectedEOF)
}

// WholeRecords returns an OTLP request of the records that are whole in a damaged one, or nil if there are none.
func (d Document) WholeRecords() []byte {
	const (
		recordsOpen  = `{[{[{[`
		recordsClose = `]}]}]}`
	)
	var open []byte
	var end int64
	tokens := json.NewDecoder(bytes.NewReader(d.Text))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch delimiter, _ := token.(json.Delim); delimiter {
		case '{', '[':
			open = append(open, byte(delimiter))
		case '}', ']':
			open = open[:len(open)-1]
			if string(open) == recordsOpen {
				end = tokens.InputOffset()
			}
		}
	}
	if end == 0 {
		return nil
	}
	return append(d.Text[:end:end], recordsClose...)
}

package history

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// jsonLines gathers the records in a file exporter's lines. On a full disk that
// exporter wrote part of a request, and later the next one on the same line.
type jsonLines struct {
	batch
	broken int
	// cut has the requests that were cut off, and not written again whole.
	cut []cutRequest
}

type cutRequest struct {
	text []byte
	keys []key
}

func (j *jsonLines) lost() (keys []key) {
	for _, request := range j.cut {
		keys = append(keys, request.keys...)
	}
	return keys
}

// How a request begins. Inside a JSON string these quotes would be escaped.
var (
	opening      = []byte(`{"resource`)
	logsOpening  = []byte(`{"resourceLogs":`)
	spansOpening = []byte(`{"resourceSpans":`)
)

func (j *jsonLines) add(line []byte) {
	whole := true
	for rest := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); len(rest) > 0; {
		end := nextRequest(rest)
		whole = j.addRequest(rest[:end]) && whole
		rest = rest[end:]
	}
	if !whole {
		j.broken++
	}
}

// nextRequest returns where the second request begins, or the text's length.
func nextRequest(text []byte) int {
	for at := 1; ; at++ {
		found := bytes.Index(text[at:], opening)
		if found < 0 {
			return len(text)
		}
		if at += found; bytes.HasPrefix(text[at:], logsOpening) || bytes.HasPrefix(text[at:], spansOpening) {
			return at
		}
	}
}

// addRequest reports whether the request was whole.
func (j *jsonLines) addRequest(text []byte) bool {
	if all, ok := parseRequest(text); ok {
		j.batch.add(all.redact())
		j.cut = slices.DeleteFunc(j.cut, func(request cutRequest) bool { return bytes.HasPrefix(text, request.text) })
		return true
	}
	if first, ok := parseRequest(closeAfterLastRecord(text)); ok {
		j.cut = append(j.cut, cutRequest{bytes.Clone(text), slices.Collect(first.keys())})
		j.batch.add(first.redact())
	}
	return false
}

func parseRequest(text []byte) (parsed records, ok bool) {
	parsed = newRecords()
	var err error
	switch {
	case bytes.HasPrefix(text, logsOpening):
		parsed.logs, err = new(plog.JSONUnmarshaler).UnmarshalLogs(text)
	case bytes.HasPrefix(text, spansOpening):
		parsed.spans, err = new(ptrace.JSONUnmarshaler).UnmarshalTraces(text)
	default:
		return parsed, false
	}
	return parsed, err == nil
}

// closeAfterLastRecord makes a request of the whole records in one that is cut off.
func closeAfterLastRecord(text []byte) []byte {
	const recordsOpen, recordsClose = `{[{[{[`, `]}]}]}`
	var open []byte
	var end int64
	tokens := json.NewDecoder(bytes.NewReader(text))
	for token, err := tokens.Token(); err == nil; token, err = tokens.Token() {
		switch delimiter, _ := token.(json.Delim); delimiter {
		case '{', '[':
			open = append(open, byte(delimiter))
		case '}', ']':
			if open = open[:len(open)-1]; string(open) == recordsOpen {
				end = tokens.InputOffset()
			}
		}
	}
	return append(text[:end:end], recordsClose...)
}

package input

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/cli/terminal"
	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

// These equal the largest request that the built-in collector accepts. An empty item is three bytes in a file, and hundreds in memory.
const (
	maxDocumentBytes = 256 << 20
	maxItems         = 1_000_000
)

// sink takes telemetry, and says how many of its records are Codex's.
type sink interface {
	AddLogs(plog.Logs) int
	AddTraces(ptrace.Traces) int
	AddTranscript(*rollout.Part)
}

// contents is what one file turned out to hold.
type contents struct {
	documents, codexRecords int
	// other is the first thing found that is not Codex's telemetry.
	other kind
	// strays counts the documents that are neither OTLP nor hook payloads.
	strays, firstStrayLine int
	cutLines               []int
	// torn is for a transcript.
	torn bool
}

// damageError says where a file stops making sense.
type damageError struct {
	line  int
	cause error
	// format is set when the file is recognisably something other than JSON.
	format kind
}

func (e *damageError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.cause) }
func (e *damageError) Unwrap() error { return e.cause }

// readStream gives every record of one file to the sink.
func readStream(stream io.Reader, to sink, transcript *rollout.Reader) (contents, error) {
	decoded, err := jsonlines.Decode(stream)
	if err != nil {
		return contents{}, err
	}
	text := bufio.NewReaderSize(decoded, rollout.BufferBytes)
	file := fileReader{sink: to, transcript: transcript}
	if isTranscript(text) {
		err = file.readTranscript(text)
	} else {
		err = file.readDocuments(jsonlines.NewReader(text, maxDocumentBytes))
		file.takeParts()
	}
	return file.contents, err
}

func (f *fileReader) readDocuments(documents *jsonlines.Reader) error {
	// Finding a document's end costs as much as parsing it, so one is parsed
	// while the next is found.
	parsed := make(chan error, 1)
	parsed <- nil
	for format := sniffFormat(documents.Head()); ; format = "" {
		document, readErr := documents.Next()
		if err := <-parsed; err != nil || errors.Is(readErr, io.EOF) {
			return err
		}
		if cause := cmp.Or(readErr, document.Damage); cause != nil && !errors.Is(cause, jsonlines.ErrCut) {
			return &damageError{document.Line, cause, format}
		}
		go func() { parsed <- f.take(document) }()
	}
}

type fileReader struct {
	contents
	sink       sink
	transcript *rollout.Reader
}

func (f *fileReader) take(d jsonlines.Document) error {
	if d.Damage != nil {
		f.cutLines = append(f.cutLines, d.Line)
		d.Text = d.WholeRecords()
		if d.Text == nil {
			return nil
		}
	}
	if err := f.addAll(d.Text); err != nil {
		return &damageError{line: d.Line, cause: err}
	}
	if f.strays > 0 && f.firstStrayLine == 0 {
		f.firstStrayLine = d.Line
	}
	return nil
}

// addAll takes one document, or an array of them as `jq -s` writes it.
func (f *fileReader) addAll(document json.RawMessage) error {
	if document[0] != '[' {
		return f.add(document)
	}
	elements := json.NewDecoder(bytes.NewReader(document))
	_, err := elements.Token()
	for err == nil && elements.More() {
		var element json.RawMessage
		err = elements.Decode(&element)
		if err == nil {
			err = f.add(element)
		}
	}
	return err
}

func (f *fileReader) add(document []byte) error {
	if document[0] != '{' {
		f.addOther(kindOtherJSON)
		return nil
	}
	f.documents++
	if len(document) > maxItems {
		if items, _ := jsonlines.Measure(document); items > maxItems {
			return fmt.Errorf("a JSON document holds more than %d records, attributes and other list items; "+
				"write one export request on each line", maxItems)
		}
	}
	hasLogs, err := f.addLogs(document)
	if err != nil {
		return fmt.Errorf("not valid OTLP/JSON logs: %s", brief(err))
	}
	hasSpans, err := f.addSpans(document)
	if err != nil {
		return fmt.Errorf("not valid OTLP/JSON spans: %s", brief(err))
	}
	switch {
	case hasLogs || hasSpans:
	case rollout.IsRecord(document):
		f.transcript.Line(document) // of one that was pretty-printed
	case !f.addHook(document):
		f.addOther(sniffJSON(document))
	}
	return nil
}

func (f *fileReader) addLogs(document []byte) (found bool, err error) {
	if !mentions(document, `resourceLogs"`, `resource_logs"`) {
		return false, nil
	}
	logs, err := new(plog.JSONUnmarshaler).UnmarshalLogs(document)
	if err != nil || logs.ResourceLogs().Len() == 0 {
		return false, err
	}
	f.codexRecords += f.sink.AddLogs(logs)
	f.other = cmp.Or(f.other, kindOtherService)
	return true, nil
}

func (f *fileReader) addSpans(document []byte) (found bool, err error) {
	if !mentions(document, `resourceSpans"`, `resource_spans"`) {
		return false, nil
	}
	traces, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(document)
	if err != nil || traces.ResourceSpans().Len() == 0 {
		return false, err
	}
	if f.other == "" {
		f.other = sniffSpans(traces)
	}
	f.codexRecords += f.sink.AddTraces(traces)
	return true, nil
}

func (f *fileReader) addHook(document []byte) (found bool) {
	logs := plog.NewLogs()
	record := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	if codex.HookAttributes(document, codex.IDsOnly, record.Attributes()) != nil {
		return false
	}
	f.codexRecords += f.sink.AddLogs(logs)
	return true
}

func (f *fileReader) addOther(k kind) {
	if k == kindEmpty {
		return
	}
	f.other = cmp.Or(f.other, k)
	if k != kindMetrics { // one file exporter may serve all three signals
		f.strays++
	}
}

// mentions spares a document the parsers of the signals that it cannot hold.
func mentions(document []byte, key, snakeCaseKey string) bool {
	return bytes.Contains(document, []byte(key)) || bytes.Contains(document, []byte(snakeCaseKey))
}

// brief cuts off the excerpt that pdata adds to an error, which may be content.
func brief(err error) string {
	message, _, _ := strings.Cut(err.Error(), ", error found in #")
	return terminal.Printable(message)
}

package history

import (
	"bytes"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

// This file is for legacy_import.go alone.

// lineBuffer gathers the records in a file exporter's lines.
type lineBuffer struct {
	batch
	brokenLines int
	// lastBrokenLine is the number of the latest, since one line can have several broken documents.
	lastBrokenLine int
	// cut has the requests that were cut off, and not written again whole.
	cut []cutRequest
}

type cutRequest struct {
	text []byte
	// keys are those of the records before the cut.
	keys []key
}

// lost returns the keys of the agents that may have lost records.
func (b *lineBuffer) lost() (keys []key) {
	for _, request := range b.cut {
		keys = append(keys, request.keys...)
	}
	return keys
}

func (b *lineBuffer) add(document jsonlines.Document) {
	all, isParsed := parseRequest(document.Text)
	if !isParsed || document.Damage != nil {
		b.addBroken(document)
		return
	}
	b.batch.add(all.redact(nil))
	isWrittenAgain := func(request cutRequest) bool { return bytes.HasPrefix(document.Text, request.text) }
	b.cut = slices.DeleteFunc(b.cut, isWrittenAgain)
}

// addBroken takes the whole records at the start of a document that was cut off.
func (b *lineBuffer) addBroken(document jsonlines.Document) {
	whole, isParsed := parseRequest(document.WholeRecords())
	if isParsed {
		b.cut = append(b.cut, cutRequest{text: document.Text, keys: slices.Collect(whole.keys())})
		b.batch.add(whole.redact(nil))
	}
	if document.Line != b.lastBrokenLine {
		b.brokenLines++
		b.lastBrokenLine = document.Line
	}
}

func parseRequest(text []byte) (parsed records, ok bool) {
	parsed = newRecords()
	var err error
	firstKey := bytes.TrimLeft(text, "{ \t\r\n")
	switch {
	case bytes.HasPrefix(firstKey, []byte(`"resourceLogs"`)):
		parsed.logs, err = new(plog.JSONUnmarshaler).UnmarshalLogs(text)
	case bytes.HasPrefix(firstKey, []byte(`"resourceSpans"`)):
		parsed.spans, err = new(ptrace.JSONUnmarshaler).UnmarshalTraces(text)
	default:
		return parsed, false
	}
	return parsed, err == nil
}

package history

import (
	"bytes"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/jsonlines"
)

// jsonLines gathers the records in a file exporter's lines.
type jsonLines struct {
	batch
	// broken counts lines, of which lastBroken is the latest.
	broken, lastBroken int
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

func (j *jsonLines) add(document jsonlines.Document) {
	if all, ok := parseRequest(document.Text); ok && document.Damage == nil {
		j.batch.add(all.redact(nil))
		j.cut = slices.DeleteFunc(j.cut, func(request cutRequest) bool { return bytes.HasPrefix(document.Text, request.text) })
		return
	}
	if first, ok := parseRequest(document.WholeRecords()); ok {
		j.cut = append(j.cut, cutRequest{document.Text, slices.Collect(first.keys())})
		j.batch.add(first.redact(nil))
	}
	if document.Line != j.lastBroken {
		j.broken, j.lastBroken = j.broken+1, document.Line
	}
}

func parseRequest(text []byte) (parsed records, ok bool) {
	parsed = newRecords()
	var err error
	switch firstKey := bytes.TrimLeft(text, "{ \t\r\n"); {
	case bytes.HasPrefix(firstKey, []byte(`"resourceLogs"`)):
		parsed.logs, err = new(plog.JSONUnmarshaler).UnmarshalLogs(text)
	case bytes.HasPrefix(firstKey, []byte(`"resourceSpans"`)):
		parsed.spans, err = new(ptrace.JSONUnmarshaler).UnmarshalTraces(text)
	default:
		return parsed, false
	}
	return parsed, err == nil
}

package requestlimitextension

import (
	"bytes"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/spawnlink/otelcol-codex/internal/codex"
)

const (
	maxOutlineBytes = 1024
	maxVerdicts     = 2048
)

// judge tells whether a record is used, and has no rule of its own for that. It is given the record's
// outline, which has only the fields that the rule reads. Codex's records have few outlines, so each
// is decoded and put to the rule once.
type judge struct {
	// outline is the type of the record, and then its fields.
	outline []byte
	// abstains leaves a record to codex_redact: one with a mark or a long outline, or a hook's payload in a body.
	abstains bool
	verdicts map[string]bool
}

func (j *judge) begin(of message) { j.outline, j.abstains = append(j.outline[:0], byte(of)), false }

func (j *judge) add(field []byte) {
	if len(j.outline)+len(field) > maxOutlineBytes {
		j.abstains = true
	}
	if !j.abstains {
		j.outline = append(j.outline, field...)
	}
}

// anyID stands for every ID that is set.
var anyID = bytes.Repeat([]byte{1}, 16)

func (j *judge) addID(header, id []byte) {
	if len(bytes.TrimLeft(id, "\x00")) > 0 {
		id = anyID[:len(id)]
	}
	j.add(header)
	j.add(id)
}

// nest begins a message within the record. unnest ends it, and takes what nest returned.
func (j *judge) nest(header []byte) (start int) {
	j.add(header)
	return len(j.outline)
}

func (j *judge) unnest(header []byte, start int) {
	if !j.abstains {
		setLength(j.outline[start-len(header):start], len(j.outline)-start)
	}
}

func (j *judge) isUsed() bool {
	if j.abstains {
		return true
	}
	used, known := j.verdicts[string(j.outline)]
	if !known {
		if j.verdicts == nil || len(j.verdicts) >= maxVerdicts {
			j.verdicts = map[string]bool{}
		}
		used = askRule(message(j.outline[0]), j.outline[1:])
		j.verdicts[string(j.outline)] = used
	}
	return used
}

func askRule(of message, outline []byte) bool {
	request := outline
	for _, number := range []protowire.Number{2, 2, 1} { // a scope's record, a resource's scope, a request's resource
		request = protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), request)
	}
	if of == span {
		traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
		return err != nil || codex.UsesSpan(traces.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0))
	}
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request)
	return err != nil || codex.UsesLog(logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0))
}

package history

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sync"

	"github.com/fxamacker/cbor/v2"
	"github.com/klauspost/compress/zstd"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/spawnlink/otelcol-codex/internal/codex"
	"github.com/spawnlink/otelcol-codex/internal/codex/rollout"
	"github.com/spawnlink/otelcol-codex/internal/project"
)

// records is telemetry of both signals.
type records struct {
	logs  plog.Logs
	spans ptrace.Traces
}

func newRecords() records { return records{plog.NewLogs(), ptrace.NewTraces()} }

func (r records) count() int { return r.logs.LogRecordCount() + r.spans.SpanCount() }

// redact is the only way into a history, whatever a pipeline has let through.
func (r records) redact(projects *project.Locator) batch {
	redactor := codex.Redactor{Keep: codex.Project, DropUnused: true, Projects: projects}
	redactor.Logs(r.logs)
	redactor.Traces(r.spans)
	return r.encode()
}

func (r records) encode() batch {
	// Marshalling pdata cannot fail.
	logs, _ := new(plog.ProtoMarshaler).MarshalLogs(r.logs)
	spans, _ := new(ptrace.ProtoMarshaler).MarshalTraces(r.spans)
	return batch{logs: logs, spans: spans}
}

func (r records) eachLog() iter.Seq2[pcommon.Resource, plog.LogRecord] {
	return func(yield func(pcommon.Resource, plog.LogRecord) bool) {
		for _, resource := range r.logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					if !yield(resource.Resource(), record) {
						return
					}
				}
			}
		}
	}
}

func (r records) eachSpan() iter.Seq2[pcommon.Resource, ptrace.Span] {
	return func(yield func(pcommon.Resource, ptrace.Span) bool) {
		for _, resource := range r.spans.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !yield(resource.Resource(), span) {
						return
					}
				}
			}
		}
	}
}

// batch is records as OTLP protobuf, and parts of transcripts as a CBOR sequence.
type batch struct{ logs, spans, transcripts []byte }

func (b batch) size() int { return len(b.logs) + len(b.spans) + len(b.transcripts) }

// add relies on protobuf's rule that two messages in a row are one, with the lists of both.
func (b *batch) add(more batch) {
	b.logs, b.spans = append(b.logs, more.logs...), append(b.spans, more.spans...)
	b.transcripts = append(b.transcripts, more.transcripts...)
}

func (b batch) decode() (records, error) {
	logs, logsErr := new(plog.ProtoUnmarshaler).UnmarshalLogs(b.logs)
	spans, spansErr := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(b.spans)
	if err := errors.Join(logsErr, spansErr); err != nil {
		return newRecords(), fmt.Errorf("%w: %w", errDamaged, err)
	}
	return records{logs, spans}, nil
}

func decodeParts(sequence []byte) (parts []rollout.Part, err error) {
	for len(sequence) > 0 {
		var part rollout.Part
		if sequence, err = partDecoder().UnmarshalFirst(sequence, &part); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamaged, err)
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// packed is a batch in zstd, whose checksums notice what SQLite would not.
type packed batch

// Only invalid options fail.
var (
	packer = sync.OnceValue(func() *zstd.Encoder {
		encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest))
		return encoder
	})
	// A folder's name need not be UTF-8.
	partDecoder = sync.OnceValue(func() cbor.DecMode {
		decoder, _ := cbor.DecOptions{MaxArrayElements: math.MaxInt32, UTF8: cbor.UTF8DecodeInvalid}.DecMode()
		return decoder
	})
	unpacker = sync.OnceValue(func() *zstd.Decoder {
		decoder, _ := zstd.NewReader(nil, zstd.WithDecoderMaxMemory(1<<30))
		return decoder
	})
)

func (b batch) pack() packed {
	return packed{packer().EncodeAll(b.logs, nil), packer().EncodeAll(b.spans, nil), packer().EncodeAll(b.transcripts, nil)}
}

func (p packed) unpack() (batch, error) {
	logs, logsErr := unpacker().DecodeAll(p.logs, nil)
	spans, spansErr := unpacker().DecodeAll(p.spans, nil)
	transcripts, transcriptsErr := unpacker().DecodeAll(p.transcripts, nil)
	if err := errors.Join(logsErr, spansErr, transcriptsErr); err != nil {
		return batch{}, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return batch{logs, spans, transcripts}, nil
}
